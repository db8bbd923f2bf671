#include "flow/lead_in.h"

static bool ignore_range(void *sink, const struct hwt_range *range, uint64_t times)
{
	(void)sink, (void)range, (void)times;
	return true;
}

/* Extends `open` backwards into an earlier segment. True if it cannot start any earlier. */
static bool extend_back(struct hwt_range *open, const struct hwt_segment_result *earlier)
{
	struct hwt_range joined = earlier->last_range;

	if (joined.size && open->size && !hwt_range_goes_on_in(&joined, open))
		return true;
	if (joined.size) {
		joined.size += open->size;
		*open = joined;
	}
	return earlier->has_first_range;
}

/* One segment nearly always settles both, but one in which no code ran settles neither. */
enum hwt_status hwt_decode_lead_in(struct hwt_flow *flow, const struct hwt_selection *selection,
				   size_t segment, struct hwt_open_flow *open,
				   struct hwt_error *err)
{
	static const struct hwt_sink_ops ops = { .count_range = ignore_range };
	struct hwt_segment_result result HWT_CLEANUP(hwt_segment_result_fini) = { 0 };
	bool knows_range = false;

	hwt_walker_set_sink(&flow->workers[0].walker, selection, &ops, NULL);
	while (!hwt_plan_starts_stream(&flow->plan, segment) &&
	       (!knows_range || open->gap.kind == HWT_NOTHING_YET)) {
		HWT_TRY(hwt_flow_decode_segment(flow, 0, --segment, &result, err));
		if (open->gap.kind == HWT_NOTHING_YET)
			open->gap = result.closing;
		knows_range = knows_range || extend_back(&open->range, &result);
	}
	return HWT_OK;
}
