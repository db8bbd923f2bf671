# shellcheck shell=bash disable=SC2154,SC2034
# Helpers for the tests of whole machines.

need qemu-system-arm qemu-system-aarch64 jq
guests=$build/tests/machines
[[ -e $guests/firmware.elf ]] || skip "the guests need clang and aarch64-linux-gnu-ld"

quiet=(-nodefaults -display none -serial file:console)

# As in guest.h.
declare -A endings=([exits]=0 [spins]=1 [sleeps]=2 [resets]=3 [locks_up]=4 [runs_aarch32]=5)

# Each of these sets $machine to a command, and $counted to the options that make its runs repeat.

# use_firmware [ENDING]
use_firmware() {
	machine=(qemu-system-arm -M mps2-an385 "${quiet[@]}" -semihosting -kernel "$guests/firmware.elf"
		-device "loader,addr=0x20100000,data-len=4,data=${endings[${1:-exits}]}")
	counted=(-icount "shift=5,sleep=off")
}

# use_bare [ENDING]
use_bare() {
	machine=(qemu-system-aarch64 -M virt -cpu cortex-a72 "${quiet[@]}" -kernel "$guests/bare.elf"
		-device "loader,addr=0x41000000,data-len=4,data=${endings[${1:-exits}]}")
	counted=(-icount "shift=4,sleep=off")
}

stepping=(-singlestep)
[[ $(qemu-system-arm -help) == *-singlestep* ]] || stepping=(-accel "tcg,one-insn-per-tb=on")
stepping+=(-d "exec,nochain,int" -D qemu.log)

# logged CPU: the address of each instruction that it completed, by qemu.log. QEMU also logs one that
# it then does not begin, or starts over, or that faults; and it runs an SG with no line of its own.
logged() {
	awk -v cpu="$1" '
		function flush() { if (last != "") print last; last = "" }
		function plain(address) { sub(/^0+/, "", address); return address == "" ? 0 : address }
		/^Trace / {
			current = $2 + 0
			split($4, fields, "/")
			if (current == cpu) { flush(); last = plain(fields[2]) }
		}
		/^(Stopped execution|cpu_io_recompile)/ && current == cpu { last = "" }
		/^Taking exception .*(Data Abort|Undefined|Breakpoint)/ && $NF == cpu { last = "" }
		/^Taking exception/ && $NF == cpu { flush() }
		/really an SG instruction at/ { sub(/0x/, "", $6); print plain(substr($6, 1, 8)) }
		END { flush() }' qemu.log
}

# decoded CPU [OPTION...]: the same, by hwtrace.
decoded() {
	hwtrace decode --itrace=i1i -F ip -C "$@" 2>decode.err | awk '{ print $1 }'
}

# expect_as_logged CPU...
expect_as_logged() {
	local cpu
	for cpu; do
		logged "$cpu" >expected
		(($(wc -l <expected) > 10000)) || fail "QEMU's log has too little of CPU $cpu"
		decoded "$cpu" --strict >actual || fail "decode: $(cat decode.err)"
		cmp -s expected actual || fail "CPU $cpu did not run what was decoded: $(diff expected actual | head)"
	done
}

# exceptions_logged PATTERN
exceptions_logged() {
	grep -cE "$1" qemu.log
}

# branches PATTERN: how many lines of decode's match, as "FLAGS FROM => TO".
branches() {
	hwtrace decode -F flags,ip,sym,addr 2>decode.err | sed -E 's/ +[0-9a-f]+ / /g; s/^ +//' | grep -cE "$1"
}

stacks() {
	hwtrace export --format folded -o stacks "$@" 2>export.err || fail "export: $(cat export.err)"
}

# record_in_background OPTION...: records $machine.
record_in_background() {
	rm -f console
	hwtrace record --emulate "$@" -- "${machine[@]}" >out 2>err &
	recorder=$!
}

# The same, and waits until its guest has said "done".
start_recording() {
	record_in_background "$@"
	await grep -qs "done" console
}

await() {
	until "$@"; do
		kill -0 "$recorder" 2>/dev/null || "$@" || fail "the recorder ended before '$*': $(cat err)"
		sleep 0.02
	done
}

# As Ctrl-C does, whose signal a background job ignores.
end_recording() {
	kill -INT "$recorder"
	wait "$recorder" || fail "the recorder gave status $?: $(cat err)"
}

last_function() {
	hwtrace decode --itrace=i1i -F ip,sym "$@" 2>decode.err | awk 'END { print $2 }'
}
