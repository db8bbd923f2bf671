# shellcheck shell=bash disable=SC2154
# Faults in firmware. Where they were comes from QEMU's log of single steps, and from the source.
# shellcheck source=/dev/null
source "$source_dir/tests/machines/lib.sh"

# run_faults NUMBER
run_faults() {
	record -- qemu-system-arm -M mps2-an385 "${quiet[@]}" -semihosting -kernel "$guests/faults.elf" \
		-device "loader,addr=0x20100000,data-len=4,data=$1" "${stepping[@]}"
}

# The last instruction that QEMU started before the abort.
last_started() {
	awk '/^Trace / { split($4, fields, "/"); last = fields[2] }
		/^Taking exception .*Abort/ { sub(/^0+/, "", last); print "0x" last; exit }' qemu.log
}

# expect_fault TARGET COMMENT
expect_fault() {
	expect_equal "$(reported '.crash | [.exception, .signal, .ip, .target, .line, .stack[].sym] | map(tostring) | join(" ")')" \
		"HardFault null $(last_started) $1 $(grep -n "$2" "$source_dir/tests/machines/faults.c" | cut -d: -f1) read_sensor reset"
}

test_a_hard_fault_is_a_crash() {
	run_faults 0
	expect_fault null 'the load'
	run 0 hwtrace decode --last 2 --insn
	expect_in <(head -n 1 out) HardFault
	tail -n 1 out >last
	expect_in last read_sensor "<- stopped here"
	run_faults 1
	expect_fault 0x70000000 'the call'
	run_faults 2
	expect_fault null 'the load'
}

test_a_fault_whose_handler_returns_is_none() {
	use_firmware
	record -- "${machine[@]}" "${counted[@]}"
	expect_equal "$(reported '[.crash, any(.functions[]; .name == "on_fault")]')" '[null,true]'
}
