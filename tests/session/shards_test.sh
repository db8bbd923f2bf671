# shellcheck shell=bash disable=SC2154
# Shards add up to the whole, and a merge names those that it lacks or has twice.
# The tests of random programs cut at every sync point, also in damaged trace.

# shellcheck source=/dev/null
source "$source_dir/tests/session/lib.sh"

# make_shards NAME N OPTION...: NAME.0 and so on. Each job may divide its work in another way.
make_shards() {
	local name=$1 count=$2 k
	for ((k = 0; k < count; k++)); do
		run 0 hwtrace export --format counts --shard "$k/$count" -o "$name.$k" \
			-j $((1 + k % 2)) --segment-size $((k % 3 * 5000)) "${@:3}"
	done
}

# merge STATUS OUTPUT INPUT...
merge() {
	local inputs=("${@:3}")
	run "$1" hwtrace export --format counts -o "$2" "${inputs[@]/#/--input=}"
}

# expect_whole N OPTION...
expect_whole() {
	rm -f part.*
	run 0 hwtrace export --format counts -o whole "${@:2}"
	make_shards part "$@"
	merge 0 sum part.*
	! grep -q missing err || fail "$(cat err)"
	cmp sum whole || fail "$1 shards of ${*:2} differ from the whole"
}

each_arch_threads_selections_and_gaps() {
	local tid id middle
	record -- "$(guest threads)"
	expect_whole 4
	tid=$(reported '.threads | max_by(.instructions).tid')
	expect_whole 3 --tid "$tid"
	middle=$(hwtrace decode --ns -F time 2>err | awk '{ time[NR] = $1 } END { print time[int(NR / 2)] }')
	expect_whole 3 --time ",${middle%:}"
	id=$(reported '.latency.slowest[0].id' --function main)
	expect_whole 2 --call "$id"
	lose_libc
	expect_whole 5
	(($(reported .gaps -i sum) == $(reported .gaps) && $(reported .gaps) > 5)) || fail "the gaps differ"
}

test_each_shard_has_its_share() {
	local total k share
	use_arch aarch64
	build_program program
	sed -i 's/i < 100;/i < 100000;/' program.c
	aarch64-linux-gnu-gcc -static -nostdlib program.c -o program
	record -- ./program
	total=$(reported .instructions)
	make_shards part 3
	for k in 0 1 2; do
		share=$((100 * $(reported .instructions -i part.$k) / total))
		((share > 28 && share < 38)) || fail "shard $k has $share% of the instructions"
	done
}

test_other_inputs_and_more_shards_than_sync_points() {
	record_program x86_64
	make_snapshot
	run 0 hwtrace archive
	expect_whole 5
	merge 0 empty part.3 part.4
	merge 0 sum empty part.{0,1,2}
	cmp sum whole
	expect_whole 3 -i hwtrace.tar.zst --binary program
	expect_whole 1
	run 0 hwtrace export --format counts --shard 0/2 -i - -o piped < <(cat perf.data)
	run 0 hwtrace export --format counts --shard 1/2 -i hwtrace.tar.zst -o packed
	merge 0 sum piped packed
	cmp sum counts
	expect_whole 3 -i snap
	# shellcheck disable=SC2086 # several words
	expect_whole 2 -i $bare
}

test_real_snapshots() {
	local name
	for name in juno tc2; do
		[[ -d ${HWTRACE_CORPUS:-}/snapshots/$name ]] || skip "\$HWTRACE_CORPUS has no snapshots/$name"
		expect_whole 5 -i "$HWTRACE_CORPUS/snapshots/$name"
	done
}

test_missing_shards_are_named() {
	record_program x86_64
	mv perf.data first.data
	record -o second.data -- ./program
	make_shards a 6 -i first.data
	make_shards b 2 -i second.data
	merge 0 some a.{0,3,5} b.0
	expect_in err "shards 1-2,4/6 of first.data are missing" "shard 1/2 of second.data is missing"
	run 1 hwtrace report --strict -i some -i a.1 -i a.2 -i b.1
	expect_in err "shard 4/6 of first.data is missing; some has" "--strict and the missing shards"
	! grep -q second.data err || fail "$(cat err)"
	merge 0 rest a.{1,2,4} b.1
	expect_equal "$(calls_of first --strict -i rest -i some)" 200

	make_shards c 2 -i second.data --cpu 0-4095
	run 1 hwtrace report --strict -i b.0 -i c.1
	expect_in err "shard 0/2 of second.data is missing" "shard 1/2 of second.data is missing"
	head -c -3 b.1 >torn
	run 0 hwtrace report -i b.0 -i torn
	expect_in err "torn is damaged" "shard 1/2 of second.data is missing"
}

test_shards_that_are_given_twice_are_named() {
	record_program x86_64
	make_shards a 3
	make_shards b 2
	cp a.0 copy
	merge 0 sum a.* copy
	expect_in err "skipping copy: shard 0/3 of perf.data is given twice, in a.0 and in copy"
	cmp sum counts
	run 1 hwtrace report --strict -i a.0 -i a.1 -i a.2 -i copy

	local whole
	for whole in counts perf.data sum; do
		expect_equal "$(calls_of first -i $whole -i a.0)" 100
		expect_in report.err "a.0 has shard 0/3 of perf.data, and $whole has the whole of it"
		merge 1 bad a.0 $whole
		expect_in err "cannot be added up: $whole has the whole of perf.data, and a.0 has its shard 0/3"
	done
	merge 1 bad a.0 b.1
	expect_in err "b.1 has shard 1/2 of perf.data, but a.0 has its shard 0/3"
	merge 0 low a.0 a.1
	merge 0 high a.1 a.2
	merge 1 bad low high
	expect_in err "shard 1/3 of perf.data is given twice, in low and in high"
	[[ ! -e bad ]] || fail "a failure left a file"

	expect_equal "$(calls_of first --strict -i counts -i sum)" 200
	expect_in report.err "1 input adds a recording again: counts and sum"
}

test_only_files_with_shards_need_a_newer_reader() {
	need zstd
	record_program x86_64
	make_shards a 2
	expect_equal "$(od -An -j8 -N4 -tu4 a.0 | xargs) $(od -An -j8 -N4 -tu4 counts | xargs)" "3 1"

	# The first release decompresses all that follows the version, and expects only the counts.
	{ head -c 12 counts && tail -c +13 counts | zstd -qd >body && zstd -qc body; } >plain
	expect_equal "$(calls_of first -i plain)" 100
	mkdir -p "$build/tests/seeds/counts"
	tail -c +$(($(grep -obUaP '\x50\x2a\x4d\x18' a.0 | tail -n 1 | cut -d: -f1) + 9)) a.0 |
		zstd -qd >"$build/tests/seeds/counts/sources"
}

test_what_cannot_be_sharded_is_refused() {
	local shard
	record_program x86_64
	for shard in 2/2 1 0/0 -1/2 1/2x 0/1000001; do
		run 2 hwtrace export --format counts --shard $shard -o made
		expect_in err "--shard takes K/N"
	done
	run 0 hwtrace export --format counts --shard 999999/1000000 -o last
	run 2 hwtrace export --format lcov --shard 0/2 -o made
	expect_in err "--shard goes with counts"
	run 2 hwtrace export --format counts --shard 0/2 -i perf.data -i counts -o made
	expect_in err "--shard does not apply to counts"
}

test_more_inputs_than_files_may_be_open() {
	local i
	record_program x86_64
	for ((i = 0; i < 200; i++)); do
		echo "run $i"
	done >list
	xargs -d '\n' -a list tee <counts >/dev/null
	ulimit -n 32
	expect_equal "$(calls_of first -i @list)" 20000
}

test_a_hosts_and_a_guests_kernel_are_both_found() {
	record_program x86_64
	build_program guest -O1
	record -o guest.data -- ./guest
	run 0 hwtrace export --format counts -i perf.data -i guest.data -o both
	mv program host.moved
	mv guest guest.moved
	expect_equal "$(reported .instructions --strict -i both --vmlinux host.moved --guestvmlinux guest.moved)" \
		$(($(reported .instructions --symfs .) + $(reported .instructions -i guest.data --symfs .)))
}
