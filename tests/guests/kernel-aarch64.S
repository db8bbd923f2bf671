/* Stands in for vmlinux. tests/sideband/kernel_test.c has its addresses. */
	.text
	.globl _text, entry, helper
_text:
	.type entry, %function
entry:	bl helper	/* 0 */
	blr x0		/* 4 */
	nop		/* 8, which is patched */
	eret		/* c */
	.size entry, . - entry

	.type helper, %function
helper:	ret		/* 10 */
	.size helper, . - helper
