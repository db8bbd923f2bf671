#include "flow/summary.h"

static enum hwt_status add_problem(struct hwt_summary *summary, struct hwt_problem added,
				   struct hwt_error *err)
{
	const struct hwt_gap *gap = &added.first;
	uint64_t key = (uintptr_t)hwt_gap_subject(gap);

	if (gap->cause == HWT_GAP_UNKNOWN_SOURCE)
		key = (uint64_t)added.stream->trace_id;

	struct hwt_problem *problem = hwt_map_obtain(&summary->problem_by_cause, gap->cause, key,
						     &summary->arena, sizeof(*problem));
	if (!problem)
		return hwt_no_memory(err);
	if (!problem->stream)
		HWT_TRY(hwt_vec_add(&summary->problems, problem, err));

	uint64_t bytes = problem->first.bytes + gap->bytes, gaps = problem->gaps + added.gaps;
	if (!problem->stream || added.rank < problem->rank)
		*problem = added;
	problem->first.bytes = bytes;
	problem->gaps = gaps;
	summary->gaps += added.gaps;
	return HWT_OK;
}

static enum hwt_status add_departure(struct hwt_summary *summary,
				     const struct hwt_departure *departure, uint64_t rank,
				     struct hwt_error *err)
{
	const struct hwt_origin *origin = &departure->origin;
	struct hwt_last_departure *last = hwt_map_obtain(
		&summary->departures, hwt_thread_key(origin), 0, &summary->arena, sizeof(*last));

	if (!last)
		return hwt_no_memory(err);
	if (origin->stamp != last->departure.origin.stamp
		    ? origin->stamp > last->departure.origin.stamp
		    : rank >= last->rank)
		*last = (struct hwt_last_departure){ *departure, rank };
	return HWT_OK;
}

enum hwt_status hwt_summary_add(struct hwt_summary *summary, const struct hwt_stream *stream,
				const struct hwt_segment_result *result, bool continues_gap,
				uint64_t rank, struct hwt_error *err)
{
	while (summary->stream_instructions.count <= stream->index)
		HWT_TRY(hwt_vec_add(&summary->stream_instructions, 0, err));
	summary->stream_instructions.items[stream->index] += result->totals.instructions;
	summary->totals.instructions += result->totals.instructions;
	summary->totals.unsynced_bytes += result->totals.unsynced_bytes;
	summary->totals.pathless_instructions += result->totals.pathless_instructions;
	summary->totals.hw_events += result->totals.hw_events;
	summary->totals.has_guest |= result->totals.has_guest;
	summary->totals.has_fault |= result->totals.has_fault;
	summary->totals.branches += result->totals.branches;
	for (size_t engine = 0; engine < HWT_COUNT(result->totals.bytes); engine++)
		summary->totals.bytes[engine] += result->totals.bytes[engine];

	hwt_vec_each(departure, &result->departures)
		HWT_TRY(add_departure(summary, departure, rank, err));
	for (size_t i = 0; i < result->gaps.count; i++) {
		const struct hwt_gap_total *total = &result->gaps.items[i];
		uint64_t opened = total->opened - (continues_gap && i == 0);

		HWT_TRY(add_problem(summary,
				    (struct hwt_problem){ total->first, stream, opened, rank, i },
				    err));
	}
	return HWT_OK;
}

static int by_rank(const void *a, const void *b)
{
	const struct hwt_problem *x = *(struct hwt_problem *const *)a,
				 *y = *(struct hwt_problem *const *)b;

	return x->rank != y->rank ? hwt_compare(x->rank, y->rank)
				  : hwt_compare(x->gap_number, y->gap_number);
}

void hwt_summary_sort(struct hwt_summary *summary)
{
	hwt_vec_sort(&summary->problems, by_rank);
}

void hwt_summary_fini(struct hwt_summary *summary)
{
	hwt_vec_fini(&summary->stream_instructions);
	hwt_vec_fini(&summary->problems);
	hwt_map_fini(&summary->problem_by_cause);
	hwt_map_fini(&summary->departures);
	hwt_arena_fini(&summary->arena);
}
