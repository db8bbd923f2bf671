#include "flow/collector.h"

#include "flow/lead_in.h"

struct hwt_stream_state {
	struct hwt_open_flow open; /* after the stream's last finished segment */
	uint64_t rank;		   /* of its current segment, among all that have begun */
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

enum hwt_status hwt_collector_start_shard(struct hwt_collector *collector,
					  const struct hwt_selection *selection,
					  struct hwt_error *err)
{
	const struct hwt_plan *plan = &collector->flow->plan;

	hwt_trigger_hits_keep_shard(&collector->hits, plan, collector->flow->options.shard);
	if (plan->shard_start == plan->shard_end)
		return HWT_OK;
	if (plan->shard_end < plan->segments.count)
		collector->unfinished = hwt_plan_stream(plan, plan->shard_end);
	return hwt_decode_lead_in(collector->flow, selection, plan->shard_start,
				  &state_of(collector, plan->shard_start)->open, err);
}

void hwt_collector_begin(struct hwt_collector *collector, size_t segment)
{
	state_of(collector, segment)->rank =
		collector->is_summary_by_stream ? segment : collector->segments_begun++;
}

bool hwt_collector_continues_gap(const struct hwt_collector *collector, size_t segment, int tid)
{
	return hwt_gap_state_is_in_gap(state_of(collector, segment)->open.gap, tid);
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

	if (next->size && open->size && hwt_range_goes_on_in(open, next)) {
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
			     hwt_gap_state_is_in_gap(state->open.gap, result->opening.tid);

	if (result->closing.kind != HWT_NOTHING_YET)
		state->open.gap = result->closing;
	if (collector->count_range && !join_ranges(collector, &state->open.range, result))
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
	/* A range belongs to the shard in which it ends. */
	if (collector->unfinished)
		collector->streams.items[collector->unfinished->index].open =
			(struct hwt_open_flow){ 0 };
	hwt_vec_each(state, &collector->streams) {
		if (!count_range(collector, &state->open.range))
			return hwt_no_memory(err);
	}
	hwt_summary_sort(collector->summary);
	hwt_trigger_hits_check(&collector->hits, collector->flow->recording);
	return HWT_OK;
}
