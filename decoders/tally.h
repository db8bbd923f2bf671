/* Inside the walker: turns what ran into the counts, ranges and runs that its sink wants. */
#pragma once

#include "decoders/walker.h"

static inline bool hwt_walker_is_heard(const struct hwt_walker *walker)
{
	return walker->selected && !walker->muted;
}

struct hwt_place hwt_walker_place(struct hwt_walker *walker, uint64_t address);

void hwt_walker_count_branch(struct hwt_walker *walker, const struct hwt_branch *branch,
			     uint64_t times);

void hwt_walker_flush_run(struct hwt_walker *walker);

void hwt_walker_flush_stride(struct hwt_walker *walker, struct hwt_stride *stride);

/* Hands all counters to the sink. Due whenever they would go to a different account. */
void hwt_walker_flush(struct hwt_walker *walker);

/* At the end of a segment: the open range goes on in the next. */
void hwt_walker_pass_range_on(struct hwt_walker *walker);
