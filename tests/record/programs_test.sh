# shellcheck shell=bash disable=SC2154
# Real programs decode to exactly what QEMU executed, on both engines and with any -j.

use_host_arch() {
	use_arch "$(uname -m)"
}

test_ls() {
	use_host_arch
	record_exactly 0 -- ls -l "$source_dir/base"
	expect_equal "$(cat guest.out)" "$(ls -l "$source_dir/base")" "the output of ls"
	expect_equal "$(reported '[.threads[].comm]')" '["ls"]'
}

test_gzip() {
	use_host_arch
	need gzip
	cat "$source_dir"/base/*.h >text
	record_exactly 0 -- gzip -c text
	gzip -dc guest.out | cmp - text
}

test_python() {
	use_host_arch
	need /usr/bin/python3
	record_exactly 0 -- /usr/bin/python3 -I -S -c pass
	(($(calls_of Py_RunMain) == 1)) || fail "Py_RunMain was not called once"
}

test_script_with_a_pipeline() {
	use_host_arch
	# shellcheck disable=SC2016 # for the script to expand
	printf '#!/usr/bin/env sh\nenv echo "$1" | tr a-z A-Z\nexit 3\n' >'odd, name'
	chmod +x 'odd, name'
	record_exactly 3 -- './odd, name' word
	expect_equal "$(cat guest.out)" WORD
	expect_equal "$(reported '[.threads[].comm] | sort')" '["echo","sh","tr"]'
}

each_arch_ten_threads() {
	local number tid
	record_exactly 0 -- "$(guest threads)"
	expect_equal "$(wc -l <guest.out)" 10 "the number of threads"
	while read -r number tid; do
		expect_equal "$(reported '[.threads[].comm, (.functions[] | select(.name == "step") | .calls)]' --tid "$tid")" \
			"[\"worker-$number\",$((200 * number))]"
	done <guest.out
}

each_arch_signals() {
	record_exactly 0 -- "$(guest awkward)" signals
	# The handler ran five times through a pointer, and five times for a signal.
	expect_equal "$(calls_of handler)" 10 "the calls of the handler"
	expect_equal "$(hwtrace decode -F flags,addr,sym 2>err | grep -c 'tr strt.* handler$')" 5
}

each_arch_signals_at_any_moment() {
	record_exactly 0 -- "$(guest awkward)" timer
}

each_arch_longjmp() {
	record_exactly 0 -- "$(guest awkward)" longjmp
	expect_equal "$(calls_of descend)" 5050 "the calls of descend"
}

# The number of times that the trace ends at the store that faults. The program has a label there.
count_faults() {
	local offset
	offset=$(("0x$(nm "$(guest awkward)" | awk '/ faulting_store$/ { print $1 }')" - \
		"0x$(nm "$(guest awkward)" | awk '/ fault$/ { print $1 }')"))
	hwtrace decode -F flags,ip,sym,symoff 2>err | grep -c "tr end  async .* fault+$(printf '%#x' "$offset")\$"
}

each_arch_caught_faults() {
	record_exactly 0 -- "$(guest awkward)" caught-faults
	expect_equal "$(count_faults)" 5 "the number of faults"
}

each_arch_crashes() {
	local case
	for case in crash thread-crash; do
		record_exactly 139 -- "$(guest awkward)" $case
		expect_equal "$(count_faults)" 1 "the number of faults in $case"
	done
	record_exactly 134 -- "$(guest awkward)" abort
}

each_arch_fork() {
	record_exactly 0 -- "$(guest awkward)" fork
	expect_equal "$(reported '[.threads[].pid] | unique | length')" 4 "the number of processes"
	expect_equal "$(calls_of in_child)" 3
	expect_equal "$(count_faults)" 1 "the number of faults"
}

each_arch_libraries_at_one_address() {
	record_exactly 0 -- "$(guest awkward)" dlopen "$(guest first.so)" "$(guest second.so)" "$(guest first.so)"
	expect_equal "$(sort -u guest.out | wc -l)" 1 "the number of different addresses"
	expect_equal "$(calls_of first_step) $(calls_of second_step)" "6 7"
}

each_arch_generated_code() {
	record_exactly 0 -- "$(guest awkward)" generated
	# Functions of 0 to 9 nops and a return.
	expect_equal "$(reported '.functions[] | select(.dso == "//anon") | .instructions')" 55
}

each_arch_exec() {
	record_exactly 0 -- "$(guest awkward)" exec "$(guest counted)"
	expect_equal "$(calls_of leaf)" 200
	expect_equal "$(reported '.threads | length')" 1
}

# Three programs that between them use every kind of side-band.
record_with() {
	record_exactly 0 "$@" -- "$(guest awkward)" fork
	record_exactly 0 "$@" -- "$(guest awkward)" signals
	record_exactly 0 "$@" -- "$(guest awkward)" dlopen "$(guest first.so)" "$(guest second.so)"
}

each_arch_forced_migration() {
	record_with --switch-every 500 -C 2,5,50
	expect_equal "$(reported '[.streams[].cpu]')" '[2,5,50]'
	record_exactly 0 --switch-every 2000 -C 0,1 -- "$(guest threads)"
}

each_arch_per_thread_buffers() {
	record_with --per-thread --switch-every 3000
	record_exactly 0 --per-thread -- "$(guest threads)"
}

test_intel_pt_settings() {
	use_arch x86_64
	record_with -e intel_pt/cyc,psb_period=0,mtc_period=0/u
	record_with -e intel_pt/noretcomp,mtc=0/u
	record_with -e intel_pt/tsc=0/u --switch-every 999
}

test_cs_etm_settings() {
	use_arch aarch64
	record_with -e cs_etm/@trbe0/u --switch-every 999
	record_with -e cs_etm/@trbe0,retstack/u --per-thread --switch-every 777
	record_with -e cs_etm/@tmc_etr0,retstack,contextid=0,contextid2/u
	record_with -e cs_etm/branch_broadcast,timestamp=0,contextid=0/u --switch-every 999
}

# The checker must be able to fail.
each_arch_a_wrong_flow_is_caught() {
	record --known-answer answers -- "$(guest counted)"
	hwtrace decode -F "$flow" >right 2>err
	run 0 check-answers answers <right
	sed 5d right >wrong
	run 1 check-answers answers <wrong
	sed '$d' right >short
	run 1 check-answers answers <short
}

# How the buffers were laid out, and whether they have times, are separate matters.
each_arch_timeless_or_not_and_per_thread_or_not() {
	local event layout events=("cs_etm/@trbe0,timestamp="{0,1}/u "cs_etm/@tmc_etr0,timestamp=0/u")
	[[ $arch == aarch64 ]] || events=("intel_pt/tsc="{0,1}/u)
	for event in "${events[@]}"; do
		for layout in --per-thread -C0,1; do
			record_exactly 0 -e "$event" $layout --switch-every 1500 -- "$(guest awkward)" fork
			cmp <(hwtrace decode --per-thread -F "$flow" 2>err) \
				<(hwtrace decode --per-thread -F "$flow" --itrace=Z 2>err)
		done
	done
}
