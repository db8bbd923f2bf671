/* What the recorder needs to know of one block that QEMU has translated. */
#pragma once

#include "decoders/insn.h"

/* QEMU's own limit. */
#define HWT_EMU_MOST_INSNS 512

struct hwt_emu_block {
	uint64_t start;
	uint16_t size, insns;
	struct hwt_insn last;
	uint16_t middle; /* the offset of some instruction, not the first if there are several */

	bool has_trigger; /* set by the recorder: it holds the first instruction of --trigger */
	bool last_can_fault;

	/*
	 * If the last instruction is not a branch and a signal handler runs next: whether it counts
	 * as unfinished, after a fault and after any other signal.
	 */
	bool last_stops_on_fault, last_stops_on_signal;

	/*
	 * Fault points: the offsets of the instructions, other than the last, that can fault.
	 * The plugin counts those that complete, so after a fault the count picks out the one
	 * that did not.
	 */
	uint16_t fault_point_count;
	uint16_t fault_points[];
};

union hwt_emu_largest_block {
	struct hwt_emu_block block;
	uint8_t room[sizeof(struct hwt_emu_block) + HWT_EMU_MOST_INSNS * sizeof(uint16_t)];
};

static inline size_t hwt_emu_block_bytes(unsigned fault_point_count)
{
	return sizeof(struct hwt_emu_block) + fault_point_count * sizeof(uint16_t);
}

static inline uint64_t hwt_emu_block_end(const struct hwt_emu_block *block)
{
	return block->start + block->size;
}

static inline uint64_t hwt_emu_block_last(const struct hwt_emu_block *block)
{
	return hwt_emu_block_end(block) - block->last.size;
}

static inline uint64_t hwt_emu_block_target(const struct hwt_emu_block *block)
{
	return hwt_emu_block_end(block) + (uint64_t)block->last.displacement;
}

static inline bool hwt_emu_block_enters_kernel(const struct hwt_emu_block *block)
{
	return (block->last.flags & HWT_BRANCH_CALL) &&
	       (block->last.flags & (HWT_BRANCH_SYSCALL | HWT_BRANCH_INTERRUPT));
}

/*
 * Describes the `count` instructions that QEMU lists from `start`. `block` must have room for as
 * many fault points. It may come out shorter: QEMU also lists an instruction that it gave up on.
 * Not thread-safe: QEMU translates a program on one thread at a time.
 */
void hwt_emu_describe_block(struct hwt_emu_block *block, uint64_t start,
			    const struct hwt_cursor *insns, size_t count, enum hwt_mode mode);
