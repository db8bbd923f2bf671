# shellcheck shell=bash disable=SC2154
# Bad files get a clear error, damaged trace is a gap, and nothing crashes or hangs.

# Any outcome will do but a crash, a hang, or a failure without a message.
survive() {
	local status=0
	timeout 60 hwtrace "$@" >out 2>err || status=$?
	((status == 0)) || { ((status == 1)) && [[ -s err ]]; } || fail "hwtrace $* gave status $status: $(cat err)"
	! grep -qE 'Sanitizer|runtime error' err || fail "hwtrace $*: $(cat err)"
}

test_other_files_are_refused() {
	local command
	echo 'some text that is long enough' >text
	: >empty
	for command in decode report info dump; do
		run 1 hwtrace $command -i text
		expect_in err "text is not a perf.data file"
		run 1 hwtrace $command -i empty
		expect_in err "empty is empty"
		run 1 hwtrace $command -i .
		expect_in err "is a folder"
		run 1 hwtrace $command
		expect_in err "cannot open perf.data"
	done
}

each_arch_a_file_cut_anywhere_gives_all_before_the_cut() {
	local size length lines before=0
	record --switch-every 100 -C 0 -- "$(guest counted)"
	hwtrace decode --itrace=b -F flags,ip,addr >whole 2>err
	size=$(stat -c %s perf.data)
	for length in 8 9 50 103 104 $(seq 150 97 $((size - 1))) $((size - 1)); do
		head -c "$length" perf.data >cut.data
		survive decode --itrace=b -F flags,ip,addr -i cut.data
		expect_in err "cut short"
		lines=$(wc -l <out)
		((lines >= before)) || fail "$length bytes give $lines lines, and fewer gave $before"
		before=$lines
		sed '$d' out | cmp -n "$(sed '$d' out | wc -c)" - whole
	done
	cmp out whole
}

each_arch_damaged_containers_do_no_harm() {
	local seed size commands=(decode report info dump)
	record -C 0 -- "$(guest counted)"
	cp perf.data "$build/tests/seeds/perf_data/$arch"
	size=$(stat -c %s perf.data)
	for seed in $(seq 40); do
		damage "$seed" 8 "$size" 12 <perf.data >bad.data
		survive "${commands[seed % 4]}" -i bad.data
	done
}

each_arch_damaged_trace_is_a_gap_and_the_rest_decodes() {
	local event=cs_etm/@trbe0,retstack/ seed start size ending engine engines gaps=0
	[[ $arch == aarch64 ]] || event=intel_pt/psb_period=0,cyc/
	record -e $event -C 0 -- "$build/examples/sort-$arch"
	ending=$(hwtrace decode -F "$flow" 2>err | tail -n 100 | cksum)
	read -r start size < <(largest_buffer)
	engines=$(engines)
	for seed in $(seq 25); do
		damage "$seed" $((start + 48)) $((start + size / 2)) 3 <perf.data >bad.data
		for engine in $engines; do
			survive decode -F "$flow" --engine "${engine/fast/auto}" -j1 --segment-size 0 -i bad.data
			expect_equal "$(tail -n 100 out | cksum)" "$ending" "the end of the flow, by $engine with seed $seed"
			mv out "$engine"
		done
		gaps=$((gaps + $(reported .gaps -i bad.data)))
		survive decode -F "$flow" -j2 --segment-size 1 -i bad.data
		cmp out fast || fail "cutting the trace changes the flow with seed $seed"
	done
	((gaps >= 20)) || fail "75 damaged bytes gave only $gaps gaps"
}
