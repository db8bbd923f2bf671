/*
 * A gap, or a range of code, may be open where a shard starts. The shard must not count that gap
 * again, and must count that range whole. So it first decodes the end of the trace before it.
 */
#pragma once

#include "flow/flow.h"

/* What is still open after some segments of a stream. A zeroed one has nothing open. */
struct hwt_open_flow {
	struct hwt_gap_state gap;
	struct hwt_range range;
};

/* Whether `next` starts at the instruction after `range`. Neither may be empty. */
static inline bool hwt_range_goes_on_in(const struct hwt_range *range, const struct hwt_range *next)
{
	return next->start.image == range->start.image &&
	       next->start.address == range->start.address + range->size;
}

/* Finds what is open before `segment`. It uses a worker, so call it before a pass starts. */
enum hwt_status hwt_decode_lead_in(struct hwt_flow *flow, const struct hwt_selection *selection,
				   size_t segment, struct hwt_open_flow *open,
				   struct hwt_error *err);
