/*
 * Collects the result of each decoded segment, in each stream's order, into the pass's summary and
 * progress. It also rejoins the gaps and ranges that cross from one segment into the next.
 */
#pragma once

#include "flow/flow.h"
#include "flow/triggers.h"

/* Set `flow` and `summary`, and any others that come before `streams`. Zero the rest. */
struct hwt_collector {
	struct hwt_flow *flow;
	struct hwt_summary *summary;
	bool is_summary_by_stream; /* its problems are then not in the order of the merge */

	/* For the ranges that cross from one segment into the next. */
	bool (*count_range)(void *sink, const struct hwt_range *range, uint64_t times);
	void *sink;

	struct hwt_index *index; /* if set, it gets each segment's threads and gap */

	HWT_VEC(struct hwt_stream_state) streams;
	struct hwt_trigger_hits hits;
	const struct hwt_stream *unfinished; /* it goes on in the next shard; may be NULL */
	uint64_t segments_begun, bytes_done, bytes_in_all;
};

/* Empties the summary. */
enum hwt_status hwt_collector_start(struct hwt_collector *collector, const size_t *segments,
				    size_t segment_count, struct hwt_error *err);

/* Then, for a pass over the plan's shard: takes up what the shards before it left open. */
enum hwt_status hwt_collector_start_shard(struct hwt_collector *collector,
					  const struct hwt_selection *selection,
					  struct hwt_error *err);
void hwt_collector_fini(struct hwt_collector *collector);

/* The merge has come to a segment. */
void hwt_collector_begin(struct hwt_collector *collector, size_t segment);

/* Whether a gap of that thread, at the start of the segment, only prolongs an earlier one. */
bool hwt_collector_continues_gap(const struct hwt_collector *collector, size_t segment, int tid);

enum hwt_status hwt_collector_add(struct hwt_collector *collector, size_t segment,
				  const struct hwt_segment_result *result, struct hwt_error *err);

/* After the last segment. It adds warnings about triggers to the recording's notes. */
enum hwt_status hwt_collector_finish(struct hwt_collector *collector, struct hwt_error *err);
