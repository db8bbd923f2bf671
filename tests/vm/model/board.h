/*
 * The registers of the modelled hardware. They are guest RAM that the kernel is told to leave
 * alone, so both the plugin and the guest's modules can reach them. The plugin sees each access
 * by a module just after it has happened, and then makes the memory read as the device would.
 *
 *   ETM 0 -> ETF 0 -+
 *   ETM 1, ETM 2 ---+-> funnel -> ETF 1 -> ETR         ETE n -> TRBE n, or else the funnel
 */
#pragma once

#include <linux/types.h>

/* tests/vm/vm and board.dtsi have these numbers too. */
#define BOARD_ADDRESS_ARM 0x7f000000
#define BOARD_ADDRESS_X86 0x20000000
#define BOARD_CPUS 3

/* The CoreSight components, each a page of 32-bit registers. CPU n's trace unit is number n. */
enum board_component {
	BOARD_FUNNEL = BOARD_CPUS,
	BOARD_ETF0,
	BOARD_ETF1,
	BOARD_ETR,
	BOARD_COMPONENTS,
};

/* A CPU's system registers. Those of TRBE are numbered by their op2 field. */
enum board_system_register {
	BOARD_TRBLIMITR = 0,
	BOARD_TRBPTR = 1,
	BOARD_TRBBASER = 2,
	BOARD_TRBSR = 3,
	BOARD_TRBIDR = 7,
	BOARD_TRFCR,
	BOARD_ID_AA64DFR0,
	BOARD_IGNORED,
};

/* On x86 the same array holds the MSRs of Intel PT, from the first. */
#define BOARD_FIRST_MSR 0x560
#define BOARD_MSRS 0x28

struct board_cpu {
	__u64 registers[BOARD_MSRS];
	__u64 tid;	 /* of the thread that the scheduler chose last */
	__u64 interrupt; /* the plugin cannot raise one, so the guest polls this */
};

/* How this job's hardware differs from the usual. Each is a mask of CPUs. */
struct board_settings {
	__u32 ete, no_trbe, no_counters, one_range;
};

enum board_state {
	BOARD_OFF,
	BOARD_RESET_WANTED = 0x68777472, /* unlike whatever firmware left in that memory */
	BOARD_READY,
};

#define BOARD_MOST_HANDLERS 256

struct board {
	__u32 components[BOARD_COMPONENTS][1024];
	struct board_cpu cpus[BOARD_CPUS];

	/*
	 * QEMU shows a plugin no registers, so the guest fills these in before it asks for a reset.
	 */
	__u64 page_table; /* the physical address of the kernel's top level */
	__u64 kernel_start, kernel_end;
	__u64 handlers[BOARD_MOST_HANDLERS]; /* by vector number; on Arm, by table index */
	__u64 clock_hz;			     /* of Arm's counter */
	struct board_settings settings;
	__u32 wants_answers;
	__u32 state;

	__u64 clock; /* the guest writes its counter here, and the plugin sets its own by that */
};
