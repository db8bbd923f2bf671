/*
 * An aggregator computes an answer from a whole pass over the flow, on all cores. Any number of
 * them can share one pass. For answers that need each event in order, see flow/cursor.h.
 *
 * It can ask for counts, for calls, or for both. Either way it gets only what is selected, and the
 * flow's summary has the gaps by the time that it finishes.
 */
#pragma once

#include "flow/flow.h"
#include "flow/stacks/call.h"

/*
 * Each worker counts into a state of its own, zeroed at first, and these are merged at the end.
 * Counts come in no order, and one call may stand for many executions. Their locations have an
 * image and an offset, but may lack an address.
 */
struct hwt_count_ops {
	size_t state_size;
	enum hwt_status (*merge)(void *context, const void *state, struct hwt_error *err);
	void (*state_fini)(void *state);

	/* Any of these may be NULL. They return false if memory ran out. */
	bool (*thread)(void *state, const struct hwt_origin *origin, uint64_t instructions);
	bool (*run)(void *state, const struct hwt_run *run, uint64_t times);
	bool (*range)(void *state, const struct hwt_range *range, uint64_t times);
	/* Taken calls and jumps. With `range`, also returns, and branches to unknown code. */
	bool (*branch)(void *state, const struct hwt_branch *branch, uint64_t times);
	bool (*cycles)(void *state, const struct hwt_location *where,
		       const struct hwt_cycle_sum *sum);
};

/* Any member may be NULL. */
struct hwt_aggregator {
	void *context;
	const struct hwt_count_ops *counts;
	const struct hwt_call_ops *calls;

	/* Samples, losses and pauses, in order and on the caller's thread. */
	enum hwt_status (*sideband_event)(void *context, const struct hwt_sideband_event *event,
					  const struct hwt_origin *origin, struct hwt_error *err);

	/* After the pass. Aggregators finish in the order given, so one may use an earlier one. */
	enum hwt_status (*finish)(void *context, struct hwt_flow *flow, struct hwt_error *err);

	/*
	 * The pass is over the flow's shard alone. That suits counts, but not calls or side-band
	 * events.
	 */
	bool is_of_shard;
};

#define HWT_MOST_AGGREGATORS HWT_MOST_CALL_OBSERVERS

/* Decodes the flow once, for all of them. */
enum hwt_status hwt_aggregate(struct hwt_flow *flow, const struct hwt_aggregator *aggregators,
			      size_t count, struct hwt_error *err);

static inline enum hwt_status
hwt_aggregate_one(struct hwt_flow *flow, struct hwt_aggregator aggregator, struct hwt_error *err)
{
	return hwt_aggregate(flow, &aggregator, 1, err);
}

/* The same with another selection than the flow's own, and merged by time. */
enum hwt_status hwt_aggregate_selection(struct hwt_flow *flow,
					const struct hwt_selection *selection,
					struct hwt_aggregator aggregator, struct hwt_error *err);
