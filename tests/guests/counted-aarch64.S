/* The twin of counted-x86_64.S, with the same counts. */
	.text
	.globl _start
	.type _start, %function
_start:
	mov x19, 100
1:	bl leaf
	adr x0, tail
	blr x0
	sub x19, x19, 1
	cbnz x19, 1b
	nop
	nop
	isb
	b across
	.size _start, . - _start

	.type leaf, %function
leaf:
	nop
	ret
	.size leaf, . - leaf

	.type tail, %function
tail:
	adr x0, leaf
	br x0
	.size tail, . - tail

	.balign 4096
	.skip 4092
	.type across, %function
across:
	nop
	mov x8, 93
	.size across, . - across

	.type finish, %function
finish:
	mov x0, 0
	svc 0
	.size finish, . - finish

	.section .note.GNU-stack, "", %progbits
