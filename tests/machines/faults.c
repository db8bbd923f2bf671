/* Cortex-M firmware for mps2-an385 that ends in a HardFault. Tests look for the comments. */
#include "guest.h"

#define RESET_CONTROL REGISTER(0xe000ed0c)
#define UNMAPPED 0x70000000

/* RAM outside the ELF file, which a reset leaves alone. A test puts the fault's number there. */
#define FAULT REGISTER(0x20100000)
#define BOOTS REGISTER(0x20100004)

enum {
	BAD_LOAD,
	BAD_CALL,
	BAD_LOAD_THEN_RESET
};

static volatile uint32_t sink;

KEEP void quit(void)
{
	__asm__ volatile("movs r0, #0x18; ldr r1, =0x20026; bkpt #0xab" ::: "r0", "r1");
}

KEEP void on_svc(void)
{
	sink++;
}

KEEP void on_hard_fault(void)
{
	if (FAULT != BAD_LOAD_THEN_RESET)
		quit();
	for (RESET_CONTROL = 0x05fa0004;;)
		__asm__ volatile("wfi");
}

KEEP void read_sensor(void)
{
	if (FAULT == BAD_CALL)
		((void (*)(void))(UNMAPPED | 1))(); /* the call */
	sink = REGISTER(UNMAPPED);		    /* the load */
}

KEEP void reset(void)
{
	__asm__ volatile("svc #1");
	sink = fibonacci(5);
	if (!BOOTS++)
		read_sensor();
	quit();
}

__attribute__((section(".vectors"), used)) static void (*const vectors[])(void) = {
	(void (*)(void))0x20080000,
	reset,
	[3] = on_hard_fault,
	[11] = on_svc,
};
