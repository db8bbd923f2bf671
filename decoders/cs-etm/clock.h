/*
 * The time at any point of a segment, for both engines. An ETM timestamp comes after the code that
 * ran before it, so the clock reads ahead of the engine, and only when it is asked.
 *
 * Between two timestamps, the time is interpolated from cycle counts. That needs tracing to have
 * been on all the while, and both to be in one sync period, so that segments make no difference.
 */
#pragma once

#include "decoders/cs-etm/packet.h"

struct hwt_etm_clock {
	struct hwt_etm_reader reader; /* just past the timestamp in `ticks` */
	struct hwt_cursor later_periods;
	uint64_t ticks;
	uint64_t ticks_cycles; /* from the last cycle count to that timestamp, or unknown */
	const uint8_t *valid_until;

	/* The interval up to that timestamp, in cycles since the last count before it began. */
	struct {
		struct hwt_etm_reader reader;
		uint64_t first_ticks, first, now, last; /* `last` is 0 if cycles are not known */
	} interval;
};

/* `packets` starts at an A-Sync. */
void hwt_etm_clock_start(struct hwt_etm_clock *clock, const struct hwt_etm_cpu *cpu,
			 struct hwt_cursor packets);

/* Nothing before the Trace Info packet at `at` will be asked for, so it need not be read. */
void hwt_etm_clock_skip_to(struct hwt_etm_clock *clock, const uint8_t *at);

/* Whether hwt_etm_clock_at() has packets to read, and so might give a new answer. */
static inline bool hwt_etm_clock_is_behind(const struct hwt_etm_clock *clock, const uint8_t *at)
{
	return clock->valid_until <= at;
}

/* The first timestamp after `at`, or else the last; 0 if there is none. `at` must not move back. */
uint64_t hwt_etm_clock_at(struct hwt_etm_clock *clock, const uint8_t *at);
