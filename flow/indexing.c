#include "flow/indexing.h"

#include "flow/merge.h"

static const struct hwt_selection everything;

/* What the workers write. The merge puts these in order, and so numbers the instructions. */
struct count {
	struct hwt_origin origin;
	uint64_t instructions;
};

/* A worker's sink. It has a cache line to itself. */
struct counter {
	_Alignas(64) uint64_t unwritten;
};

static bool count_thread(void *sink, const struct hwt_origin *origin, uint64_t instructions)
{
	(void)origin;
	((struct counter *)sink)->unwritten += instructions;
	return true;
}

static void write_count(void *sink, const struct hwt_origin *origin, const struct hwt_origin *next,
			struct hwt_buffer *out)
{
	struct counter *counter = sink;

	(void)next;
	if (counter->unwritten)
		hwt_buffer_put(out, &(struct count){ *origin, counter->unwritten },
			       sizeof(struct count));
	counter->unwritten = 0;
}

static enum hwt_status add_output(struct hwt_index *index, const struct hwt_merge_output *output,
				  struct hwt_error *err)
{
	for (const struct count *count = (const void *)output->bytes.at;
	     count < (const struct count *)(const void *)output->bytes.end; count++)
		HWT_TRY(hwt_index_add_instructions(index, output->segment, &count->origin,
						   count->instructions, err));
	return HWT_OK;
}

enum hwt_status hwt_index_selection(struct hwt_collector *collector,
				    const struct hwt_selection *selection, bool wants_context,
				    struct hwt_error *err)
{
	const struct hwt_sink_ops ops = { .wants_context = wants_context,
					  .count_thread = count_thread,
					  .counts_threads_by_time = true,
					  .origin_ends = write_count };
	struct hwt_flow *flow = collector->flow;
	struct hwt_index *index = collector->index;
	struct counter counters[HWT_MOST_WORKERS] = { 0 };
	struct hwt_segment_list all HWT_CLEANUP(hwt_segment_list_fini) = { 0 };
	struct hwt_merge merge HWT_CLEANUP(hwt_merge_fini) = { 0 };

	HWT_TRY(hwt_plan_list(&flow->plan, &all, err));
	if (all.count && !hwt_vec_obtain(&index->segments, all.count - 1))
		return hwt_no_memory(err);
	HWT_TRY(hwt_collector_start(collector, all.items, all.count, err));

	const struct hwt_merge_setup setup = { .pool = { flow, all.items, all.count, false },
					       .selection = selection,
					       .ops = &ops,
					       .states = counters,
					       .state_size = sizeof(*counters),
					       .collector = collector };
	HWT_TRY(hwt_merge_init(&merge, &setup, err));
	for (const struct hwt_output_span *span;;) {
		HWT_TRY(hwt_merge_peek(&merge, &span, err));
		if (!span)
			break;

		struct hwt_merge_output output = hwt_merge_take(&merge, UINT64_MAX);
		HWT_TRY(add_output(index, &output, err));
	}
	return hwt_index_finish(index, err);
}

enum hwt_status hwt_flow_index(struct hwt_flow *flow, struct hwt_index **index,
			       struct hwt_error *err)
{
	struct hwt_summary unused HWT_CLEANUP(hwt_summary_fini) = { .gaps = 0 };
	struct hwt_collector collector HWT_CLEANUP(hwt_collector_fini) = { flow, &unused,
									   .index = &flow->index };

	if (!flow->has_index) {
		hwt_index_fini(&flow->index);
		flow->index = (struct hwt_index){ 0 };
		HWT_TRY(hwt_index_selection(&collector, &everything, false, err));
	}
	flow->has_index = true;
	*index = &flow->index;
	return HWT_OK;
}

struct hwt_position hwt_flow_position_near(const struct hwt_flow *flow,
					   const struct hwt_origin *origin, size_t segment,
					   uint64_t offset, bool looks_ahead)
{
	const struct hwt_index *index = &flow->index;
	const struct hwt_planned_segment *segments = flow->plan.segments.items;
	size_t thread = hwt_threads_find(&index->numbers, origin);
	struct hwt_position adjacent = hwt_index_position(index, segment, offset - !looks_ahead);
	struct hwt_position behind = { .thread = HWT_NO_THREAD };

	if (adjacent.thread == thread)
		return adjacent;
	if (thread >= index->threads.count)
		return behind;
	hwt_vec_each(slice, &index->threads.items[thread].slices) {
		if (segments[slice->segment].chunk->stream != segments[segment].chunk->stream)
			continue;
		if (slice->segment > segment ||
		    (slice->segment == segment && slice->segment_offset >= offset))
			return looks_ahead || behind.thread != thread ? slice->start : behind;
		behind = (struct hwt_position){ thread,
						slice->start.instruction + slice->count - 1 };
	}
	return behind;
}

/* ---- The time at a position ---- */

struct search {
	uint64_t passed, wanted; /* instructions of the segment */
	uint64_t time;
};

static void look_at_run(void *sink, const struct hwt_origin *origin, const struct hwt_run *run,
			struct hwt_buffer *out)
{
	struct search *search = sink;

	(void)out;
	if (search->passed <= search->wanted)
		search->time = origin->time;
	search->passed += run->insns;
}

static void ignore_branch(void *sink, const struct hwt_origin *origin,
			  const struct hwt_branch *branch, struct hwt_buffer *out)
{
	(void)sink, (void)origin, (void)branch, (void)out;
}

enum hwt_status hwt_no_such_position(struct hwt_position position, struct hwt_error *err)
{
	return hwt_fail(err, HWT_ERR_USAGE,
			"there is no instruction %" PRIu64 " of the trace's thread number %zu",
			position.instruction, position.thread);
}

enum hwt_status hwt_flow_time_at(struct hwt_flow *flow, struct hwt_position position,
				 uint64_t *time, struct hwt_error *err)
{
	static const struct hwt_sink_ops ops = { .branch = ignore_branch, .run = look_at_run };
	struct hwt_segment_result result HWT_CLEANUP(hwt_segment_result_fini) = { 0 };
	struct hwt_index *index;
	struct hwt_index_slice slice;

	HWT_TRY(hwt_flow_index(flow, &index, err));
	if (!hwt_index_locate(index, position, &slice))
		return hwt_no_such_position(position, err);

	struct search search = { .wanted = slice.segment_offset };
	hwt_walker_set_sink(&flow->workers->walker, &everything, &ops, &search);
	HWT_TRY(hwt_flow_decode_segment(flow, 0, slice.segment, &result, err));
	*time = search.time;
	return HWT_OK;
}
