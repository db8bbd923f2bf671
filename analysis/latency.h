/* How long each call of one function took: a histogram, and the slowest calls. */
#pragma once

#include "flow/aggregator.h"

struct hwt_slow_call {
	uint64_t start;
	uint64_t first_instruction; /* as in struct hwt_call */
	struct hwt_cost cost;
	struct hwt_task task;
};

/* Zero it, and set the first two members. */
struct hwt_latency {
	const char *name; /* borrowed; mangled or not */
	size_t most_slowest;

	bool has_times; /* otherwise instructions stand in for time */
	uint64_t whole; /* calls that were measured, from entry to exit */
	uint64_t cut;	/* calls left out, since a part of them is not in the trace or selection */
	uint64_t shortest;
	struct hwt_cost total;
	uint64_t buckets[65];		       /* by the number of bits in the time */
	HWT_VEC(struct hwt_slow_call) slowest; /* slowest first */

	struct hwt_slow_call last_kept; /* a call must sort before this one to join the slowest */
	bool has_last_kept;
};

struct hwt_aggregator hwt_latency_aggregator(struct hwt_latency *latency);
void hwt_latency_fini(struct hwt_latency *latency);

/* The least time in a bucket. */
static inline uint64_t hwt_bucket_start(size_t bucket)
{
	return !bucket ? 0 : bucket > 64 ? UINT64_MAX : HWT_BIT(bucket - 1);
}
