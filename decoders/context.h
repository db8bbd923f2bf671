/*
 * Works out the time and the thread at a point in a segment. The trace may give either, both or
 * neither, and the side-band supplies what is missing.
 */
#pragma once

#include "decoders/segment.h"

struct hwt_context {
	const struct hwt_history *history;   /* borrowed */
	const struct hwt_timebase *timebase; /* borrowed */

	/* What hwt_context_move() last found. */
	uint64_t time, stamp; /* as in struct hwt_origin */
	uint64_t order;	      /* by which streams are merged */
	bool stamp_is_exact;  /* it is the trace's own time, and not only an upper bound */
	const struct hwt_aux_range *aux_range;
	const struct hwt_attribution *attribution; /* NULL if the segment has none */
};

/* Moves to the byte `at` of the segment. `ticks` is the trace's clock there, or 0 if unknown. */
void hwt_context_move(struct hwt_context *context, const struct hwt_segment *segment,
		      uint64_t ticks, const uint8_t *at);

/*
 * The task that runs there. `tid` is the one that the trace names, or HWT_NONE. `address` is about
 * to run, unless it is 0. `*stamp` is set to the one that holds for the task's mappings.
 */
struct hwt_task hwt_context_task(const struct hwt_context *context, const struct hwt_stream *stream,
				 int tid, uint64_t address, uint64_t *stamp);

/* Where the segment's next attribution after `at` begins; at the latest, where its bytes end. */
const uint8_t *hwt_next_attribution(const struct hwt_segment *segment, const uint8_t *at);
