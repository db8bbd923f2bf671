/*
 * The selection: which threads, CPUs and times a question is about. The walker applies it to all
 * flow, so no later layer has to.
 */
#pragma once

#include "base/idset.h"
#include "decoders/events.h"

#define HWT_NO_BOUNDARY UINT64_MAX

/*
 * A part of one segment, by the number of instructions of all threads before it and up to its end.
 * It includes the branch before its first instruction, and the branch after its last.
 */
struct hwt_segment_range {
	size_t segment;
	uint64_t start, end; /* `end` may be HWT_NO_BOUNDARY */
};

/* Some of one thread's instructions, numbered as in flow/index.h. */
struct hwt_instruction_range {
	uint64_t first, last;

	/* flow/instruction_range.h fills these in, and the flow owns them. */
	uint64_t thread_key;
	HWT_VEC(struct hwt_segment_range) segments; /* in the order of the plan */
};

/* A zeroed one selects everything. */
struct hwt_selection {
	struct hwt_idset cpus, pids, tids;
	bool by_time, by_thread;
	uint64_t from, until; /* nanoseconds, inclusive */
	uint64_t thread_key;  /* as hwt_thread_key() gives it */

	/* With `by_time`: these say where exactly the range starts at `from`, and ends at `until`.
	 */
	bool by_instructions;
	struct hwt_instruction_range instructions;
};

/* Whether the origin's thread is selected, at whatever time and on whatever CPU. */
bool hwt_selection_admits_thread(const struct hwt_selection *wanted,
				 const struct hwt_origin *origin);

/* This knows only the origin's time, so it admits all at the ends of a range of instructions. */
bool hwt_selection_admits(const struct hwt_selection *wanted, const struct hwt_origin *origin);

/* The same for flow. `is_in_range` says whether that lies in its segment's part of the range. */
bool hwt_selection_admits_flow(const struct hwt_selection *wanted, const struct hwt_origin *origin,
			       bool is_in_range);

/* A segment's part of the range of instructions, or NULL. */
const struct hwt_segment_range *hwt_selection_range_in(const struct hwt_selection *wanted,
						       size_t segment);

/* Whether it may hold only a part of what a thread did. */
static inline bool hwt_selection_cuts_threads(const struct hwt_selection *selection)
{
	return selection->by_time || selection->cpus.ranges.count;
}

/* All that the same threads did. It borrows from `selection`. */
static inline struct hwt_selection hwt_selection_of_threads(const struct hwt_selection *selection)
{
	return (struct hwt_selection){ .pids = selection->pids,
				       .tids = selection->tids,
				       .by_thread = selection->by_thread,
				       .thread_key = selection->thread_key };
}
