# shellcheck shell=bash disable=SC2154
# aux-action and --only-in, on Linux's own drivers. The flow is that of guests/paths.c.

# shellcheck source=/dev/null
source "$source_dir/tests/support/vm.sh"

# The calls and breaks of a recording, as one line.
calls_and_breaks() {
	hwtrace decode --symfs . --strict --format jsonl "$@" 2>err |
		jq -r 'select(.type != "sample" and (.type != "branch" or .flags == "call")) | .addr_sym // .cause' | xargs
}

thrice() {
	echo "$1 aux_pause $1 aux_pause $1"
}

each_vm_trace_runs_only_between_two_events() {
	cp "$(guest paths)" paths
	in_vm "$direct" <<-'END'
		taskset -p 1 $$
		uname -r >release
		hwtrace record -o function.data --only-in right -- ./paths 3 2 2>refusal || { [ $? = 1 ]; exit; }
		rm refusal
		hwtrace record -o calls.data -e $pmu/aux-action=start-paused/u \
			-e syscalls:sys_exit_getppid/aux-action=resume/,syscalls:sys_enter_getpid/aux-action=pause/ -- ./paths 3 2
	END
	if [[ -e refusal ]]; then
		local since=6.16
		[[ $arch == aarch64 ]] || since=6.13
		expect_in refusal "cannot pause and resume $pmu" "Linux $since"

		# Debian's 6.12 has Intel PT's.
		[[ $arch == aarch64 ]] || since=6.12
		printf '%s\n' "$since" "$(cut -d. -f1,2 release)" | sort -VC && fail "$(cat release) has aux-action"
		return 0
	fi
	expect_equal "$(calls_and_breaks -i function.data)" "$(thrice "middle spin middle spin")"
	expect_equal "$(calls_and_breaks -i function.data --per-thread)" "$(thrice "middle spin middle spin")"
	expect_equal "$(calls_and_breaks -i calls.data)" "$(thrice "right middle spin middle spin getpid")"
	expect_equal "$(reported '[.gaps, (.functions[] | select(.name == "spin") | .calls)]' --symfs . -i function.data)" "[0,6]"
	expect_one_output -i function.data --symfs .

	# No frame outlasts a pause.
	run 0 hwtrace decode -i function.data --symfs . --calls --format jsonl
	expect_equal "$(jq -r 'select(.sym == "right") | "\(.depth) \(.under_way)"' out | xargs)" "0 true 0 true 0 true"

	need_perf
	perf script -i calls.data --itrace=e -F event,trace >out 2>err
	expect_equal "$(grep -c 'sys_exit_getppid.*0x' out)" 3 "the number of samples that perf can spell out"
}
