# shellcheck shell=bash disable=SC2154
# Counts of a program that has both A32 and T32 code. Its trace is written out from its source.

record_mixed() {
	need clang aarch64-linux-gnu-ld jq zstd
	cat >mixed.s <<-'END'
		.syntax unified
		.macro function name; .globl \name; .type \name, %function; \name: ; .endm
		.arm
		function _start
		mov r0, #2
		1: blx thumb
		subs r0, #1
		bne 1b
		b .
		.size _start, . - _start
		.thumb
		function thumb
		adds r1, #1
		add.w r1, r1, #2
		adds r1, #3
		bx lr
		.size thumb, . - thumb
		.arm
		.balign 4
		function never
		cmp r0, #0
		beq never
		bx lr
		.size never, . - never
	END
	clang --target=armv7a-none-eabi -g -c mixed.s
	aarch64-linux-gnu-ld -m armelf -Ttext=0x1000 mixed.o -o mixed

	# A sync point, and the address 0x1000 in AArch32. Each round has atoms for BLX and BX, the
	# address 0x1008, and an atom for BNE. The last atom is for B.
	printf '\0\0\0\0\0\0\0\0\0\0\0\x80\x01\x01\0\x04\x82\0\x08\0\0\x20%b' \
		'\xf7\xf7\x9a\x02\x08\0\0\xf7\xf7\xf7\x9a\x02\x08\0\0\xf6\xf7' >trace
	trace=(-i trace --raw cs_etm --reg TRCCONFIGR=0x1 --image "$PWD/mixed")
	run 0 hwtrace export --format counts "${trace[@]}" -o counts
}

test_each_range_keeps_its_instruction_set() {
	record_mixed
	expect_equal "$(reported '[.functions[] | [.name, .instructions]] | sort' -i counts)" '[["_start",8],["thumb",8]]'
	expect_equal "$(calls_of thumb -i counts)" 2
	run 0 hwtrace export --format counts -i counts -i counts -o twice
	expect_equal "$(reported .instructions -i twice)" 32

	local function
	for function in _start:1,2,2,2,1 thumb:2,2,2,2; do
		hwtrace annotate "${function%:*}" --format json -i counts 2>err | jq -c .instructions >listed
		expect_equal "$(jq -c 'map(.executions)' listed)" "[${function#*:}]"
		hwtrace annotate "${function%:*}" --format json "${trace[@]}" 2>err | jq -c .instructions | cmp - listed
	done
	expect_in listed add.w
}

test_coverage_finds_the_branches_of_both() {
	record_mixed
	run 0 hwtrace export --format lcov -i counts -o -
	expect_equal "$(sed -n 's/^BRDA:\([0-9]*\),.*,/\1:/p' out | xargs)" "8:1 8:1 22:- 22:-"
}

# Earlier releases wrote one entry for the binary, called it T32, and did not set the flag 16.
test_old_counts_of_thumb_code_are_not_trusted() {
	record_mixed
	tail -c +13 counts | zstd -qd >body
	printf '\0' | dd of=body bs=1 seek=4 conv=notrunc status=none
	{ head -c 12 counts && zstd -qc body; } >old
	run 0 hwtrace export --format counts -i old -i counts -o merged
	run 1 hwtrace report -i merged
	expect_in err "do not say which parts of $PWD/mixed are Thumb code"
}
