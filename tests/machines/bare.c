/*
 * A small AArch64 system for QEMU's virt machine: timer interrupts, faults, patched code, the MMU
 * off and then on, two processes at one address, and a second CPU if there is one.
 */
#include "guest.h"

#define GIC_CONTROL REGISTER(0x08000000)
#define GIC_ENABLE REGISTER(0x08000100)
#define GIC_CPU_CONTROL REGISTER(0x08010000)
#define GIC_PRIORITY_MASK REGISTER(0x08010004)
#define GIC_ACKNOWLEDGE REGISTER(0x0801000c)
#define GIC_END REGISTER(0x08010010)
#define UART_DATA REGISTER(0x09000000)
#define TIMER_INTERRUPT 27
#define TIMER_PERIOD (701 + EXTRA_PERIOD)

#define PSCI_CPU_OFF 0x84000002
#define PSCI_CPU_ON 0xc4000003
#define PSCI_SYSTEM_OFF 0x84000008
#define PSCI_SYSTEM_RESET 0x84000009

/* The first four GiB: devices, RAM, the same RAM again, and the running process. */
#define GIB 0x40000000ul
#define RAM GIB
#define USER (3 * GIB)
#define UNMAPPED 0x100000000

/* RAM outside the ELF file, which a reset leaves alone. */
#define ENDING REGISTER(0x41000000)
#define BOOTS REGISTER(0x41000004)
#define EXTRA_PERIOD REGISTER(0x41000008)
#define PATCHED ((volatile uint32_t *)0x41001000)

#define ROUNDS 40
#define PAGE __attribute__((aligned(4096)))
#define SET(name, value) __asm__ volatile("msr " #name ", %0; isb" : : "r"((uint64_t)(value)))

static volatile uint32_t sink, other_is_done;
static uint64_t PAGE top[512], PAGE middle[512], PAGE bottom[512];
__attribute__((used)) static uint64_t PAGE stacks[2][1024];

__asm__(".macro save; sub sp, sp, #176\n"
	".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18; str x\\n, [sp, #8 * \\n]; .endr\n"
	"str x30, [sp, #152]; .endm\n"
	".text; .balign 2048; vectors:\n"
	".org vectors + 0x200; b on_fault\n"
	".org vectors + 0x280; b on_irq\n"
	".org vectors + 0x400; b leave_process\n"
	".org vectors + 0x480; b on_irq\n"
	".org vectors + 0x600; b leave_process\n"
	".org vectors + 0x680; b on_irq\n"
	"on_irq: save; bl on_tick\n"
	".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18; ldr x\\n, [sp, #8 * \\n]; .endr\n"
	"ldr x30, [sp, #152]; add sp, sp, #176; eret\n"

	/*
	 * Skips the instruction, or returns from a call to nowhere. Only raise_faults() gets here.
	 */
	"on_fault: mrs x9, elr_el1; cmp x9, x1; add x9, x9, #4; csel x9, x30, x9, eq\n"
	"msr elr_el1, x9; eret\n"
	"raise_faults: mov x10, x30; mov x1, #" TEXT(
		UNMAPPED) "\n"
			  "nop; ldr x0, [x1]; nop; udf #0; brk #0; blr x1; ret x10\n"

			  /* QEMU leaves a block at the read of a device, and goes on just where the
			     loop also leads. */
			  "poll_device: mov x1, #0x09000000; mov x2, #3; ldr w0, [x1, #0x18]\n"
			  "1: subs x2, x2, #1; b.ne 1b; ret\n"

			  "run_process: msr daifset, #2; str x30, [sp, #-16]!; msr elr_el1, x0; "
			  "msr spsr_el1, x1; eret\n"
			  "leave_process: ldr x30, [sp], #16; msr daifclr, #2; ret\n"

			  ".globl start; start: adr x0, stacks + 8192; mov sp, x0; b first_cpu\n"
			  "start_other: adr x0, stacks + 16384; mov sp, x0; b other_cpu\n"

			  /* Each runs on into its second page with no branch. */
			  ".balign 4096; first_process: mov x0, #20; b 1f; .org first_process + "
			  "4088\n"
			  "1: nop; nop; subs x0, x0, #1; b.ne 1b; svc #0\n"
			  ".balign 4096; second_process: bl 2f; nop; svc #0; 2: mov x0, #9; b 1f\n"
			  ".org second_process + 4092; 1: sub x0, x0, #1; tbz x0, #63, 1b; ret\n"
			  ".balign 4096; aarch32_process: .word 0xe320f000, 0xef000000 /* nop; svc "
			  "*/\n"
			  ".balign 4096");

void raise_faults(void), poll_device(void), start_other(void);
void run_process(uint64_t entry, uint64_t state);
extern const char vectors[], first_process[], second_process[], aarch32_process[];

static KEEP int64_t call_firmware(uint64_t function, uint64_t first, uint64_t second)
{
	register uint64_t x0 __asm__("x0") = function, x1 __asm__("x1") = first,
			     x2 __asm__("x2") = second;

	__asm__ volatile("hvc #0" : "+r"(x0) : "r"(x1), "r"(x2) : "memory");
	return (int64_t)x0;
}

static KEEP void on_tick(void)
{
	uint32_t interrupt = GIC_ACKNOWLEDGE;

	SET(cntv_tval_el0, TIMER_PERIOD);
	GIC_END = interrupt;
}

static void start_timer(void)
{
	SET(vbar_el1, vectors);
	GIC_CONTROL = GIC_CPU_CONTROL = 1;
	GIC_PRIORITY_MASK = 0xff;
	GIC_ENABLE = 1u << TIMER_INTERRUPT;
	SET(cntv_tval_el0, TIMER_PERIOD);
	SET(cntv_ctl_el0, 1);
	__asm__ volatile("msr daifclr, #2");
}

static KEEP void turn_mmu_on(void)
{
	const uint64_t block = 0x401, table = 3, normal = 4;

	top[0] = block;
	top[1] = top[2] = RAM | block | normal;
	top[3] = (uint64_t)middle | table;
	middle[0] = (uint64_t)bottom | table;
	SET(mair_el1, 0xff00);
	SET(tcr_el1, 25 | 1u << 23);
	SET(ttbr0_el1, top);
	SET(sctlr_el1, 0x30d00801);
}

static KEEP void switch_to(const char *code, uint32_t id, uint64_t state)
{
	const uint64_t users_page = 0x4c7;

	bottom[0] = (uint64_t)code | users_page;
	bottom[1] = bottom[0] + 4096;
	__asm__ volatile("dsb sy; tlbi vmalle1; dsb sy" ::: "memory");
	SET(contextidr_el1, id);
	run_process(USER, state);
	SET(contextidr_el1, 0);
}

/* Every third round has code that has never been there. */
static KEEP void patch_code(unsigned round)
{
	const uint32_t nop = 0xd503201f, skip_one = 0x14000002, move = 0xd2800000, ret = 0xd65f03c0;

	PATCHED[0] = round % 2 ? skip_one : nop;
	PATCHED[1] = round % 3 ? nop : move | round << 5;
	PATCHED[2] = ret;
	__asm__ volatile("dsb sy; ic iallu; isb" ::: "memory");
	((void (*)(void))PATCHED)();
}

static KEEP void other_cpu(void)
{
	start_timer();
	for (unsigned round = 0; round < ROUNDS; round++)
		sink += fibonacci(round % 10);
	SET(cntv_ctl_el0, 0);
	other_is_done = 1;
	call_firmware(PSCI_CPU_OFF, 0, 0);
}

static KEEP void the_end(void)
{
	const uint64_t aarch32_user = 0x10;

	SET(cntv_ctl_el0, 0);
	if (ENDING == RUNS_AARCH32)
		switch_to(aarch32_process, 32, aarch32_user);
	for (const char *text = "done\n"; *text; text++)
		UART_DATA = (uint32_t)*text;
	while (ENDING == SLEEPS)
		__asm__ volatile("wfi");
	while (ENDING == SPINS)
		sink++;
	call_firmware(ENDING == RESETS && !BOOTS++ ? PSCI_SYSTEM_RESET : PSCI_SYSTEM_OFF, 0, 0);
}

static KEEP void first_cpu(void)
{
	other_is_done = 0;

	int is_alone = call_firmware(PSCI_CPU_ON, 1, (uint64_t)start_other) != 0;

	start_timer();
	sink += fibonacci(10);
	turn_mmu_on();
	for (unsigned round = 0; round < ROUNDS; round++) {
		uint32_t (*volatile mirrored)(uint32_t) =
			(uint32_t(*)(uint32_t))((uint64_t)fibonacci + round % 2 * GIB);

		sink += mirrored(7);
		poll_device();
		patch_code(round);
		raise_faults();
		switch_to(first_process, 101, 0);
		switch_to(second_process, 102, 0);
	}
	do
		__asm__ volatile("wfi");
	while (!is_alone && !other_is_done);
	the_end();
}
