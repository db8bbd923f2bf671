/*
 * Numbers threads from 0, in the order in which they are added. A thread is a pair of process ID
 * and thread ID. Each CPU's idle task counts as its own thread, and so does each stream's trace
 * whose thread is not known.
 */
#pragma once

#include "base/map.h"
#include "flow/event.h"

struct hwt_thread {
	size_t number;
	struct hwt_origin origin; /* where it was first seen, unless the table's owner updates it */
};

/* A zeroed one is empty. */
struct hwt_threads {
	HWT_VEC(struct hwt_thread *) list; /* by number */
	struct hwt_map by_id;
	struct hwt_arena arena;
};

void hwt_threads_fini(struct hwt_threads *threads);

/* Adds the origin's thread if it is new. NULL if memory ran out. */
struct hwt_thread *hwt_threads_obtain(struct hwt_threads *threads, const struct hwt_origin *origin);

/* The number of the origin's thread, or HWT_NO_THREAD. */
size_t hwt_threads_find(const struct hwt_threads *threads, const struct hwt_origin *origin);

/* The number of the thread that a side-band event with this origin is about, or HWT_NO_THREAD. */
static inline size_t hwt_threads_find_sideband(const struct hwt_threads *threads,
					       const struct hwt_origin *origin)
{
	return origin->task.tid == HWT_NONE ? HWT_NO_THREAD : hwt_threads_find(threads, origin);
}
