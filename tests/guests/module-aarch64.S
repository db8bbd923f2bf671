/* Stands in for a kernel module: both calls lead nowhere until it is linked. */
	.section .init.text, "ax"
	nop

	.text
	.type driver, %function
driver:	bl helper	/* 0 */
	b rarely	/* 4 */
	.size driver, . - driver

	.section .text.unlikely, "ax"
	.balign 16
	.type rarely, %function
rarely:	ret		/* 10 */
	.size rarely, . - rarely
