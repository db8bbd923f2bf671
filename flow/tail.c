#include "flow/flow.h"

enum hwt_status hwt_flow_keep_tail(struct hwt_flow *flow, uint64_t count, bool of_branches,
				   struct hwt_error *err)
{
	static const struct hwt_sink_ops no_ops;
	struct hwt_segment_result result HWT_CLEANUP(hwt_segment_result_fini) = { 0 };
	struct hwt_cut *cuts = flow->plan.cuts.items;
	size_t total = flow->plan.cuts.count, first_kept = total;
	const struct hwt_stream *stream = NULL;
	uint64_t found = 0;

	hwt_walker_aim(&flow->workers->walker, &flow->options.selection, &no_ops, NULL);
	for (size_t i = total; i--;) {
		if (cuts[i].share->stream != stream)
			found = 0;
		stream = cuts[i].share->stream;
		if (found >= count) {
			cuts[first_kept].follows_dropped = true;
			continue;
		}
		HWT_TRY(hwt_flow_decode_segment(flow, 0, i, &result, err));
		found += of_branches ? result.totals.branches : result.totals.instructions;
		cuts[--first_kept] = cuts[i];
	}
	flow->plan.cuts.count = total - first_kept;
	if (first_kept)
		memmove(cuts, cuts + first_kept, flow->plan.cuts.count * sizeof(*cuts));
	return HWT_OK;
}
