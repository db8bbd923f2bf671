# shellcheck shell=bash disable=SC2154
# Trace with as many timing packets as hardware sends, which the fast engines have their own loops for.

# answers OPTION...: one that counts cycles, and one that only steps over them.
answers() {
	reported 'del(.engine_bytes)' "$@"
	hwtrace export --format bolt --binary "$build/bench/workload-$arch" -o - "$@" 2>err | sort
}

each_arch_timing_packets_change_no_count() {
	local -A events=([x86_64]="intel_pt//u intel_pt/cyc,mtc_period=0/u" [aarch64]="cs_etm//u cs_etm/cycacc,retstack/u")
	local event
	for event in ${events[$arch]}; do
		record -e "$event" -o sparse.data -- "$build/bench/workload-$arch" 1
		run 0 "$build/bench/densify" sparse.data perf.data
		(($(stat -c %s perf.data) > $(stat -c %s sparse.data) * 11 / 10)) || fail "$event got few packets"
		expect_equal "$(reported '[.instructions, .branches, .gaps]')" \
			"$(reported '[.instructions, .branches, 0]' -i sparse.data)"
		[[ $(engines) == *reference ]] || skip "hwtrace was built without libipt"
		answers --engine reference >expected
		answers --engine fast | cmp - expected || fail "the engines differ on $event"
	done
}

# A selection of times makes the decoder follow the clock, which it otherwise need not here.
each_arch_timing_packets_change_no_stack() {
	local -A events=([x86_64]="intel_pt//u intel_pt/cyc,mtc_period=0/u" [aarch64]="cs_etm//u cs_etm/cycacc,retstack/u")
	local event
	for event in ${events[$arch]}; do
		record -C 0 -e "$event" -o sparse.data -- "$build/bench/workload-$arch" 1
		run 0 "$build/bench/densify" sparse.data perf.data
		hwtrace export --format folded -o expected --time 0.000000001, -i sparse.data 2>err
		grep -q ';main;' expected || fail "$event gave no stacks"
		hwtrace export --format folded -o - 2>err | cmp - expected || fail "the stacks differ on $event"
	done
}
