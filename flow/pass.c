#include "flow/pass.h"

#include "flow/indexing.h"
#include "flow/merge.h"
#include "flow/sideband_queue.h"

struct hwt_pass {
	struct hwt_flow *flow;
	struct hwt_pass_options options;
	struct hwt_selection selection;
	struct hwt_segment_list segments;
	struct hwt_merge merge;
	struct hwt_collector collector;
	bool is_collecting;

	struct hwt_sideband_queue sideband_events;
	struct hwt_stream sideband_stream;

	/*
	 * Going thread after thread takes one merge for each. The index is of the selection, since
	 * the pass that builds it also makes the summary.
	 */
	struct hwt_index index;
	size_t next_presence;
	uint64_t next_key; /* the threads with lower keys are done */
	bool has_more_threads;
};

static enum hwt_status start_merge(struct hwt_pass *pass, struct hwt_collector *collector,
				   struct hwt_error *err)
{
	const struct hwt_pass_options *options = &pass->options;
	const struct hwt_merge_setup setup = {
		.pool = { pass->flow, pass->segments.items, pass->segments.count,
			  options->has_large_output },
		.selection = &pass->selection,
		.ops = options->ops,
		.states = options->states,
		.state_size = options->state_size,
		.collector = collector,
		.index = &pass->index,
	};

	hwt_merge_fini(&pass->merge);
	return hwt_merge_init(&pass->merge, &setup, err);
}

static enum hwt_status start_by_time(struct hwt_pass *pass, struct hwt_error *err)
{
	const struct hwt_pass_options *options = &pass->options;

	pass->collector.is_summary_by_stream = options->is_summary_by_stream;
	pass->collector.count_range = options->ops->count_range;
	if (options->states)
		pass->collector.sink =
			(char *)options->states + pass->flow->options.jobs * options->state_size;
	HWT_TRY((options->is_of_shard ? hwt_plan_list_shard : hwt_plan_list)(&pass->flow->plan,
									     &pass->segments, err));
	HWT_TRY(hwt_collector_start(&pass->collector, pass->segments.items, pass->segments.count,
				    err));
	if (options->is_of_shard)
		HWT_TRY(hwt_collector_start_shard(&pass->collector, &pass->selection, err));
	pass->is_collecting = true;
	hwt_sideband_queue_start(&pass->sideband_events, 0);
	return start_merge(pass, &pass->collector, err);
}

static enum hwt_status find_threads(struct hwt_pass *pass, struct hwt_error *err)
{
	pass->collector.is_summary_by_stream = true;
	pass->collector.index = &pass->index;
	HWT_TRY(hwt_index_selection(&pass->collector, &pass->selection,
				    pass->options.ops->wants_context, err));
	pass->selection.by_thread = pass->has_more_threads = true;
	return hwt_collector_finish(&pass->collector, err);
}

/* The next thread is the lowest that has trace, samples or triggers. */
static enum hwt_status start_next_thread(struct hwt_pass *pass, struct hwt_error *err)
{
	const struct hwt_index_presence *presences = pass->index.presences.items;
	size_t end = pass->index.presences.count, *next = &pass->next_presence;
	uint64_t key = hwt_sideband_queue_find_thread(&pass->sideband_events, pass->next_key,
						      *next < end ? presences[*next].thread_key
								  : UINT64_MAX);

	pass->has_more_threads = key != UINT64_MAX;
	if (!pass->has_more_threads)
		return HWT_OK;
	for (pass->segments.count = 0; *next < end && presences[*next].thread_key == key; ++*next) {
		const size_t *last = hwt_vec_last(&pass->segments);

		if (!last || *last != presences[*next].segment)
			HWT_TRY(hwt_vec_add(&pass->segments, presences[*next].segment, err));
	}
	pass->selection.thread_key = key;
	pass->next_key = key + 1;
	hwt_sideband_queue_start(&pass->sideband_events, key);
	return start_merge(pass, NULL, err);
}

enum hwt_status hwt_pass_create(struct hwt_flow *flow, const struct hwt_pass_options *options,
				struct hwt_pass **handle, struct hwt_error *err)
{
	struct hwt_pass *pass = *handle = malloc(sizeof(*pass));

	if (!pass)
		return hwt_no_memory(err);
	*pass = (struct hwt_pass){ .flow = flow,
				   .options = *options,
				   .selection = options->selection ? *options->selection
								   : flow->options.selection,
				   .collector = { flow, .summary = &flow->summary } };
	pass->sideband_events.wants_context = options->ops->wants_context;
	if (options->wants_sideband_events)
		HWT_TRY(hwt_sideband_queue_init(&pass->sideband_events, flow->recording,
						&pass->selection, flow->options.per_thread,
						options->wants_absences, err));
	return flow->options.per_thread ? find_threads(pass, err) : start_by_time(pass, err);
}

void hwt_pass_destroy(struct hwt_pass **handle)
{
	struct hwt_pass *pass = *handle;

	if (!pass)
		return;
	hwt_merge_fini(&pass->merge);
	hwt_segment_list_fini(&pass->segments);
	hwt_collector_fini(&pass->collector);
	hwt_sideband_queue_fini(&pass->sideband_events);
	hwt_index_fini(&pass->index);
	free(pass);
	*handle = NULL;
}

static void give_sideband_event(struct hwt_pass *pass, const struct hwt_sideband_event *event,
				struct hwt_pass_item *item)
{
	pass->flow->summary.samples += event->kind == HWT_SIDEBAND_SAMPLE;
	item->kind = HWT_PASS_SIDEBAND_EVENT;
	item->sideband_event = event;
	item->origin = hwt_sideband_origin(pass->flow->recording, event, &pass->sideband_stream);
	item->origin.is_excluded =
		pass->sideband_events.wants_context &&
		hwt_sideband_event_is_context(event, &item->origin, &pass->selection);
}

static void give_output(struct hwt_pass *pass, struct hwt_pass_item *item)
{
	struct hwt_merge_output output =
		hwt_merge_take(&pass->merge, hwt_sideband_queue_next_stamp(&pass->sideband_events));

	item->kind = HWT_PASS_OUTPUT;
	item->output = output.bytes;
	item->segment = output.segment;
}

enum hwt_status hwt_pass_next(struct hwt_pass *pass, struct hwt_pass_item *item,
			      struct hwt_error *err)
{
	for (const struct hwt_output_span *span;;) {
		HWT_TRY(hwt_merge_peek(&pass->merge, &span, err));

		const struct hwt_sideband_event *event =
			span ? hwt_sideband_queue_take(&pass->sideband_events, span->times.stamp)
			     : hwt_sideband_queue_take_remaining(&pass->sideband_events);
		if (event)
			give_sideband_event(pass, event, item);
		else if (span)
			give_output(pass, item);
		if (event || span)
			return HWT_OK;
		if (!pass->has_more_threads)
			break;
		HWT_TRY(start_next_thread(pass, err));
	}
	item->kind = HWT_PASS_END;
	if (!pass->is_collecting)
		return HWT_OK;
	pass->is_collecting = false;
	return hwt_collector_finish(&pass->collector, err);
}
