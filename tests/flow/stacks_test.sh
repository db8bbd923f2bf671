# shellcheck shell=bash disable=SC2154
# Call stacks. The answers are read off guests/stacks.c and throws.cc.

# Each stack of probe(), which has one instruction, from main() on and without the C library's frames.
probes() {
	local own
	own=$(grep -ohP '^(FUNCTION \w+|int) \K\w+' "$source_dir"/tests/guests/{stacks.c,throws.cc} | paste -sd'|')
	grep ';probe ' folded | awk -F'[; ]' -v own="^($own)$" '
		{ path = ""; for (i = 1; i < NF - 1; i++) if ($i ~ own) path = path $i ";"; count[path] += $NF }
		END { for (path in count) print path count[path] }' | sort | xargs
}

# expect_probes PROGRAM CASE STACKS: for the dynamic program, whose libraries are stripped, and the static one.
expect_probes() {
	local program
	for program in "$1" "$1-static"; do
		record --switch-every 20000 -C 0,1 -- "$(guest "$program")" "$2"
		fold
		expect_equal "$(probes)" "$3" "in $program, the list of stacks"
		(($(awk -F';' '{ print NF }' folded | sort -n | tail -n 1) < 30)) || fail "the depth creeps in $program"
	done
}

each_arch_tail_calls() {
	expect_probes stacks tail "main;tail;1 main;tail;tail_called;1 main;tail;tail_caller;1"
}

each_arch_plt_stubs_callbacks_and_system_calls() {
	expect_probes stacks library "main;library;1 main;library;compare;2"
	record -- "$(guest stacks)" library
	fold
	expect_in folded ";main;library;getppid@plt " ";main;library;getppid "
}

each_arch_recursion() {
	expect_probes stacks recursion "main;recursion;1 main;recursion;descend;descend;descend;descend;1"
}

each_arch_signals() {
	expect_probes stacks signals "main;signals;100 main;signals;handler;100"
	expect_in folded ";main;signals;kill;handler;probe " ";main;signals;fault;escape "
}

each_arch_a_thousand_longjmps() {
	expect_probes stacks jumps "main;jumps;1000"
}

each_arch_exceptions() {
	need "$arch-linux-gnu-g++"
	expect_probes throws "" "main;20 main;rethrower;20 main;rethrower;guarded;20"
}

each_arch_swapcontext() {
	expect_probes stacks coroutines "first_task;yield;100 main;coroutines;202 second_task;yield;100"
}

each_arch_a_trace_that_starts_deep_inside_a_call() {
	record_snapshot -- "$(guest stacks)" deep
	(($(reported .instructions) < 2000000)) || fail "the snapshot holds the whole run"
	fold
	expect_equal "$(probes)" "main;deep;1 main;deep;outer;1 main;deep;outer;inner;1"
	expect_in folded ";main;deep;outer;inner;spin "
	expect_equal "$(reported '.latency | [.calls, .cut_calls]' --function outer)" '[0,1]'
}

# The formatter pads a buffer with bytes of trace ID 0. Under another ID, they are another source's.
# The program rests, so that buffers end in the middle of its calls.
test_another_trace_source_leaves_the_stacks_whole() {
	local start size offset header=48
	use_arch aarch64
	record -C 0 -- "$(guest steps)" rest 300 loop 5
	fold
	mv folded alone
	buffers >list
	while read -r start size; do
		# At an even offset in a frame, an odd byte is twice an ID, plus one.
		for offset in $(od -An -v -tu1 -w2 -j $((start + header)) -N "$size" perf.data | awk '$1 == 1 { print 2 * (NR - 1) }'); do
			printf '\x67' | dd of=perf.data bs=1 seek=$((start + header + offset)) conv=notrunc status=none
		done
	done <list
	expect_equal "$(reported '[.problems[].cause] | unique')" '["unknown_trace_id"]'
	fold
	cmp folded alone
}

each_arch_missing_code_keeps_the_frames_around_it() {
	local event=cs_etm//u
	[[ $arch == aarch64 ]] || event=intel_pt/noretcomp/u
	record -e $event -- "$(guest stacks)" library
	lose_libc
	fold
	expect_equal "$(probes)" "main;library;1 main;library;compare;2"
}

each_arch_nothing_is_carried_over_lost_trace() {
	local start size
	record -C 0 -- "$(guest stacks-static)" deep
	read -r start size < <(largest_buffer)
	damage 1 $((start + size / 2)) $((start + size / 2 + 64)) 40 <perf.data >bad.data
	(($(reported .gaps -i bad.data))) || fail "the damage made no gap"
	fold -i bad.data
	expect_equal "$(probes)" "main;deep;1 main;deep;outer;1 main;deep;outer;inner;1"
	expect_equal "$(reported '.latency | [.calls, .cut_calls]' --function outer -i bad.data)" '[0,2]'
}

each_arch_threads_engines_and_cuts_make_no_difference() {
	local engine
	record --switch-every 3000 -C 0,1 -- "$(guest threads)"
	fold -j1 --segment-size 0
	mv folded whole
	for engine in $(engines); do
		fold -j2 --segment-size 1 --engine "$engine"
		cmp folded whole
	done
}

# The counts are those of guests/counted-*.S.
each_arch_inclusive_counts_callers_and_callees() {
	record -- "$(guest counted)"
	expect_equal "$(reported '.functions[] | select(.name == "leaf") | [.inclusive_instructions, [.callers[] | .name, .calls]]' --children)" \
		'[400,["_start",200]]'
	expect_equal "$(reported '.functions[0] | [.name, .inclusive_instructions, [.callees[].name]]' --children)" \
		'["_start",1105,["leaf","tail"]]'
	record -- "$(guest stacks)" recursion
	expect_equal "$(reported '.functions[] | select(.name == "descend") | .inclusive_instructions - .instructions' --children)" 1
	run 0 hwtrace report --callers
	expect_in out "called by recursion" "calls probe" "time resolution"
	expect_equal "$(hwtrace decode --calls -F ip 2>err | grep -A6 ' recursion$' | awk '{ print index($0, $1) - first, $1; if (NR == 1) first = index($0, $1) }' | sed 1d | xargs)" \
		"2 descend 4 descend 6 descend 8 descend 10 probe 2 probe"
}
