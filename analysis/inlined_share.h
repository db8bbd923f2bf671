/*
 * Finds out how much of a function's work was done by code that is inlined in it, for a profile
 * that was not asked to show inlined functions. It must cost that profile next to nothing, so it
 * leaves out images with too much debug information.
 */
#pragma once

#include "decoders/events.h"
#include "symbols/symbolizer.h"

struct hwt_counted_run {
	const struct hwt_function *function;
	uint64_t times, offset;
	uint16_t size, insns;
	enum hwt_mode mode;
};

/* How often each run of instructions ran, in the images that are kept. A zeroed one is empty. */
struct hwt_run_counts {
	HWT_VEC(struct hwt_counted_run) runs; /* in no order, and with repeats */
	size_t distinct;		      /* how many were left when those were last added up */
	struct hwt_map images;
};

/* These return false if memory ran out. The run must lie within the function. */
bool hwt_run_counts_add(struct hwt_run_counts *counts, const struct hwt_function *function,
			const struct hwt_run *run, uint64_t times);
bool hwt_run_counts_merge(struct hwt_run_counts *counts, const struct hwt_run_counts *more);
void hwt_run_counts_fini(struct hwt_run_counts *counts);

/* 0 if finding out would take long beside the decoding of `total` instructions. */
uint64_t hwt_inlined_instructions(const struct hwt_run_counts *counts,
				  const struct hwt_function *function, uint64_t total);
