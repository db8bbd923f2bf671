# shellcheck shell=bash disable=SC2154,SC2016,SC2119
# Replays of firmware, of 32-bit Arm code, of archives and of real hardware's trace.

# shellcheck source=tests/replay/lib.sh
source "$source_dir/tests/replay/lib.sh"

test_cortex_m_firmware() {
	# shellcheck source=tests/machines/lib.sh
	source "$source_dir/tests/machines/lib.sh"
	use_firmware
	"${machine[@]}" "${counted[@]}" "${stepping[@]}" 2>err
	record -- "${machine[@]}" "${counted[@]}"
	write_walk
	replay <<-'END'
		source steps.gdb
		break on_urgent
		reverse-continue
		bt
		x/i $pc
		delete
		monitor position
		finish
		bt 1
		break on_urgent
		reverse-continue
		delete
		walk reverse-stepi 200
	END
	expect_equal "$(frame_names)" "on_urgent <signal on_first <signal synchronize raise_interrupts reset on_first"
	expect_in out movw

	local number
	number=$(sed -n 's/^Thread.*instruction \([0-9]*\) of.*/\1/p' out)
	cmp <(marks) <(logged 0 | sed -n "1,$((number + 1))p" | tail -n 200 | tac) || fail "GDB did not visit what QEMU ran"
}

# GDB waits for the handler's return at an address that never runs.
test_finish_leaves_a_handler_of_an_exception() {
	# shellcheck source=tests/machines/lib.sh
	source "$source_dir/tests/machines/lib.sh"
	use_bare
	record -- "${machine[@]}" "${counted[@]}"
	local entry
	entry=$(hwtrace decode -F flags,addr 2>err | awk '/hw int/ && !found++ { print $NF }')
	replay <<-END
		break *0x$entry
		reverse-continue
		bt 3
		delete
		finish
		bt 1
	END
	local names
	read -ra names < <(frame_names)
	expect_equal "${names[1]} ${names[3]}" "<signal ${names[2]}"
	expect_in out "The handler has returned"
}

# The trace is written out from the source. The code has no unwind table.
test_a32_and_t32_in_one_program() {
	need clang aarch64-linux-gnu-ld
	cat >mixed.s <<-'END'
		.syntax unified
		.macro function name; .globl \name; .type \name, %function; \name: ; .endm
		.arm
		function _start
		blx thumb
		b .
		.size _start, . - _start
		.thumb
		function thumb
		push {r4, lr}
		add.w r1, r1, #2
		blx arm
		pop {r4, pc}
		.size thumb, . - thumb
		.arm
		.balign 4
		function arm
		mov r0, #1
		bx lr
		.size arm, . - arm
	END
	clang --target=armv7a-none-eabi -c mixed.s
	aarch64-linux-gnu-ld -m armelf -Ttext=0x1000 mixed.o -o mixed

	# A sync point and the address 0x1000. Then atoms, with the T32 address 0x1012 and the A32 one 0x1004.
	printf '\0\0\0\0\0\0\0\0\0\0\0\x80\x01\x01\0\x04\x82\0\x08\0\0\x20%b' \
		'\xf7\xf7\xf7\x9b\x09\x10\0\0\xf7\x9a\x01\x08\0\0\xf7' >trace
	write_walk
	replay -i trace --raw cs_etm --reg TRCCONFIGR=0x1 --image "$PWD/mixed" <<-'END'
		source steps.gdb
		walk reverse-stepi 8
		break *0x1014
		continue
		bt
		delete
		finish
		x/i $pc
		reverse-nexti
		x/i $pc
	END
	expect_equal "$(marks | xargs)" "1004 1012 1018 1014 100e 100a 1008 1000"
	expect_equal "$(frame_names)" "arm thumb _start"
	grep -qE '^=> 0x1012 <thumb\+10>:\spop\s\{r4, pc\}' out || fail "$(cat out)"
	grep -qE '^=> 0x100e <thumb\+6>:\sblx' out || fail "$(cat out)"
}

each_arch_an_archive_serves_its_code_and_debug_files() {
	mkdir there
	"$arch-linux-gnu-objcopy" --only-keep-debug --compress-debug-sections "$(guest frames)" there/program.debug
	"$arch-linux-gnu-objcopy" --strip-all --add-gnu-debuglink=there/program.debug "$(guest frames)" there/program
	record -- there/program
	run 0 hwtrace archive --debug
	rm -r there perf.data
	gdb-multiarch -nx -batch -ex "target remote | hwtrace replay --stdio -i hwtrace.tar.zst" -ex "break compare" \
		-ex reverse-continue -ex bt -ex "print greeting" -ex 'x/s &greeting' >out 2>&1 || fail "$(cat out)"
	[[ $(frames) == "#0 compare "*"at frames.c:"*qsort*" main "*"at frames.c:"* ]] || fail "$(cat out)"
	expect_in out '"constant"' "set print finish off"
}

# use_corpus FILE NAME
use_corpus() {
	[[ -e ${HWTRACE_CORPUS:-}/$1 ]] || skip "there is no $1 under \$HWTRACE_CORPUS"
	ln -s "$HWTRACE_CORPUS/$1" perf.data
	code=${HWTRACE_TEST_IMAGES:-}/${2:-}
	[[ -z ${2:-} || -d $code ]] || skip "the programs of $2 are not under \$HWTRACE_TEST_IMAGES"
}

# expect_steps_as_libraries_decode COUNT OPTION...: by OpenCSD or libipt, which the reference engines are.
expect_steps_as_libraries_decode() {
	local count=$1
	shift
	write_walk
	replay "$@" <<-END
		source steps.gdb
		walk reverse-stepi $count
	END
	hwtrace decode --engine reference --itrace=i1i -F ip "$@" 2>err | awk '{ print $1 }' | tail -n "$count" | tac >expected
	cmp <(marks) expected || fail "GDB did not visit what was decoded"
}

test_coresight_from_hardware() {
	use_corpus etm/sort/perf.data sort
	expect_steps_as_libraries_decode 200 --symfs "$code"
	replay --symfs "$code" <<-'END'
		break bubble_sort
		reverse-continue
		bt
	END
	expect_equal "$(frame_names)" "bubble_sort sort_array main"
}

test_intel_pt_from_hardware() {
	use_corpus pt/hello-dynamic/wrapped.perf.data hello-dynamic
	is_built_with_libipt || skip "this build has no libipt"
	expect_steps_as_libraries_decode 200 --symfs "$code"
	replay --symfs "$code" <<-'END'
		break write
		reverse-continue
		bt
	END
	[[ $(frame_names) == *write*_IO_* ]] || fail "$(frames)"
}

# It holds its own code, as a dump of memory with no ELF file.
test_an_arm_snapshot() {
	use_corpus snapshots/ete-src-addr
	expect_steps_as_libraries_decode 200 -i perf.data
}
