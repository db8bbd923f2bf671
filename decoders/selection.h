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
	uint64_t thread_key; /* only that thread's instructions in it are selected */
};

/* Some instructions: all of one thread's between two, or the parts of a call that was suspended. */
struct hwt_instruction_range {
	uint64_t first, last; /* as a range of time gave them, numbered as in flow/index.h */

	/* flow/instruction_range.h fills these in. */
	bool is_unbroken; /* its thread did nothing else between its first time and its last */
	HWT_VEC(uint64_t) thread_keys;
	HWT_VEC(struct hwt_segment_range) segments; /* in the order of the plan, and of execution */
};

void hwt_instruction_range_fini(struct hwt_instruction_range *range);

/* A zeroed one selects everything. */
struct hwt_selection {
	struct hwt_idset cpus, pids, tids;
	bool by_time, by_thread;
	uint64_t from, until; /* nanoseconds, inclusive */
	uint64_t thread_key;  /* as hwt_thread_key() gives it */

	/*
	 * With `by_time`: these say where exactly the range starts at `from`, and ends at `until`.
	 */
	bool by_instructions;
	struct hwt_instruction_range instructions;
};

/*
 * Whether the origin's thread is selected, at whatever time and on whatever CPU. A range of
 * instructions rules none out, since its callers may be a coroutine's that another thread started.
 */
bool hwt_selection_admits_thread(const struct hwt_selection *wanted,
				 const struct hwt_origin *origin);

/* This knows only the origin's time, so it admits all at the ends of a range of instructions. */
bool hwt_selection_admits(const struct hwt_selection *wanted, const struct hwt_origin *origin);

/* The same for flow. `inside` is the part of the range that the flow lies in, or NULL. */
bool hwt_selection_admits_flow(const struct hwt_selection *wanted, const struct hwt_origin *origin,
			       const struct hwt_segment_range *inside);

/* A segment's first part of the range of instructions, and its next. NULL if there is none. */
const struct hwt_segment_range *hwt_selection_range_in(const struct hwt_selection *wanted,
						       size_t segment);
const struct hwt_segment_range *hwt_selection_range_after(const struct hwt_selection *wanted,
							  const struct hwt_segment_range *range);

/* Equal for equal selections. It leaves out the segments, which depend on the plan. */
uint64_t hwt_selection_hash(const struct hwt_selection *selection);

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

/* All that any thread did at the same times. It borrows from `selection`. */
static inline struct hwt_selection hwt_selection_of_times(const struct hwt_selection *selection)
{
	struct hwt_selection times = *selection;

	times.cpus = times.pids = times.tids = (struct hwt_idset){ 0 };
	times.by_thread = false;
	return times;
}
