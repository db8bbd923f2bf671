#include "flow/summary.h"

static enum hwt_status add_gap(struct hwt_summary *summary, const struct hwt_stream *stream,
			       const struct hwt_gap *gap, struct hwt_error *err)
{
	bool is_about_code = gap->cause <= HWT_GAP_DISAGREEMENT;
	uint64_t subject = is_about_code ? (uintptr_t)hwt_whole_image(gap->where.image) : 0;

	if (gap->cause == HWT_GAP_UNKNOWN_SOURCE)
		subject = (uint64_t)stream->trace_id;

	struct hwt_problem *problem = hwt_map_obtain(&summary->problem_by_cause, gap->cause,
						     subject, &summary->arena, sizeof(*problem));
	if (!problem)
		return hwt_no_memory(err);
	if (!problem->stream) {
		*problem = (struct hwt_problem){ .first = *gap, .stream = stream };
		HWT_TRY(hwt_vec_add(&summary->problems, problem, err));
	} else {
		problem->first.bytes += gap->bytes;
	}
	problem->gaps += !gap->touches;
	summary->gaps += !gap->touches;
	return HWT_OK;
}

enum hwt_status hwt_summary_add(struct hwt_summary *summary, const struct hwt_stream *stream,
				const struct hwt_segment_result *result, struct hwt_error *err)
{
	while (summary->stream_instructions.count <= stream->index)
		HWT_TRY(hwt_vec_add(&summary->stream_instructions, 0, err));
	summary->stream_instructions.items[stream->index] += result->totals.instructions;
	summary->totals.instructions += result->totals.instructions;
	summary->totals.unsynced_bytes += result->totals.unsynced_bytes;
	summary->totals.pathless_instructions += result->totals.pathless_instructions;
	summary->totals.hw_events += result->totals.hw_events;
	summary->totals.branches += result->totals.branches;
	for (size_t engine = 0; engine < HWT_COUNT(result->totals.bytes); engine++)
		summary->totals.bytes[engine] += result->totals.bytes[engine];

	hwt_vec_each(gap, &result->gaps)
		HWT_TRY(add_gap(summary, stream, gap, err));
	return HWT_OK;
}

void hwt_summary_fini(struct hwt_summary *summary)
{
	hwt_vec_fini(&summary->stream_instructions);
	hwt_vec_fini(&summary->problems);
	hwt_map_fini(&summary->problem_by_cause);
	hwt_arena_fini(&summary->arena);
}
