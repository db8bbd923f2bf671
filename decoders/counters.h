/* Inside the walker: turns what ran into the counts, ranges and runs that its sink wants. */
#pragma once

#include "decoders/walker.h"

static inline bool hwt_walker_is_heard(const struct hwt_walker *walker)
{
	return walker->selected && !walker->muted;
}

struct hwt_location hwt_walker_location(struct hwt_walker *walker, uint64_t address);

void hwt_walker_count_branch(struct hwt_walker *walker, const struct hwt_branch *branch,
			     uint64_t times);

void hwt_walker_flush_batch(struct hwt_walker *walker);

/* Gives the sink what waits for it: the run, or else the batch. */
void hwt_walker_flush_run(struct hwt_walker *walker);

/* Gives the strides' hits to the blocks on their paths. */
void hwt_walker_flush_paths(struct hwt_walker *walker);

/* Closes the account of the current thread and segment. */
void hwt_walker_settle(struct hwt_walker *walker);

/* Also hands all counters to the sink, or if they are not selected, drops them. */
void hwt_walker_flush(struct hwt_walker *walker);

/* At the end of a segment: the open range goes on in the next. */
void hwt_walker_pass_range_on(struct hwt_walker *walker);
