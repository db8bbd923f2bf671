/*
 * The time at any point of a segment, for both engines. An ETM timestamp follows the code that it
 * dates, so the clock reads ahead of the engine, and only when it is asked.
 */
#pragma once

#include "decoders/cs-etm/packet.h"

struct hwt_etm_clock {
	struct hwt_etm_reader reader; /* just past the timestamp in `ticks` */
	struct hwt_cursor later_periods;
	uint64_t ticks;
};

/* `packets` starts at an A-Sync. */
void hwt_etm_clock_start(struct hwt_etm_clock *clock, const struct hwt_etm_cpu *cpu,
			 struct hwt_cursor packets);

/* Nothing before the Trace Info packet at `at` will be asked for, so it need not be read. */
void hwt_etm_clock_skip_to(struct hwt_etm_clock *clock, const uint8_t *at);

/* Whether hwt_etm_clock_at() has packets to read, and so might give a new answer. */
static inline bool hwt_etm_clock_is_behind(const struct hwt_etm_clock *clock, const uint8_t *at)
{
	return clock->reader.packets.at <= at;
}

/* The first timestamp after `at`, or else the last; 0 if there is none. `at` must not move back. */
uint64_t hwt_etm_clock_at(struct hwt_etm_clock *clock, const uint8_t *at);
