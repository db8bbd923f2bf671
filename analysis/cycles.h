/*
 * The trace's cycle counts, summed by instruction. A count says how many cycles passed since the
 * one before, and nothing of how they were spread over the code between. So all go to the
 * instruction that it came with, which is mostly a branch.
 */
#pragma once

#include "flow/aggregator.h"

/* A zeroed one is empty. */
struct hwt_cycles {
	struct hwt_map places;	  /* their sums by image and offset */
	struct hwt_map functions; /* their sums by function ID, once those are made */
	struct hwt_arena arena;
	struct hwt_cycle_sum total;
};

struct hwt_aggregator hwt_cycles_aggregator(struct hwt_cycles *cycles);

/* The counts that came with that instruction. */
struct hwt_cycle_sum hwt_cycles_at(const struct hwt_cycles *cycles,
				   const struct hwt_location *location);

/* After the pass. With `has_inline`, an inlined function's cycles are its own. */
enum hwt_status hwt_cycles_sum_functions(struct hwt_cycles *cycles, bool has_inline,
					 struct hwt_error *err);

uint64_t hwt_cycles_of(const struct hwt_cycles *cycles, const struct hwt_function *function);

void hwt_cycles_fini(struct hwt_cycles *cycles);
