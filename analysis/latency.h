/* How long each call of one function took: a histogram, and the slowest calls. */
#pragma once

#include "analysis/median.h"
#include "flow/aggregator.h"

/* What makes one call slower than another. */
enum hwt_sort {
	HWT_SORT_DEFAULT, /* see hwt_choose_sort() */
	HWT_SORT_TIME,
	HWT_SORT_INSTRUCTIONS,
	HWT_SORT_CYCLES,
};

/*
 * Replaces the default by time, or by instructions if the recording has no times or only an
 * emulator's. Fails if the recording lacks what was asked for.
 */
enum hwt_status hwt_choose_sort(const struct hwt_recording *recording, enum hwt_sort *sort,
				struct hwt_error *err);

static inline uint64_t hwt_slowness(const struct hwt_cost *cost, enum hwt_sort sort)
{
	if (sort == HWT_SORT_CYCLES)
		return cost->cycles;
	return sort == HWT_SORT_TIME ? hwt_cost_time(cost) : cost->instructions;
}

/* Zero it, and set the first four members. */
struct hwt_latency {
	const char *name; /* borrowed; mangled or not */
	size_t most_slowest;
	enum hwt_sort sort; /* not the default */
	bool wants_median;

	bool has_times;
	uint64_t whole; /* calls that were measured, from entry to exit */
	uint64_t cut;	/* calls left out, since a part of them is not in the trace or selection */
	uint64_t shortest;
	struct hwt_cost total;
	uint64_t buckets[65];		       /* by the number of bits in the slowness */
	HWT_VEC(struct hwt_slow_call) slowest; /* slowest first */
	struct hwt_slow_call median;

	struct hwt_slow_call last_kept; /* a call must sort before this one to join the slowest */
	bool has_last_kept;
	struct hwt_median all; /* for the median */
};

struct hwt_aggregator hwt_latency_aggregator(struct hwt_latency *latency);
void hwt_latency_fini(struct hwt_latency *latency);

/* The least slowness in a bucket. */
static inline uint64_t hwt_bucket_start(size_t bucket)
{
	return !bucket ? 0 : bucket > 64 ? UINT64_MAX : HWT_BIT(bucket - 1);
}
