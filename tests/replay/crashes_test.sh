# shellcheck shell=bash disable=SC2154,SC2016,SC2119
# A replay starts where the program crashed.

# shellcheck source=tests/replay/lib.sh
source "$source_dir/tests/replay/lib.sh"

# crash STATUS GUEST ARGUMENT...
crash() {
	run "$1" hwtrace record --emulate -- "$(guest "$2")" "${@:3}"
}

each_arch_it_starts_at_the_fault_in_the_thread_that_crashed() {
	crash 139 crashes threads
	replay <<-'END'
		bt 2
		info program
		printf "@%#lx\n", $pc
		reverse-stepi
		continue
		printf "@%#lx\n", $pc
		continue
	END
	expect_equal "$(frames | head -n 1)" "#0 store (...) at crashes.c:$(line_of "the fault" crashes.c)"
	expect_equal "$(marks | uniq)" "$(reported .crash.ip)"
	expect_in out "Thread $(reported .crash.tid) crashed here: SIGSEGV" "It stopped with signal SIGSEGV" \
		"received signal SIGSEGV" "This is the end of the trace"
}

each_arch_a_smashed_stack_leads_back_to_the_copy() {
	crash 139 smash
	replay <<-'END'
		bt
		break fill
		reverse-continue
		bt
	END
	expect_in out "SIGSEGV, on going to 0x40404040" "smash.c:$(line_of "the call of fill" smash.c)"
	[[ $(frame_names) == ?(victim )"parse main fill victim parse main" ]] || fail "$(frames)"
}

each_arch_abort_and_handlers_that_run_after_the_fault() {
	crash 134 crashes aborts
	replay <<<"bt"
	expect_in out "crashed here: SIGABRT"
	[[ $(frame_names) == *" raise abort "*main ]] || fail "$(frames)"
	crash 139 crashes reraised
	replay <<<"bt"
	expect_in out "crashed here: SIGSEGV"
	[[ $(frame_names) == "store "*main ]] || fail "$(frames)"
}

each_arch_slow_a_stack_that_overflowed_is_unwound_to_its_end() {
	export QEMU_STACK_SIZE=32768
	crash 139 crashes overflow
	replay <<<"bt -1"
	[[ $(frames) == "#"[0-9][0-9]*" main "* ]] || fail "$(cat out)"
}
