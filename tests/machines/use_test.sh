# shellcheck shell=bash disable=SC2154,SC2119,SC2317
# What a user does with a whole machine: names, stacks, endings, snapshots and refusals.
# shellcheck source=tests/machines/lib.sh
source "$source_dir/tests/machines/lib.sh"

instructions_in() {
	reported "[.functions[] | select(.name == \"$1\") | .instructions] | add" "${@:2}"
}

# The plugin is preloaded, and LD_PRELOAD cannot hold a space.
test_the_file_has_code_names_and_lines() {
	mkdir "a b" wrapper
	cp "$build"/hwtrace{,-qemu-system.so} "$guests/firmware.elf" "a b"
	printf '#!/bin/sh\nexec "%s" "$@"\n' "$(command -v qemu-system-arm)" >wrapper/qemu-system-arm
	chmod +x wrapper/qemu-system-arm
	run 0 "a b/hwtrace" record --emulate -- wrapper/qemu-system-arm -M mps2-an385 "${quiet[@]}" -semihosting \
		-icount shift=5,sleep=off -kernel "a b/firmware.elf"
	rm -r "a b"
	expect_equal "$(calls_of patch_code) $(reported '[.gaps, .source]')" '40 [0,"emulated"]'

	run 0 hwtrace export --format lcov -o lcov
	expect_in lcov tests/machines/firmware.c FNDA:40,patch_code
	run 0 hwtrace archive -o packed
	expect_equal "$(reported . -i packed | cksum)" "$(reported . | cksum)" "the archive's report"
}

# An exception's frame lies on what it interrupted, and a tail-chained one's too.
test_each_task_keeps_its_stack() {
	use_firmware
	record -- "${machine[@]}" "${counted[@]}"
	stacks
	expect_in stacks "count_task;yield;on_pendsv;choose_task " "branch_task;yield;on_pendsv;choose_task " \
		"reset;raise_interrupts;on_first;on_urgent " "reset;raise_interrupts;on_second " "reset;raise_faults;on_svc "
	! grep -vE '^(reset|count_task|branch_task)[; ]' stacks || fail "a stack has lost its root"
	! grep -E 'task.*_task;|reset.*_task;|on_(tick|first);on_(pendsv|second)' stacks || fail "two stacks are mixed"
	expect_equal "$(reported '[.threads[].tid] | sort')" "[0,1,2]"
}

# first_process runs 2 + 4 * 20 + 1 instructions, and second_process 5 + 2 * 10 + 1, 40 times each.
test_processes_at_one_address() {
	local name offset images=()
	need aarch64-linux-gnu-nm
	use_bare
	record -- "${machine[@]}" "${counted[@]}"
	for name in first second; do
		offset=$((0x$(aarch64-linux-gnu-nm "$guests/bare.elf" | awk "/ ${name}_process/ { print \$1 }") - 0x40200000))
		images+=(--image "$guests/bare.elf@$((0xc0000000 - offset))")
	done
	expect_equal "$(instructions_in first_process "${images[@]}" --tid 101)" $((83 * 40))
	expect_equal "$(instructions_in second_process "${images[@]}" --tid 102)" $((26 * 40))
	run 0 hwtrace archive "${images[@]}" -o packed
	expect_equal "$(instructions_in second_process -i packed)" $((26 * 40))

	run 0 hwtrace report --image "$guests/armv8m.elf@0xc0000000"
	expect_in err "armv8m.elf names nothing"
}

test_names_for_a_raw_binary() {
	local flags
	need aarch64-linux-gnu-objcopy aarch64-linux-gnu-nm
	aarch64-linux-gnu-objcopy -O binary "$guests/bare.elf" bare.bin
	aarch64-linux-gnu-nm -n "$guests/bare.elf" | sed 's/$/\r/' >System.map
	machine=(qemu-system-aarch64 -M virt -cpu cortex-a72 "${quiet[@]}" -icount "shift=4,sleep=off"
		-device "loader,file=bare.bin,addr=0x40200000"
		-device "loader,cpu-num=0,addr=0x$(awk '/ start\r/ { print $1 }' System.map)")
	record -o plain.data -- "${machine[@]}"
	expect_equal "$(instructions_in poll_device -i plain.data)" null
	for flags in "--image=$guests/bare.elf" "--vmlinux=$guests/bare.elf" --kallsyms=System.map; do
		expect_equal "$(instructions_in poll_device -i plain.data "$flags")" 400 "with $flags, the count"
		record "$flags" --trigger the_end -- "${machine[@]}"
		expect_equal "$(instructions_in poll_device) $(instructions_in the_end)" "400 0" "recorded with $flags, the count"
	done
}

test_a_guest_that_hangs() {
	use_firmware sleeps
	machine+=("${counted[@]}")
	start_recording
	end_recording
	expect_equal "$(calls_of patch_code) $(reported .gaps --strict)" "40 0"

	use_bare spins
	machine+=("${counted[@]}")
	start_recording -Se64K
	end_recording
	expect_equal "$(last_function) $(reported .gaps --strict)" "the_end 0"
	(($(stat -c %s perf.data) < 100000)) || fail "the snapshot has more than was asked for"
}

has_run_twice() {
	(($(grep -c "done" console) == 2))
}

test_a_reset_from_outside_stops_a_running_guest() {
	use_firmware spins
	mkfifo monitor.in monitor.out
	machine+=(-monitor pipe:monitor)
	start_recording
	echo system_reset >monitor.in
	await has_run_twice
	end_recording
	expect_in err "the guest was reset 1 time"
	run 0 hwtrace report --strict
	expect_equal "$(branches '^tr strt .* => reset$')" 2 "starts"
}

has_reached_the_end() {
	[[ $(last_function) == the_end ]]
}

test_a_guest_that_locks_up_or_a_recorder_that_is_killed() {
	local qemu
	use_firmware locks_up
	run 134 hwtrace record --emulate -- "${machine[@]}" "${counted[@]}"
	expect_equal "$(grep -c 'fatal: Lockup' err) $(last_function) $(reported .gaps --strict)" "1 the_end 0"

	use_bare sleeps
	machine+=("${counted[@]}" -pidfile pid)
	start_recording
	await has_reached_the_end
	qemu=$(cat pid)
	kill -KILL "$recorder" "$qemu"
	expect_equal "$(calls_of patch_code) $(reported .gaps)" "40 0"
	expect_in report.err "never finished"
}

test_a_trigger_ends_the_trace_at_its_function() {
	use_firmware
	record -o whole.data -- "${machine[@]}" "${counted[@]}"
	record --trigger patch_code --trigger-count 3 -- "${machine[@]}" "${counted[@]}"
	expect_in err "in 3 snapshots"
	expect_in console "done"
	expect_equal "$(calls_of patch_code) $(hwtrace decode 2>/dev/null | grep -c 'trigger.*patch_code')" "3 3"
	decoded 0 --strict >start
	decoded 0 -i whole.data >whole
	cmp start <(head -n "$(wc -l <start)" whole) || fail "the snapshots are not the start of the whole trace"
	expect_one_output

	# A recording with no file in it is small enough for the fuzzer.
	use_bare
	aarch64-linux-gnu-strip -o stripped "$guests/bare.elf"
	record --trigger 0x41001000 --trigger-count 2 -- "${machine[@]/#$guests\/bare.elf/stripped}" "${counted[@]}"
	expect_equal "$(hwtrace decode -F addr --itrace=b 2>/dev/null | grep -c '=> *41001000')" 3 "two calls and a start"
	cp perf.data "$build/tests/seeds/guest/bare"
}

test_control_commands() {
	mkfifo control ack
	use_firmware spins
	machine+=("${counted[@]}")
	start_recording -D -1 --control fifo:control,ack
	has_trace() { [[ $(instructions_in the_end) == [1-9]* ]]; }
	tell enable
	await has_trace
	tell disable
	tell enable
	tell stop
	wait "$recorder"
	expect_equal "$(reported '[.gaps, .pauses]') $(instructions_in patch_code)" "[0,1] null"
}

# On the host's clock, the timer must be slow enough for its handler.
test_two_cpus_on_two_threads_or_only_one() {
	use_bare
	machine+=(-device "loader,addr=0x41000008,data-len=4,data=600000")
	record -- "${machine[@]}" -smp 2
	expect_equal "$(reported '[.gaps, .streams[].cpu]' --strict) $(calls_of patch_code) $(calls_of other_cpu)" "[0,0,1] 40 1"
	record -C 1 -a -e cs_etm// -- "${machine[@]}" -smp 2
	expect_equal "$(reported '[.streams[].cpu]') $(calls_of other_cpu) $(calls_of first_cpu)" "[1] 1 null"
}

test_aarch32_is_a_marked_break() {
	use_bare runs_aarch32
	record -- "${machine[@]}" "${counted[@]}"
	expect_in err "warning: CPU 0 entered AArch32 code 1 time" "lost some or all of what ran on CPU 0"
	expect_equal "$(branches '^tr end +iret +run_process') $(branches '^tr strt .* => vectors')" "1 1"
	expect_equal "$(last_function) $(reported .gaps)" "call_firmware 0"
	expect_in report.err AArch32
	expect_one_output
}

test_refusals() {
	local flag
	refused() {
		run "$1" hwtrace record --emulate "${@:3}"
		expect_in err "$2"
		[[ ! -e perf.data ]] || fail "${*:3} left a file"
	}
	use_firmware sleeps
	refused 1 "guests of qemu-system-x86_64" -- qemu-system-x86_64
	refused 1 "guests of qemu-system-riscv64" -- /nowhere/qemu-system-riscv64
	refused 1 AArch32 -- qemu-system-arm -M virt "${quiet[@]}"
	refused 1 "-cpu cortex-a72" -- qemu-system-aarch64 -M virt "${quiet[@]}"
	refused 1 "-trace file=" -- "${machine[@]}" -trace "nvic_set_prio,file=events"
	refused 1 "ended before its guest ran" -- "${machine[@]}" -no-such-option
	for flag in --per-thread --switch-every=9 --known-answer=d --qemu-log --flush-interval=5 --no-kcore --filter=x; do
		refused 2 "${flag%=*}" "$flag" -- "${machine[@]}"
	done
	refused 2 "-m cannot" -m 64 -- "${machine[@]}"
	refused 2 "modifier u" -e cs_etm//u -- "${machine[@]}"
	refused 2 "term retstack" -e cs_etm/retstack/ -- "${machine[@]}"
	refused 2 intel_pt -e intel_pt// -- "${machine[@]}"
	refused 2 "the guest has 1 CPU" -C 1 -- "${machine[@]}"
	refused 2 "no function nothing" --trigger nothing -- "${machine[@]}"
	refused 2 --vmlinux --vmlinux "$guests/bare.elf" -- true
	refused 2 -enable-kvm -- "${machine[@]}" -enable-kvm
	refused 2 "on kvm" -- "${machine[@]}" -machine accel=kvm:tcg
	refused 2 -daemonize -- "${machine[@]}" -daemonize
	refused 2 "-d tid" -- "${machine[@]}" -d exec,tid
}

# QEMU waits for a debugger, which starts the guest and later moves it back to the_end.
test_a_debugger_that_moves_the_guest() {
	local address
	need aarch64-linux-gnu-nm
	debug() { printf '$%s#%02x' "$1" $((($(printf %s "$1" | od -An -tu1 | sed -E 's/ +/+/g')) % 256)) >gdb.in; }
	mkfifo gdb.in gdb.out control ack
	use_bare spins
	machine+=("${counted[@]}" -S -chardev "pipe,id=gdb,path=gdb" -gdb chardev:gdb)
	record_in_background -D -1 --control fifo:control,ack
	tell enable
	debug c
	await grep -qs "done" console
	address=$(aarch64-linux-gnu-nm "$guests/bare.elf" | awk '/ the_end/ { print $1 }')
	printf '\3' >gdb.in
	read -r -d '#' <gdb.out
	debug "c${address: -8}"
	has_ended_twice() { (($(grep -o "done" console | wc -l) == 2)); }
	await has_ended_twice
	end_recording
	expect_in err "no branch or exception explains 1 time"
	expect_equal "$(instructions_in start) $(reported .gaps)" "3 0"
	expect_in report.err "no branch or exception explains"
}
