/*
 * The trace's cycle counts, summed by instruction. A count says how many cycles passed since the
 * one before, and nothing of how they were spread over the code between. So all go to the
 * instruction that it came with, which is mostly a branch.
 */
#pragma once

#include "flow/aggregator.h"

/* A zeroed one is empty. */
struct hwt_cycles {
	struct hwt_map places; /* struct hwt_cycle_count, by image and offset */
	struct hwt_arena arena;
	uint64_t total, counts;
};

struct hwt_aggregator hwt_cycles_aggregator(struct hwt_cycles *cycles);

/* NULL if no count came with that instruction. */
const struct hwt_cycle_count *hwt_cycles_at(const struct hwt_cycles *cycles,
					    const struct hwt_location *location);

void hwt_cycles_fini(struct hwt_cycles *cycles);

/* Instructions per cycle, in hundredths and rounded down, as perf prints it. `cycles` is not 0. */
static inline uint64_t hwt_ipc_hundredths(uint64_t instructions, uint64_t cycles)
{
	return (uint64_t)((unsigned __int128)instructions * 100 / cycles);
}
