/*
 * The time at any point of a sync period, for both engines. The clock reads the packets itself, and
 * only as far as it is asked, so decoding that needs no times does not pay for them.
 *
 * A virtual machine's TSC has an offset and a scale of its own, so its TSC and TMA packets are
 * ignored. MTC and CYC count on as in the host, and carry the host's time through the guest.
 */
#pragma once

#include "decoders/intel-pt/packet.h"
#include "metadata/pt.h"

/* The time that TSC, TMA and MTC packets give. */
struct hwt_pt_exact_time {
	uint64_t ticks;	     /* 0 until a TSC packet */
	uint64_t base_ticks; /* the TSC when the crystal counter was `base_crystal` */
	uint64_t base_crystal, crystal;
	enum {
		HWT_PT_AWAITING_TMA,
		HWT_PT_AWAITING_MTC,
		HWT_PT_COUNTING
	} phase;
	bool in_guest;
};

struct hwt_pt_clock {
	const struct hwt_pt_metadata *pt; /* borrowed */
	uint64_t reference;	   /* a nearby TSC value, for the byte that packets leave out */
	struct hwt_cursor packets; /* those that it has yet to read */

	/*
	 * The caller sets this to know how long a time holds: `packets` is then at the next that
	 * matters to the clock. That may be far off, so it is not worth finding otherwise.
	 */
	bool looks_ahead;
	struct hwt_pt_parser parser;
	struct hwt_pt_exact_time exact;

	/* Between exact times, it is estimated from CYC packets. */
	uint64_t cycles;	/* since the last exact time, or change of the core's frequency */
	uint64_t earlier_ticks; /* from that exact time to that change */
	unsigned core_ratio;
	uint64_t ceiling; /* the next exact time; 0 until looked up */

	/* With inexact ratios, time worked out from MTC could step back at the next TSC. */
	uint64_t latest_exact, limit;
};

/* `packets` starts at a PSB, and should reach past the TSC of the next. */
void hwt_pt_clock_start(struct hwt_pt_clock *clock, const struct hwt_pt_metadata *pt,
			uint64_t reference, struct hwt_cursor packets);

/* The next period starts at `psb`, inside a guest, so the time goes on from that before it. */
void hwt_pt_clock_continue_in_guest(struct hwt_pt_clock *clock, const uint8_t *psb);

/*
 * The trace starts inside a guest, with no earlier time of the host's. So the clock stands at that
 * of the TSC packet at the cursor, which is the host's first. The cursor may be empty.
 */
void hwt_pt_clock_start_in_guest(struct hwt_pt_clock *clock, struct hwt_cursor packet);

/* No time will be later than the TSC packet at the cursor, which is of the host's next PSB. */
void hwt_pt_clock_limit(struct hwt_pt_clock *clock, struct hwt_cursor packet);

/* The first packet from which on the time is at least `ticks`, or else `end`. */
const uint8_t *hwt_pt_clock_find(struct hwt_pt_clock clock, uint64_t ticks, const uint8_t *end);

/* Whether hwt_pt_clock_at() has packets to read, and so might give a new answer. */
static inline bool hwt_pt_clock_is_behind(const struct hwt_pt_clock *clock, const uint8_t *at)
{
	return clock->packets.at <= at;
}

/* The last TSC value at or before the packet at `at`, which must not move back. 0 if unknown. */
uint64_t hwt_pt_clock_at(struct hwt_pt_clock *clock, const uint8_t *at);
