/* The twin of module-aarch64.S. The kernel turns the first call into a NOP. */
	.section .init.text, "ax"
	nop

	.text
	.type driver, @function
driver:	call __fentry__	/* 0 */
	call helper	/* 5 */
	jmp rarely	/* a */
	.size driver, . - driver

	.section .text.unlikely, "ax"
	.balign 16
	.type rarely, @function
rarely:	ret		/* 10 */
	.size rarely, . - rarely

	.section .note.GNU-stack, "", @progbits
