/*
 * The time at any point of a segment, for both engines. An ETM timestamp follows the code that it
 * dates, so the clock reads ahead of the engine, and only when it is asked.
 *
 * Cycle counts share out the time between two timestamps, if those are in one sync period, so that
 * cuts make no difference, and if tracing was on all the while.
 */
#pragma once

#include "decoders/cs-etm/packet.h"

struct hwt_etm_clock {
	struct hwt_etm_reader reader; /* just past the timestamp in `ticks` */
	struct hwt_cursor later_periods;
	uint64_t ticks;
	uint64_t ticks_cycles; /* from the last cycle count to that timestamp, or unknown */
	const uint8_t *valid_until;

	/* The way to that timestamp, in cycles from the last count before the previous one. */
	struct {
		struct hwt_etm_reader reader;
		uint64_t first_ticks, first, now, last; /* `last` is 0 if there is no such way */
	} way;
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

/* The first time told after `at`, or else the last; 0 if there is none. `at` must not move back. */
uint64_t hwt_etm_clock_at(struct hwt_etm_clock *clock, const uint8_t *at);
