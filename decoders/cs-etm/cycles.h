/*
 * Finds ETM's cycle counts, for both engines. A count follows the P0 element that it belongs to,
 * but the walker must have it before that element, so this reads ahead of the engine.
 *
 * Only what is in one sync period decides a count's fate, so that segments make no difference.
 */
#pragma once

#include "decoders/cs-etm/packet.h"

struct hwt_etm_cycles {
	/*
	 * The next count, and the packet whose last element it belongs to; at the end, no packet.
	 */
	const uint8_t *at;
	uint64_t count; /* HWT_ETM_UNKNOWN_CYCLES also if it includes time with tracing off */

	struct hwt_etm_reader reader;
	struct hwt_cursor later_periods;
	const uint8_t *element; /* the newest packet with a P0 element; NULL if a count has none */
	bool has_anchor, was_off;
	bool starts_trace; /* no count has come since the unit was enabled */
};

/* `packets` starts at an A-Sync, which may be the first since the unit was enabled. */
void hwt_etm_cycles_start(struct hwt_etm_cycles *cycles, const struct hwt_etm_cpu *cpu,
			  struct hwt_cursor packets, bool starts_trace);

void hwt_etm_cycles_next(struct hwt_etm_cycles *cycles);
