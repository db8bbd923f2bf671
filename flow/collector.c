#include "flow/collector.h"

struct hwt_stream_state {
	/* How the stream's last finished segment ended. */
	struct hwt_gap_state gap;
	struct hwt_range range;

	uint64_t rank; /* of its current segment, among all that have begun */
};

enum hwt_status hwt_collector_start(struct hwt_collector *collector, const size_t *segments,
				    size_t segment_count, struct hwt_error *err)
{
	const struct hwt_plan *plan = &collector->flow->plan;

	hwt_summary_fini(collector->summary);
	*collector->summary = (struct hwt_summary){ .gaps = 0 };
	for (size_t i = 0; i < segment_count; i++)
		collector->bytes_in_all += plan->segments.items[segments[i]].own_size;
	if (!hwt_vec_obtain(&collector->streams, plan->streams.list.count))
		return hwt_no_memory(err);
	return hwt_trigger_hits_init(&collector->hits, collector->flow->recording, err);
}

void hwt_collector_fini(struct hwt_collector *collector)
{
	hwt_vec_fini(&collector->streams);
	hwt_trigger_hits_fini(&collector->hits);
}

static struct hwt_stream_state *state_of(const struct hwt_collector *collector, size_t segment)
{
	return &collector->streams.items[hwt_plan_stream(&collector->flow->plan, segment)->index];
}

void hwt_collector_begin(struct hwt_collector *collector, size_t segment)
{
	state_of(collector, segment)->rank =
		collector->is_summary_by_stream ? segment : collector->segments_begun++;
}

bool hwt_collector_continues_gap(const struct hwt_collector *collector, size_t segment, int tid)
{
	return hwt_gap_state_is_in_gap(state_of(collector, segment)->gap, tid);
}

static bool count_range(const struct hwt_collector *collector, struct hwt_range *range)
{
	bool is_counted = !range->start.image || collector->count_range(collector->sink, range, 1);

	*range = (struct hwt_range){ .size = 0 };
	return is_counted;
}

/* Joins the parts of a range that a cut fell in. False if memory ran out. */
static bool join_ranges(const struct hwt_collector *collector, struct hwt_range *open,
			const struct hwt_segment_result *result)
{
	const struct hwt_range *next =
		result->has_first_range ? &result->first_range : &result->last_range;

	if (next->size && open->size && next->start.image == open->start.image &&
	    next->start.address == open->start.address + open->size) {
		open->size += next->size;
	} else if (next->size) {
		if (!count_range(collector, open))
			return false;
		*open = *next;
	}
	if (!result->has_first_range)
		return true;

	bool is_counted = count_range(collector, open);
	*open = result->last_range;
	return is_counted;
}

enum hwt_status hwt_collector_add(struct hwt_collector *collector, size_t segment,
				  const struct hwt_segment_result *result, struct hwt_error *err)
{
	const struct hwt_flow *flow = collector->flow;
	const struct hwt_planned_segment *planned = &flow->plan.segments.items[segment];
	struct hwt_stream_state *state = state_of(collector, segment);
	bool continues_gap = result->opening.kind == HWT_IN_GAP &&
			     hwt_gap_state_is_in_gap(state->gap, result->opening.tid);

	if (result->closing.kind != HWT_NOTHING_YET)
		state->gap = result->closing;
	if (collector->count_range && !join_ranges(collector, &state->range, result))
		return hwt_no_memory(err);
	if (collector->index)
		HWT_TRY(hwt_index_add_result(collector->index, segment, result, continues_gap,
					     err));
	if (flow->options.progress && collector->bytes_in_all)
		flow->options.progress(collector->bytes_done += planned->own_size,
				       collector->bytes_in_all);
	hwt_trigger_hits_observe(&collector->hits, planned, result);
	return hwt_summary_add(collector->summary, hwt_plan_stream(&flow->plan, segment), result,
			       continues_gap, state->rank, err);
}

enum hwt_status hwt_collector_finish(struct hwt_collector *collector, struct hwt_error *err)
{
	hwt_vec_each(state, &collector->streams) {
		if (!count_range(collector, &state->range))
			return hwt_no_memory(err);
	}
	hwt_summary_sort(collector->summary);
	hwt_trigger_hits_check(&collector->hits, collector->flow->recording);
	return HWT_OK;
}
