/* How long the calls of one function took. */
#pragma once

#include "flow/stacks/calls.h"

struct hwt_slow_call {
	uint64_t start;
	struct hwt_cost cost;
	struct hwt_task task;
};

/* Zero it, and set the first two members. Only calls seen from entry to exit are measured. */
struct hwt_latency {
	const char *name; /* borrowed; mangled or not */
	size_t most_slowest;

	struct hwt_calls calls;
	uint64_t whole, cut, shortest;
	struct hwt_cost total;
	uint64_t buckets[65];		       /* by the number of bits in the time */
	HWT_VEC(struct hwt_slow_call) slowest; /* slowest first */
	uint64_t bar;			       /* a call must take this long to join them */
	HWT_VEC(uint8_t) matches;	       /* by function */
};

/* Fails if no function of that name ran. */
enum hwt_status hwt_latency_measure(struct hwt_latency *latency, struct hwt_flow *flow,
				    struct hwt_error *err);
void hwt_latency_fini(struct hwt_latency *latency);

/* The least time in a bucket. */
static inline uint64_t hwt_bucket_start(size_t bucket)
{
	return !bucket ? 0 : bucket > 64 ? UINT64_MAX : HWT_BIT(bucket - 1);
}
