/*
 * How decoding divides its memory, so that a command stays under 256 MiB whatever the number of
 * workers and streams, and however far apart the trace's sync points are. No command uses all
 * these parts in full: one that only counts has no output.
 */
#pragma once

#include "base/compiler.h"

/* For all workers' caches together: block graphs, and path caches or formatted text. */
#define HWT_BUDGET_CACHES HWT_MIB(128)
#define HWT_BUDGET_GRAPH HWT_MIB(32) /* for one worker's */

/* Workers are retired when their caches together pass this. The difference is for overshoot. */
#define HWT_BUDGET_WORKERS HWT_MIB(88)

/* With more, each worker's caches would be too small for a large program. */
#define HWT_MOST_WORKERS 16

/* For the trace that workers have loaded. Longer segments mean fewer workers. */
#define HWT_BUDGET_TRACE HWT_MIB(48)
#define HWT_LARGEST_SEGMENT_SIZE HWT_MIB(4)

/* For output that waits its turn, or is kept for stepping back. */
#define HWT_BUDGET_OUTPUT HWT_MIB(24)

/* For the chunks of output that are being written or read. */
#define HWT_BUDGET_CHUNKS HWT_MIB(24)

/* The size at which a chunk is full, if so many are in use at once. */
static inline size_t hwt_chunk_limit(size_t chunks)
{
	return hwt_min(hwt_max(HWT_BUDGET_CHUNKS / chunks, HWT_KIB(4)), HWT_MIB(1));
}
