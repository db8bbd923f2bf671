/*
 * The messages and ring words that the qemu-system plugin sends through the channel (see
 * ../channel.h). Each CPU has the ring of its number, and appends two words for each block that it
 * enters: the number of QEMU's translation, and the address. QEMU runs one translation at every
 * address where its memory is mapped.
 */
#pragma once

#include "decoders/insn.h"
#include "record/emulate/channel.h"

/* QEMU is told to log to this, followed by the path of the user's own log, if there is one. */
#define HWT_SYSTEM_LOG_PREFIX "/dev/null/hwtrace:"

/* In the first word: the previous block got to its last instruction. See hwt_system_may_loop(). */
#define HWT_SYSTEM_REACHED_LAST HWT_BIT(32)

/* QEMU's smallest page for Arm. An address and its translation agree in this many low bits. */
#define HWT_SYSTEM_PAGE_BITS 10

enum hwt_system_event {
	HWT_SYSTEM_START,	/* `value` CPUs, of the hwt_arm_profile in `address` */
	HWT_SYSTEM_REFUSAL,	/* the reason follows */
	HWT_SYSTEM_TRANSLATION, /* `value` numbers the hwt_system_translation that follows */
	HWT_SYSTEM_LINUX,	/* an Image of `value` bytes is in QEMU's memory at `address` */

	/* The rest are about one CPU. From HWT_SYSTEM_RUNNING on, an hwt_system_state follows. */
	HWT_SYSTEM_PROGRESS,
	HWT_SYSTEM_UNTRACEABLE, /* it runs, but is of another kind than CPU 0 */
	HWT_SYSTEM_BLOCK_DONE,	/* the block ends in WFI or a semihosting call, and has got there */
	HWT_SYSTEM_CONTEXT_ID,	/* `value` was written to CONTEXTIDR_EL1 */
	HWT_SYSTEM_AARCH32,	/* an exception return leads there */
	HWT_SYSTEM_RUNNING,	/* for the first time since a reset */
	HWT_SYSTEM_STOPPED,	/* between two blocks: for an interrupt, or because QEMU exits */
	HWT_SYSTEM_TRAPPED,	/* by an instruction of the block */
	HWT_SYSTEM_ENTRY,  /* to the handler at `address`, for the ETM exception type `value` */
	HWT_SYSTEM_RETURN, /* from an exception; on M-profile, `value` is EXC_RETURN */
	HWT_SYSTEM_RESET,  /* if `value` is not 0, the state is already that after the reset */
};

struct hwt_system_state {
	uint64_t pc;
	uint32_t sp;	   /* only on M-profile */
	uint8_t level;	   /* only on A-profile */
	bool reached_last; /* as in a ring word */
};

struct hwt_system_translation {
	uint64_t host;	 /* where QEMU has the code; 0 if it is not in RAM or ROM */
	uint64_t origin; /* the address at which it first ran */
	struct hwt_insn last;
	uint16_t size;
	uint8_t code[];
};

/*
 * QEMU may leave a block at an access to a device, and go on in a new one from there. That looks
 * like a branch back into the block, so one that could take such a branch says when it gets to it.
 */
static inline bool hwt_system_may_loop(const struct hwt_system_translation *block)
{
	struct hwt_cursor code = hwt_cursor_over(block->code, block->size);
	int32_t displacement = block->last.displacement;

	/* A64's instructions that copy or set memory can be interrupted, and then start over. */
	if ((hwt_cursor_u32(&code) & 0x3b200c00) == 0x19000400 &&
	    block->last.exit < HWT_EXIT_WAYPOINT)
		return true;
	return hwt_exit_is_direct(block->last.exit)
		       ? displacement < 0 && -displacement <= block->size
		       : block->last.exit == HWT_EXIT_INDIRECT_JUMP;
}
