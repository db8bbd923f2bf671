# shellcheck shell=bash disable=SC2154
# Crashes under emulation. Expected values come from GDB, live or on the core file, and QEMU's log.

# crash FILTER [OPTION...]: the values that the filter takes from the report's crash, on one line.
crash() {
	reported ".crash | [$1] | map(tostring) | join(\" \")" "${@:2}"
}

# The frames in the test's own source, inlined ones too, as FUNCTION:LINE.
frames='(.stack[] | select(.file // "" | test("crashes.c$"))
	| [[.inlined[]?.sym, .sym], [.line, .inlined[]?.call_line]] | transpose[] | "\(.[0]):\(.[1])")'

# die STATUS WAY [OPTION...]
die() {
	run "$1" hwtrace record --emulate "${@:3}" -- "$(guest crashes)" "$2"
}

# ask_gdb WAY: "SIGNAL PC FRAME...", from a live GDB at the first signal.
ask_gdb() {
	rm -f socket
	"qemu-$arch" -g "$PWD/socket" "$(guest crashes)" "$1" >/dev/null 2>&1 &
	until [[ -S socket ]]; do sleep 0.02; done
	# shellcheck disable=SC2016 # it is GDB's variable
	gdb-multiarch -nx -batch -iex 'set debuginfod enabled off' -ex 'target remote socket' -ex continue \
		-ex 'p/x $pc' -ex bt -ex kill "$(guest crashes)" 2>&1 |
		sed -nE 's/.*received signal (SIG[A-Z]+).*/\1/p; s/^\$1 = //p
			s/^#[0-9]+ +(0x[0-9a-f]+ in )?([a-z_]+) \(.*crashes\.c:([0-9]+)$/\2:\3/p' | paste -sd' '
}

line_of() {
	grep -n "$1" "$source_dir/tests/guests/crashes.c" | cut -d: -f1
}

# Gives the recorder's account a kind that no reader knows, so that the file is as perf would write it.
forget_how_it_ended() {
	sed -i 's/\x10twh\x00\x00\x00\x00/\x7ftwh\x00\x00\x00\x00/g' perf.data
	[[ $(hwtrace dump 2>err) != *HWTRACE_TERMINATION* ]] || fail "the record is still there"
}

each_arch_a_fault_is_where_gdb_stops() {
	local way
	need gdb-multiarch
	for way in 139:table 132:illegal 139:segv; do
		die "${way%:*}" "${way#*:}"
		expect_equal "$(crash ".signal, .ip, $frames")" "$(ask_gdb "${way#*:}")" "the crash in $way"
	done
	expect_equal "$(crash '.kind, .sym, .address, .target, .inferred, .partial')" "fault segv 0x18 null false false"
	run 0 hwtrace report
	head -n 8 out >lead
	expect_in lead "SIGSEGV in thread $(crash .tid)" "crashes.c:$(line_of 'the fault')" "store (inlined)"
	run 0 hwtrace decode --last 3 --full-stack
	head -n 8 out | cmp - lead
}

# GDB stops at the target, and finds the callers only because no frame was made there.
each_arch_a_bad_pointer_shows_its_target() {
	local seen
	need gdb-multiarch
	die 139 pointer
	expect_equal "$(crash ".signal, .target, $frames")" "$(ask_gdb pointer)"
	expect_equal "$(crash '.kind, .sym, .line')" "bad_target call $(line_of 'the bad call')"
	die 139 null
	expect_equal "$(crash '.sym, .target')" "call 0x0"
	die 139 tail
	expect_equal "$(crash '.target, .stack[:3][].sym')" "0x414141414140 jump tail main"
	seen=$(crash '.tid, .ip, .target')
	forget_how_it_ended
	expect_equal "$(crash '.signal, .inferred, .from_outside, .tid, .ip, .target')" "null true false $seen"
}

each_arch_abort_is_blamed_on_its_caller() {
	local pc stack
	need gdb-multiarch
	die 134 aborts
	read -r _ pc stack < <(ask_gdb aborts)
	expect_equal "$(crash ".signal, .kind, $frames")" "SIGABRT raised $stack"
	expect_equal $((pc - $(crash .ip))) "$([[ $arch == x86_64 ]] && echo 2 || echo 4)" "the size of the system call"
	forget_how_it_ended
	expect_equal "$(crash ".signal, .kind, .inferred, $frames")" "null raised true $stack"
	die 133 breakpoint
	expect_equal "$(crash '.signal, .kind, .sym')" "SIGTRAP fault breakpoint"
}

each_arch_a_stack_overflow_is_shown_briefly() {
	local calls
	QEMU_STACK_SIZE=262144 die 139 overflow
	calls=$(calls_of overflow)
	((calls > 10000)) || fail "there were only $calls calls"
	expect_equal "$(crash '.partial, .stack[-1].sym, ([.stack[] | select(.sym == "overflow") | 1 + .omitted_before] | add)')" \
		"false _start $calls"
	run 0 hwtrace decode --last 1 --full-stack
	expect_in out " more frames" "$(printf '#%d ' "$calls")"
	(($(wc -l <out) < 40)) || fail "the stack takes $(wc -l <out) lines"
}

each_arch_handlers_hide_no_crash_and_make_none() {
	local fault
	record_exactly 0 -- "$(guest crashes)" caught
	expect_equal "$(reported .crash)" null
	expect_in <(hwtrace decode -F flags,addr 2>err | grep call) 414141414140
	forget_how_it_ended
	expect_equal "$(reported .crash)" null

	fault="store:$(line_of 'the fault')"
	die 139 reraised
	expect_equal "$(crash ".signal, .handled, [$frames][0], .stack[1].sym")" "SIGSEGV true $fault reraised"
	expect_equal "$(hwtrace decode --last 1 --insn --format jsonl 2>err | jq -r 'select(.unfinished).ip')" "$(crash .ip)"
	die 139 reraised_at_once
	expect_equal "$(crash ".address, .handled, [$frames][0]")" "0x18 true $fault"
	die 139 caught_then_raised
	expect_equal "$(crash '.kind, .handled')" "raised false"
	die 139 reraised_pointer
	expect_equal "$(crash '.sym, .target')" "call 0x414141414140"
	die 134 handler_aborts
	expect_equal "$(crash ".signal, ([$frames][:2] | .[0][:7], .[1])")" "SIGABRT give_up $fault"
}

each_arch_the_thread_that_faulted_is_blamed() {
	local tid
	die 139 threads
	tid=$(<out)
	expect_equal "$(crash '.tid, .pid != .tid, .sym, .inferred')" "$tid true segv false"
	expect_equal "$(hwtrace decode --last 5 --format jsonl 2>err | jq .tid | uniq)" "$tid" "the thread of the last lines"
	run 0 hwtrace decode --last 1 --tid "$(crash .pid)"
	! grep SIGSEGV out || fail "an innocent thread's lines have the crash"

	# An ETM tells a fault from an interrupt. Intel PT may leave several suspects.
	forget_how_it_ended
	expect_equal "$(crash ".inferred, .tid == $tid or (.tid == null and any(.suspects[]; . == $tid))")" "true true"
	[[ $arch == x86_64 ]] || expect_equal "$(crash .tid)" "$tid"

	die 0 start_busy_threads
	expect_equal "$(reported .crash)" null
	forget_how_it_ended
	expect_equal "$(reported .crash)" null
	expect_equal "$(hwtrace decode --last 1 2>err | grep -c inferred)" 0
}

each_arch_a_child_that_crashes_is_found_and_kept() {
	local pid seen
	die 0 child
	pid=$(<out)
	expect_equal "$(crash '.signal, .pid, .tid, .sym, .partial, .stack[-1].sym')" "SIGSEGV $pid $pid segv false _start"
	seen=$(reported .crash)
	run 0 hwtrace archive -o archive
	expect_equal "$(reported .crash -i archive)" "$seen"
	run 0 hwtrace inject --itrace=i1000i -o injected
	expect_equal "$(reported .crash -i injected)" "$seen"
	forget_how_it_ended
	expect_equal "$(crash '.signal, .tid, .sym, .inferred')" "null $pid segv true"
}

each_arch_a_signal_from_outside_blames_no_thread() {
	die 143 outside_term
	expect_equal "$(crash '.signal, .tid, .ip, .from_outside')" "SIGTERM null null true"
	die 139 outside_segv
	expect_equal "$(crash '.signal, .tid, .ip, .from_outside')" "SIGSEGV null null true"
	run 0 hwtrace decode --last 1
	expect_in <(head -n 1 out) "no thread is to blame"
}

each_arch_a_trace_that_ends_early_shows_no_false_crash() {
	local signal pc is_false
	need gdb-multiarch
	read -r signal pc _ < <(ask_gdb table)

	# The snapshot is taken just before an instruction that can fault.
	die 139 table --trigger table

	# The command runs on, and may die before the recorder stops. Only that real crash may be shown,
	# with nothing taken from the trace.
	is_false=".signal != \"$signal\" or (.ip // \"$pc\") != \"$pc\" or .inferred or .stack[0]"
	expect_equal "$(reported ".crash | select($is_false) // null")" null
	forget_how_it_ended
	expect_equal "$(reported .crash)" null
}

each_arch_the_log_says_what_it_can() {
	die 132 illegal --qemu-log
	expect_equal "$(crash '.signal, .ip, .inexact')" \
		"SIGILL $( ("qemu-$arch" -strace "$(guest crashes)" illegal || true) 2>&1 | sed -nE 's/.*si_addr=0x0*([0-9a-f]+).*/0x\1/p') false"
	die 139 tail --qemu-log
	expect_equal "$(crash '.sym, .target')" "jump 0x414141414140"
	die 139 segv --qemu-log
	expect_equal "$(crash '.sym, .address, .inexact')" "segv 0x18 true"
	die 0 caught --qemu-log
	expect_equal "$(reported .crash)" null
}

# The plugin is preloaded into QEMU, and that must not show.
test_the_program_sees_its_own_environment() {
	use_arch "$(uname -m)"
	record -- /usr/bin/env
	! grep LD_PRELOAD out || fail "the program has the plugin's setting"
	! is_sanitized || return 0
	LD_PRELOAD=libm.so.6 record -- /usr/bin/env
	expect_equal "$(grep LD_PRELOAD out)" LD_PRELOAD=libm.so.6
}

# timeout raises the signal that ended its child.
test_a_wrapper_is_not_blamed() {
	use_arch "$(uname -m)"
	run 139 hwtrace record --emulate -- timeout 100 "$(guest crashes)" segv
	expect_equal "$(crash '.sym, .other_processes')" "segv 0"
}

# The page's output is from x86-64.
test_the_recipe_leads_back_to_the_bad_copy() {
	local commands pmus=/sys/bus/event_source/devices copy
	[[ $(uname -m) == x86_64 && ! -e $pmus/intel_pt ]] || skip "the page's output is from emulation on x86-64"
	use_arch x86_64
	need gdb
	cp "$source_dir/examples/smash.c" .
	copy=smash.c:$(grep -n 'strcpy(' smash.c | cut -d: -f1)
	mapfile -t commands < <(sed -n '/^## What ran just before the crash/,/^## /s/^\$ //p' "$source_dir/docs/recipes.md")
	expect_equal ${#commands[@]} 6 "the number of commands"
	run 0 bash -c "${commands[0]}"

	# Where the kernel puts a core file is up to the machine, so GDB writes this one.
	gdb -nx -batch -ex run -ex 'gcore core' ./smash >gdb.log 2>&1 || skip "GDB cannot run a program here"
	run 0 bash -c "${commands[2]}"
	expect_in out "in greet" "0x4141414141414141 in ??"
	! grep -E 'in (handle|main) ' out || fail "GDB unwound the stack"

	run 139 bash -c "${commands[3]}"
	run 0 bash -c "${commands[4]}"
	expect_in out SIGSEGV 0x4141414141414141 greet+ handle+ main+
	run 0 bash -c "${commands[5]}"
	expect_in out strcpy@plt "$copy"
	expect_in "$source_dir/docs/recipes.md" "$copy"
}
