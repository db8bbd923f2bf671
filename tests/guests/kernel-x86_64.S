/* The twin of kernel-aarch64.S. */
	.text
	.globl _text, entry, helper
_text:
	.type entry, @function
entry:	call helper	/* 0 */
	call *%rax	/* 5 */
	sysretq		/* 7 */
	.size entry, . - entry

	.org 0x10
	.type helper, @function
helper:	ret		/* 10 */
	.size helper, . - helper

	.section .note.GNU-stack, "", @progbits
