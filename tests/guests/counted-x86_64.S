/* Small enough to count by reading: tests/format/output_test.sh has the sums. */
	.text
	.globl _start
	.type _start, @function
_start:
	mov $100, %ebx
1:	call leaf
	lea tail(%rip), %rax
	call *%rax
	dec %ebx
	jnz 1b
	lea buffer(%rip), %rdi
	mov $64, %ecx
	rep stosb
	jmp across
	.size _start, . - _start

	.type leaf, @function
leaf:
	nop
	ret
	.size leaf, . - leaf

	.type tail, @function
tail:
	lea leaf(%rip), %rax
	jmp *%rax
	.size tail, . - tail

/* The second instruction crosses a page, and the function falls through into the next. */
	.balign 4096
	.skip 4093
	.type across, @function
across:
	nop
	mov $60, %eax
	.size across, . - across

	.type finish, @function
finish:
	xor %edi, %edi
	syscall
	.size finish, . - finish

	.bss
buffer:	.skip 64
	.section .note.GNU-stack, "", @progbits
