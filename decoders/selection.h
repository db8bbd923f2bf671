/*
 * The selection: which threads, CPUs and times a question is about. The walker applies it to all
 * flow, so no later layer has to.
 */
#pragma once

#include "base/idset.h"
#include "decoders/events.h"

/* A zeroed one selects everything. */
struct hwt_selection {
	struct hwt_idset cpus, pids, tids;
	bool by_time, by_thread;
	uint64_t from, until; /* nanoseconds, inclusive */
	uint64_t thread_key;  /* as hwt_thread_key() gives it */
};

/* Whether the origin's thread is selected, at whatever time and on whatever CPU. */
bool hwt_selection_admits_thread(const struct hwt_selection *wanted,
				 const struct hwt_origin *origin);

bool hwt_selection_admits(const struct hwt_selection *wanted, const struct hwt_origin *origin);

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
