/*
 * Splits each stream of trace into segments at sync points, so that workers can decode them in
 * parallel. The segments depend on the input and the size asked for, never on the number of jobs.
 */
#pragma once

#include "flow/planned_segment.h"
#include "flow/shard.h"

/* A zeroed one is empty. */
struct hwt_plan {
	const struct hwt_protocol_ops *protocol;
	struct hwt_streams streams;
	HWT_VEC(struct hwt_planned_segment) segments; /* by stream, and in order within each */
	uint64_t longest_segment;		      /* in bytes */
	struct hwt_attributions *attributions;	      /* owned; one for each chunk, or NULL */
	size_t shard_start, shard_end; /* its first segment, and the one after its last */
};

/*
 * Starts a segment at the first sync point after each `segment_size` bytes. A chunk of less than
 * twice that size stays whole. The plan has all shards' trace, but is also cut where `shard` starts
 * and ends.
 */
enum hwt_status hwt_plan_make(struct hwt_plan *plan, struct hwt_recording *recording,
			      uint64_t segment_size, struct hwt_shard shard, unsigned jobs,
			      struct hwt_error *err);
void hwt_plan_fini(struct hwt_plan *plan);

static inline const struct hwt_stream *hwt_plan_stream(const struct hwt_plan *plan, size_t segment)
{
	return plan->segments.items[segment].chunk->stream;
}

/* Whether a segment is the first of its stream. */
static inline bool hwt_plan_starts_stream(const struct hwt_plan *plan, size_t segment)
{
	return !segment || hwt_plan_stream(plan, segment - 1) != hwt_plan_stream(plan, segment);
}

/* Some of the segments, as indexes into the plan's, in order. A zeroed one is empty. */
struct hwt_segment_list {
	size_t *items;
	size_t count, capacity;
};

/* These list all of them, and those of the shard. */
enum hwt_status hwt_plan_list(const struct hwt_plan *plan, struct hwt_segment_list *list,
			      struct hwt_error *err);
enum hwt_status hwt_plan_list_shard(const struct hwt_plan *plan, struct hwt_segment_list *list,
				    struct hwt_error *err);
void hwt_segment_list_fini(struct hwt_segment_list *list);
