/*
 * Turns a segment's bytes into the packets that say what really ran, in order.
 *
 * A speculating trace unit sends P0 elements (atoms, exceptions and a few more) before it knows
 * that they will run. It later commits the oldest, cancels the newest, or says that an atom was
 * mispredicted. So its packets wait in a queue, and come out once nothing can change them, just as
 * a unit that does not speculate would have sent them.
 *
 * Packets about time are left to the clock. Unreadable trace comes out as one packet of an error
 * kind, whose `value` is the number of bytes lost.
 */
#pragma once

#include "decoders/cs-etm/packet.h"

struct hwt_etm_resolver {
	struct hwt_etm_reader reader;
	struct hwt_cursor later_periods;
	struct hwt_etm_packet packet; /* the last one given out, if there is no queue */

	/*
	 * The queue is owned, and NULL unless the unit speculates. Its packets from `next` up to
	 * `resolved` are ready to be given out, and those from there up to `end` may still change.
	 */
	struct hwt_etm_packet *queue, *next, *resolved, *end;
	uint64_t depth;	  /* how many of the newest P0 elements are not committed */
	bool knows_depth; /* a Trace Info has come since the start, or the last loss */
};

/* `bytes` start at an A-Sync. False if memory ran out. */
bool hwt_etm_resolver_init(struct hwt_etm_resolver *resolver, const struct hwt_etm_cpu *cpu,
			   struct hwt_cursor bytes);
void hwt_etm_resolver_fini(struct hwt_etm_resolver *resolver);

/* Valid until the next call. NULL at the end. */
const struct hwt_etm_packet *hwt_etm_resolver_next(struct hwt_etm_resolver *resolver);
