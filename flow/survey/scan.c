#include "flow/survey/scan.h"

#include "flow/merge.h"

static const struct hwt_selection everything;

/* ---- One slice ---- */

struct visit {
	const struct hwt_slice *slice;
	struct hwt_slice_visitor visitor;
	uint64_t passed; /* instructions of the segment */
	uint64_t time;
	bool is_inside;
};

/* A run never spans two slices, since those of a segment are divided by a change of task. */
static void visit_run(void *sink, const struct hwt_origin *origin, const struct hwt_run *run,
		      struct hwt_buffer *out)
{
	struct visit *visit = sink;
	const struct hwt_slice *slice = visit->slice;
	uint64_t offset = visit->passed - slice->segment_offset;

	(void)out;
	visit->passed += run->insns;
	visit->is_inside = offset < slice->end - slice->first;
	if (!visit->is_inside)
		return;
	visit->time = hwt_min(hwt_max(visit->time, origin->time), slice->last_time);
	visit->visitor.run(visit->visitor.context,
			   &(struct hwt_numbered_run){ *run, slice->first + offset, visit->time,
						       origin->stamp });
}

static void visit_branch(void *sink, const struct hwt_origin *origin,
			 const struct hwt_branch *branch, struct hwt_buffer *out)
{
	const struct visit *visit = sink;

	(void)origin, (void)out;
	if (visit->is_inside && visit->visitor.branch)
		visit->visitor.branch(visit->visitor.context, branch);
}

enum hwt_status hwt_slice_visit(struct hwt_flow *flow, const struct hwt_slice *slice,
				struct hwt_slice_visitor visitor, struct hwt_error *err)
{
	static const struct hwt_sink_ops ops = { .branch = visit_branch, .run = visit_run };
	struct hwt_segment_result result HWT_CLEANUP(hwt_segment_result_fini) = { 0 };
	struct visit visit = { slice, visitor, .time = slice->first_time };

	hwt_walker_set_sink(&flow->workers->walker, &everything, &ops, &visit);
	return hwt_flow_decode_segment(flow, 0, slice->segment, &result, err);
}

struct time_search {
	uint64_t time, found;
};

static void match_time(void *context, const struct hwt_numbered_run *run)
{
	struct time_search *search = context;

	if (run->time >= search->time)
		search->found = hwt_min(search->found, run->first);
}

enum hwt_status hwt_scan_for_time(struct hwt_flow *flow, const struct hwt_surveyed_thread *thread,
				  uint64_t time, uint64_t *instruction, struct hwt_error *err)
{
	size_t earlier = time ? hwt_vec_rank(&thread->slices, last_time, time - 1) : 0;
	const struct hwt_slice *slice =
		&thread->slices.items[hwt_min(earlier, thread->slices.count - 1)];
	struct time_search search = { time, slice->end };

	if (slice->first_time >= time)
		search.found = slice->first;
	else if (slice->last_time >= time)
		HWT_TRY(hwt_slice_visit(
			flow, slice, (struct hwt_slice_visitor){ &search, match_time, NULL }, err));
	*instruction = search.found;
	return HWT_OK;
}

struct address_search {
	const struct hwt_scan *scan;
	uint64_t found;
};

static void offer(struct address_search *search, uint64_t first, uint64_t end)
{
	const struct hwt_scan *scan = search->scan;

	first = hwt_max(first, scan->first);
	end = hwt_min(end, scan->end);
	if (first < end)
		search->found = scan->wants_last ? end - 1 : hwt_min(search->found, first);
}

static void match_addresses(void *context, const struct hwt_numbered_run *numbered)
{
	struct address_search *search = context;
	const struct hwt_addresses *addresses = search->scan->addresses;
	const struct hwt_run *run = &numbered->run;
	uint64_t start = run->start.address;

	if (numbered->stamp < search->scan->least_stamp ||
	    numbered->stamp > search->scan->greatest_stamp) {
		offer(search, numbered->first, numbered->first + run->insns);
		return;
	}
	for (size_t i = start ? hwt_vec_rank(addresses, value, start - 1) : 0;
	     i < addresses->count && addresses->items[i].value - start < run->size; i++) {
		uint64_t address = addresses->items[i].value, number = numbered->first;
		struct hwt_run rest = *run;

		if (address != start)
			number += hwt_run_advance_to(&rest, run->start.offset + (address - start));
		if (rest.insns && rest.start.address == address)
			offer(search, number, number + 1);
	}
}

enum hwt_status hwt_scan_slice(struct hwt_flow *flow, const struct hwt_slice *slice,
			       const struct hwt_scan *scan, uint64_t *instruction,
			       struct hwt_error *err)
{
	struct address_search search = { scan, HWT_NO_INSTRUCTION };

	HWT_TRY(hwt_slice_visit(flow, slice,
				(struct hwt_slice_visitor){ &search, match_addresses, NULL }, err));
	*instruction = search.found;
	return HWT_OK;
}

/* ---- Many segments ---- */

/* One worker's sink. */
struct counter {
	struct hwt_walker *walker;
	const struct hwt_locations *locations;
	bool *ran;
};

static bool count_run(void *sink, const struct hwt_run *run, uint64_t times)
{
	const struct counter *counter = sink;
	const struct hwt_locations *locations = counter->locations;
	uint64_t start = run->start.offset;

	(void)times;
	for (size_t i = start ? hwt_vec_rank(locations, offset, start - 1) : 0;
	     i < locations->count && locations->items[i].offset - start < run->size; i++) {
		if (locations->items[i].image == hwt_whole_image(run->start.image))
			counter->ran[counter->walker->segment->number] = true;
	}
	return true;
}

/* Counts would otherwise be held until the end of the pass, and so belong to no segment. */
static void flush_counts(void *sink, const struct hwt_origin *origin, const struct hwt_origin *next,
			 struct hwt_buffer *out)
{
	(void)origin, (void)out;
	if (!next)
		hwt_walker_finish(((struct counter *)sink)->walker);
}

enum hwt_status hwt_scan_segments(struct hwt_flow *flow, const struct hwt_segment_list *segments,
				  const struct hwt_locations *locations, bool *ran,
				  struct hwt_error *err)
{
	static const struct hwt_sink_ops ops = { .count_run = count_run,
						 .origin_ends = flush_counts };
	struct counter counters[HWT_MOST_WORKERS];
	struct hwt_merge merge HWT_CLEANUP(hwt_merge_fini) = { 0 };
	const struct hwt_merge_setup setup = {
		.pool = { flow, segments->items, segments->count, false },
		.selection = &everything,
		.ops = &ops,
		.states = counters,
		.state_size = sizeof(*counters),
	};
	const struct hwt_output_span *none;

	for (unsigned i = 0; i < flow->options.jobs; i++)
		counters[i] = (struct counter){ &flow->workers[i].walker, locations, ran };
	HWT_TRY(hwt_merge_init(&merge, &setup, err));
	return hwt_merge_peek(&merge, &none, err);
}
