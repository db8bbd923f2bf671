/* Builds the index, in one pass that only counts instructions and so can use the path cache. */
#pragma once

#include "flow/collector.h"

/* These two decode, so no pass may be running. */

/* The index of the whole recording, which the flow builds on first use and then keeps. */
enum hwt_status hwt_flow_index(struct hwt_flow *flow, struct hwt_index **index,
			       struct hwt_error *err);

/* The time at which an instruction ran. It decodes one segment, whatever the selection. */
enum hwt_status hwt_flow_time_at(struct hwt_flow *flow, struct hwt_position position,
				 uint64_t *time, struct hwt_error *err);

/*
 * Builds `collector->index`, which must be empty, of only the selected instructions. The collector
 * must not have been started, and is left unfinished. With `wants_context`, a selected thread is
 * also present where its instructions are excluded.
 */
enum hwt_status hwt_index_selection(struct hwt_collector *collector,
				    const struct hwt_selection *selection, bool wants_context,
				    struct hwt_error *err);

/*
 * The origin's thread's nearest instruction in a stream, from the point after `offset` instructions
 * of a segment. It looks the other way if there is none. Failing that, the thread is HWT_NO_THREAD.
 * The flow must have its index.
 */
struct hwt_position hwt_flow_position_near(const struct hwt_flow *flow,
					   const struct hwt_origin *origin, size_t segment,
					   uint64_t offset, bool looks_ahead);

/* Fails, since the recording has no such position. */
enum hwt_status hwt_no_such_position(struct hwt_position position, struct hwt_error *err);
