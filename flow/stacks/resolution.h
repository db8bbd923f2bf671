/* Measures how finely the trace's clock divides time, from its steps while code was running. */
#pragma once

#include "input/recording.h"

struct hwt_resolution {
	bool has_times;	     /* otherwise each instruction counts as one unit of time */
	bool knows_switches; /* otherwise time off the CPU cannot be told from untraced time */
	struct {
		uint64_t steps, span;
	} by_size[64]; /* by the highest bit of the step */
};

/* One with no steps yet. */
struct hwt_resolution hwt_resolution_of(const struct hwt_recording *recording);

/*
 * Times say which thread resumed a coroutine, and where in its flow a thread went out of sight. So
 * they do not matter to the stacks of a single thread that is always traced.
 */
bool hwt_stacks_depend_on_times(const struct hwt_recording *recording);

/* `span` must not be 0. */
static inline void hwt_resolution_add_step(struct hwt_resolution *resolution, uint64_t span)
{
	resolution->by_size[63 - __builtin_clzll(span)].steps++;
	resolution->by_size[63 - __builtin_clzll(span)].span += span;
}

void hwt_resolution_merge(struct hwt_resolution *sum, const struct hwt_resolution *more);

/* The usual step, near the median; 0 if the clock never moved. */
uint64_t hwt_resolution_step(const struct hwt_resolution *resolution);
