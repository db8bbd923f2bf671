/* Decodes one machine instruction, only as far as its size and the kind of branch that it is. */
#pragma once

#include "base/cursor.h"

/*
 * An instruction set. Counts files store these values. In the _WFX modes the trace unit gives WFI
 * and WFE an atom.
 */
enum hwt_mode {
	HWT_MODE_X86_64,
	HWT_MODE_X86_32,
	HWT_MODE_X86_16,
	HWT_MODE_A64,
	HWT_MODE_A64_WFX,
	HWT_MODE_A32,
	HWT_MODE_T32,
	HWT_MODE_T32_M, /* M-profile's, which has the same branches but is listed differently */
	HWT_MODE_A32_WFX,
	HWT_MODE_T32_WFX,
	HWT_MODE_T32_M_WFX,
	HWT_MODE_COUNT
};

static inline bool hwt_mode_is_a64(enum hwt_mode mode)
{
	return mode == HWT_MODE_A64 || mode == HWT_MODE_A64_WFX;
}

static inline bool hwt_mode_is_a32(enum hwt_mode mode)
{
	return mode == HWT_MODE_A32 || mode == HWT_MODE_A32_WFX;
}

static inline bool hwt_mode_is_t32(enum hwt_mode mode)
{
	return mode >= HWT_MODE_T32 && mode != HWT_MODE_A32_WFX;
}

static inline bool hwt_mode_has_waits(enum hwt_mode mode)
{
	return mode == HWT_MODE_A64_WFX || mode >= HWT_MODE_A32_WFX;
}

/* The _WFX twin of an Arm mode that is not one, if `has_waits`. */
static inline enum hwt_mode hwt_mode_with_waits(enum hwt_mode mode, bool has_waits)
{
	if (!has_waits)
		return mode;
	return mode == HWT_MODE_A64 ? HWT_MODE_A64_WFX : mode - HWT_MODE_A32 + HWT_MODE_A32_WFX;
}

/* T32 for A32, and the reverse. */
static inline enum hwt_mode hwt_mode_exchanged(enum hwt_mode mode)
{
	return hwt_mode_with_waits(hwt_mode_is_a32(mode) ? HWT_MODE_T32 : HWT_MODE_A32,
				   hwt_mode_has_waits(mode));
}

/* What kind of branch it is. The values are perf's sample flags. */
enum hwt_branch_flags {
	HWT_BRANCH = 1 << 0,
	HWT_BRANCH_CALL = 1 << 1,
	HWT_BRANCH_RETURN = 1 << 2,
	HWT_BRANCH_CONDITIONAL = 1 << 3,
	HWT_BRANCH_SYSCALL = 1 << 4,
	HWT_BRANCH_ASYNC = 1 << 5,
	HWT_BRANCH_INTERRUPT = 1 << 6,
	HWT_BRANCH_TX_ABORT = 1 << 7,
	HWT_BRANCH_BEGIN = 1 << 8,
	HWT_BRANCH_END = 1 << 9,
	HWT_BRANCH_IN_TX = 1 << 10,
};

#define HWT_BRANCH_HW_INTERRUPT \
	(HWT_BRANCH | HWT_BRANCH_CALL | HWT_BRANCH_ASYNC | HWT_BRANCH_INTERRUPT)

/* Where an M-profile exception return leads if another handler runs at once in its place. */
#define HWT_TAIL_CHAIN UINT64_C(0xfffffffe)

/* What the trace has to say before a decoder can pass the instruction. */
enum hwt_exit {
	HWT_EXIT_CONDITIONAL,
	HWT_EXIT_JUMP,
	HWT_EXIT_CALL,
	HWT_EXIT_RETURN,
	HWT_EXIT_INDIRECT_JUMP,
	HWT_EXIT_INDIRECT_CALL,
	HWT_EXIT_FAR,	   /* changes privilege or segment, and leaves the return stack alone */
	HWT_EXIT_EXCHANGE, /* BLX to a label: a call from A32 to T32, or the reverse */
	HWT_EXIT_WAYPOINT, /* no branch, but the trace may show it: ISB, TSTART, WFI; PTWRITE */
	HWT_EXIT_NONE,
	HWT_EXIT_MISSING, /* there is no readable instruction */
};

static inline bool hwt_exit_is_direct(enum hwt_exit exit)
{
	return exit <= HWT_EXIT_CALL;
}

static inline bool hwt_exit_is_indirect(enum hwt_exit exit)
{
	return exit >= HWT_EXIT_RETURN && exit <= HWT_EXIT_FAR;
}

struct hwt_insn {
	uint8_t size;
	uint8_t exit;		 /* enum hwt_exit */
	uint8_t flags;		 /* enum hwt_branch_flags. SVC has some, though it is no exit. */
	uint8_t marks : 7;	 /* enum hwt_block_mark, in the last instruction of a block */
	bool can_be_skipped : 1; /* whatever its exit: A32 has conditions, and T32 has IT blocks */
	int32_t displacement;	 /* of a direct branch, from the instruction's end */
};

/* Where an HWT_EXIT_EXCHANGE that ends at `end` leads. */
static inline uint64_t hwt_exchange_target(uint64_t end, const struct hwt_insn *insn)
{
	return (end & ~UINT64_C(3)) + (uint64_t)insn->displacement;
}

/* Decodes the instruction at the cursor and steps over it. False if it is invalid or cut short. */
bool hwt_insn_next(struct hwt_cursor *code, enum hwt_mode mode, struct hwt_insn *insn);

/*
 * Whether the instruction at the cursor could raise an exception in user mode, as memory access
 * can.
 */
bool hwt_insn_can_fault(struct hwt_cursor code, enum hwt_mode mode);

/* The architectures behind the two functions above. */
bool hwt_x86_next(struct hwt_cursor *code, enum hwt_mode mode, struct hwt_insn *insn);

/* `*key_size` is how many of its first bytes decide its size and kind. */
bool hwt_x86_next_with_key(struct hwt_cursor *code, enum hwt_mode mode, struct hwt_insn *insn,
			   size_t *key_size);
bool hwt_x86_can_fault(struct hwt_cursor code, enum hwt_mode mode);
bool hwt_arm_next(struct hwt_cursor *code, enum hwt_mode mode, struct hwt_insn *insn);
bool hwt_arm_can_fault(struct hwt_cursor code);

/*
 * Reads an instruction of a known size. T32's first halfword is on top, with or without a second.
 */
uint32_t hwt_arm_opcode(struct hwt_cursor *code, enum hwt_mode mode, size_t size);
