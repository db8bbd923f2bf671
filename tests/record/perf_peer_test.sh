# shellcheck shell=bash disable=SC2154
# hwtrace beside Debian's perf, on the same kernel. docs/recording.md lists the differences that
# are taken out here.
# shellcheck source=/dev/null
source "$source_dir/tests/support/vm.sh"

! is_sanitized || skip "the time goes to perf, and other tests run the same code of ours"

# Each attr's fields and opens, numbered by event. perf also opens an event of its own for BPF,
# and does not know the other bits of CoreSight's `timestamp` in newer kernels.
events_in() {
	awk '/^perf_event_attr/ { count++; inside = 1; next }
		!/^  / { inside = 0 }
		inside && $1 == "watermark" { exit }
		inside { $1 = $1; lines[count] = lines[count] count ": " $0 "\n" }
		/^sys_perf_event_open: pid/ {
			opens[count] = opens[count] ($3 == -1 ? "any" : "task") " " $5 ($7 == -1 ? "" : " member") "\n"
			if ($3 == -1) sub(count ": inherit 1\n", "", lines[count])
			last = count
		}
		END { for (i = 1; i <= last; i++) printf "%s%s", lines[i], opens[i] }' "$1" |
		sed -e '/build_id/d' -e '/sample_type/s/|CPU//' -e '/^any 0$/d' \
			-e '/ config 0x[13]0004010$/s/10$/00/' | sort
}

metadata_of() {
	hwtrace info -i "$1" | sed -n '/^trace metadata/,/^buffers/p' |
		sed -E 's/(no )?trace ID( 0x[0-9a-f]+)?//; s/ts_source .*//; s/crystal [0-9:]+//; s/zero [0-9]+//'
}

expect_same_as_perf() {
	local mode number=0
	{
		echo 'few_kernel_symbols; sleep 1000 & sleeper=$!'
		for mode; do
			number=$((number + 1))
			echo "perf record -vv -N -B -o $number.perf $mode true 2>$number.perf.log"
			echo "hwtrace record -v --no-kcore -o $number.ours $mode true 2>$number.ours.log"
		done
	} | in_vm "$usual"
	number=0
	for mode; do
		number=$((number + 1))
		events_in $number.perf.log >theirs
		(($(wc -l <theirs) > 20)) || fail "perf printed no attrs for $mode"
		events_in $number.ours.log | diff theirs - || fail "the attrs differ for $mode"
		diff <(metadata_of $number.perf) <(metadata_of $number.ours) || fail "the metadata differs for $mode"
	done
}

each_vm_attrs_and_metadata_match_for_each_target() {
	expect_same_as_perf "-e $pmu//u"{," --per-thread"," -C 1"," -a"," -p \$sleeper"," -t \$sleeper"}
}

each_vm_attrs_and_metadata_match_for_each_mode() {
	local own=("-e cs_etm/@tmc_etr0,retstack/u")
	[[ $arch == aarch64 ]] ||
		own=("-e intel_pt/cyc,mtc_period=6/u" "-e '{intel_pt//u,cpu-clock:u}' --aux-sample")
	expect_same_as_perf "-e $pmu//" "${own[@]}" \
		"-e $pmu//u"{" -Se"," -D 1"," -e cpu-clock:u"," --filter 'filter leaf @ /hwtrace/tests/counted'"}
}

each_vm_perf_reads_our_files_and_we_read_its() {
	in_vm "$usual" <<-'END'
		few_kernel_symbols
		both="steps cpu 0 loop 2 cpu 1 loop 3"
		ours() {
			hwtrace record --flush-interval 0 -e $pmu//u -o "$@" -- $both
			perf script -i "$1" --itrace=b --comms steps -F ip,sym,flags >"$1.branches"
		}
		ours command
		ours one -C 1
		ours snapshot -Se
		perf record -N -e $pmu//u -o theirs -- $both
		hwtrace record -e cpu-clock:u -F 500 --call-graph dwarf -o samples -- steps-dynamic loop 10000
		perf script --no-inline -i samples -F ip,sym >samples.stacks
	END
	local file times
	for file in command:5 one:3 snapshot:5; do
		times=$(calls_of_leaf_in "${file%:*}.branches")
		expect_equal "$times" $((100 * ${file#*:})) "the calls that perf finds in $file"
	done
	expect_loops theirs 5 --strict
	expect_in samples.stacks known main __libc_start_main
}
