#include "flow/pass.h"

#include "flow/merge.h"
#include "flow/sideband_queue.h"
#include "flow/triggers.h"

/* A thread ran in a segment; or with none, has a sample. */
struct sighting {
	uint64_t thread;
	struct hwt_cut *cut;
};

/* How a stream's last segment ended. */
struct seam {
	struct hwt_gap_state gap;
	struct hwt_range range;
};

struct hwt_pass {
	struct hwt_flow *flow;
	struct hwt_pass_options options;
	struct hwt_selection selection;
	HWT_VEC(struct hwt_job) jobs;
	HWT_VEC(struct hwt_lane) lanes;
	struct hwt_pool *pool; /* NULL between rounds */
	struct hwt_merge merge;

	HWT_VEC(struct seam) seams; /* by stream */
	uint64_t bytes_done, bytes_in_all;
	HWT_VEC(struct sighting) sightings;
	size_t next_sighting;
	struct hwt_hits hits;

	struct hwt_sideband_queue sideband_events;
	struct hwt_stream sideband_stream;
};

static void *sink_state(const struct hwt_pass_options *sink, unsigned number)
{
	return sink->states ? (char *)sink->states + number * sink->state_size : NULL;
}

static bool count_range(const struct hwt_pass *pass, struct hwt_range *range)
{
	void *state = sink_state(&pass->options, pass->flow->options.jobs);
	bool is_counted = !range->start.image || pass->options.ops->count_range(state, range, 1);

	*range = (struct hwt_range){ .size = 0 };
	return is_counted;
}

/* Joins the parts of a range that a cut fell in. False if memory ran out. */
static bool join_ranges(const struct hwt_pass *pass, struct hwt_range *open,
			const struct hwt_segment_result *result)
{
	const struct hwt_range *next =
		result->has_first_range ? &result->first_range : &result->last_range;

	if (next->size && open->size && next->start.image == open->start.image &&
	    next->start.address == open->start.address + open->size) {
		open->size += next->size;
	} else if (next->size) {
		if (!count_range(pass, open))
			return false;
		*open = *next;
	}
	if (!result->has_first_range)
		return true;

	bool is_counted = count_range(pass, open);
	*open = result->last_range;
	return is_counted;
}

static enum hwt_status keep_accounts(void *context, struct hwt_job *job, struct hwt_error *err)
{
	struct hwt_pass *pass = context;
	const struct hwt_stream *stream = job->cut->share->stream;
	struct seam *seam = &pass->seams.items[stream->index];
	struct hwt_gap_state *before = &seam->gap;
	struct hwt_segment_result *result = job->result;

	if (before->kind == HWT_IN_GAP && result->opening.kind == HWT_IN_GAP &&
	    before->tid == result->opening.tid)
		job->cut->continues_gap = result->gaps.items[0].touches = true;
	if (result->closing.kind != HWT_NOTHING_YET)
		*before = result->closing;

	hwt_vec_each(thread, &result->threads) {
		if (pass->flow->options.per_thread)
			HWT_TRY(hwt_vec_add(&pass->sightings,
					    ((struct sighting){ *thread, job->cut }), err));
	}
	if (pass->options.ops->count_range && !join_ranges(pass, &seam->range, result))
		return hwt_no_memory(err);
	if (pass->flow->options.progress)
		pass->flow->options.progress(pass->bytes_done += job->cut->own_size,
					     pass->bytes_in_all);
	hwt_hits_observe(&pass->hits, job);
	return hwt_summary_add(&pass->flow->summary, stream, result, err);
}

static enum hwt_status form_lanes(struct hwt_pass *pass, struct hwt_error *err)
{
	pass->lanes.count = 0;
	hwt_vec_each(job, &pass->jobs) {
		struct hwt_lane *lane = hwt_vec_last(&pass->lanes);

		if (lane && lane->jobs->cut->share->stream == job->cut->share->stream)
			lane->count++;
		else
			HWT_TRY(hwt_vec_add(&pass->lanes,
					    ((struct hwt_lane){ .jobs = job, .count = 1 }), err));
	}
	return HWT_OK;
}

/* Starts to decode `pass->jobs`, which are in the plan's order. */
static enum hwt_status start_round(struct hwt_pass *pass, const struct hwt_sink_ops *ops,
				   bool is_first, struct hwt_error *err)
{
	struct hwt_flow *flow = pass->flow;

	HWT_TRY(form_lanes(pass, err));
	for (unsigned i = 0; i < flow->options.jobs; i++)
		hwt_walker_aim(&flow->decoders[i].walker, &pass->selection, ops,
			       sink_state(&pass->options, i));

	struct hwt_pool_setup setup = {
		.file = &flow->recording->perf.file,
		.protocol = flow->plan.protocol,
		.engine = flow->options.engine,
		.decoders = flow->decoders,
		.decoder_count =
			(unsigned)hwt_max(hwt_min(flow->options.jobs, pass->jobs.count), 1),
		.lanes = pass->lanes.items,
		.lane_count = pass->lanes.count,
	};
	HWT_TRY(hwt_pool_create(&setup, &pass->pool, err));
	hwt_merge_fini(&pass->merge);
	pass->merge = (struct hwt_merge){ .pool = pass->pool,
					  .accept = is_first ? keep_accounts : NULL,
					  .context = pass };
	return hwt_merge_start(&pass->merge, setup.lanes, setup.lane_count, err);
}

static enum hwt_status end_round(struct hwt_pass *pass, struct hwt_error *err)
{
	HWT_TRY(hwt_pool_finish(pass->pool, err));
	hwt_pool_destroy(&pass->pool);
	if (!pass->merge.accept)
		return HWT_OK;
	hwt_vec_each(seam, &pass->seams) {
		if (!count_range(pass, &seam->range))
			return hwt_no_memory(err);
	}
	hwt_hits_judge(&pass->hits, pass->flow->recording);
	return HWT_OK;
}

static int by_thread(const void *a, const void *b)
{
	const struct sighting *x = a, *y = b;

	return x->thread != y->thread ? hwt_compare(x->thread, y->thread)
				      : hwt_compare((uintptr_t)x->cut, (uintptr_t)y->cut);
}

static enum hwt_status list_threads(struct hwt_pass *pass, struct hwt_error *err)
{
	hwt_vec_each(keyed, &pass->sideband_events.list) {
		if (keyed->sideband_event.kind != HWT_SIDEBAND_AWAY &&
		    (keyed == pass->sideband_events.list.items ||
		     keyed[-1].thread != keyed->thread ||
		     keyed[-1].sideband_event.kind == HWT_SIDEBAND_AWAY))
			HWT_TRY(hwt_vec_add(&pass->sightings,
					    ((struct sighting){ keyed->thread, NULL }), err));
	}
	hwt_vec_sort(&pass->sightings, by_thread);
	pass->selection.by_thread = true;

	return HWT_OK;
}

static enum hwt_status start_next_thread(struct hwt_pass *pass, struct hwt_error *err)
{
	uint64_t thread = pass->sightings.items[pass->next_sighting].thread;

	pass->jobs.count = 0;
	for (size_t end = hwt_vec_rank(&pass->sightings, thread, thread); pass->next_sighting < end;
	     pass->next_sighting++) {
		struct hwt_job job = { .cut = pass->sightings.items[pass->next_sighting].cut };

		if (job.cut &&
		    (!pass->jobs.count || pass->jobs.items[pass->jobs.count - 1].cut != job.cut))
			HWT_TRY(hwt_vec_add(&pass->jobs, job, err));
	}
	pass->selection.thread_key = thread;
	hwt_sideband_queue_start(&pass->sideband_events, thread);
	return start_round(pass, pass->options.ops, false, err);
}

static enum hwt_status start(struct hwt_pass *pass, struct hwt_error *err)
{
	static const struct hwt_sink_ops no_ops;
	struct hwt_flow *flow = pass->flow;
	bool per_thread = flow->options.per_thread;

	hwt_summary_fini(&flow->summary);
	flow->summary = (struct hwt_summary){ .gaps = 0 };
	hwt_vec_each(cut, &flow->plan.cuts) {
		HWT_TRY(hwt_vec_add(&pass->jobs, (struct hwt_job){ .cut = cut }, err));
		pass->bytes_in_all += cut->own_size;
	}
	while (pass->seams.count < flow->plan.streams.list.count)
		HWT_TRY(hwt_vec_add(&pass->seams, (struct seam){ .gap.kind = HWT_NOTHING_YET },
				    err));
	HWT_TRY(hwt_hits_init(&pass->hits, flow->recording, err));
	if (pass->options.wants_sideband_events)
		HWT_TRY(hwt_sideband_queue_init(&pass->sideband_events, flow->recording,
						&pass->selection, per_thread,
						pass->options.wants_absences, err));
	hwt_sideband_queue_start(&pass->sideband_events, 0);
	HWT_TRY(start_round(pass, per_thread ? &no_ops : pass->options.ops, true, err));
	if (!per_thread)
		return HWT_OK;
	HWT_TRY(end_round(pass, err));
	pass->sideband_events.end = pass->sideband_events.next;
	return list_threads(pass, err);
}

enum hwt_status hwt_pass_create(struct hwt_flow *flow, const struct hwt_pass_options *options,
				struct hwt_pass **pass, struct hwt_error *err)
{
	*pass = malloc(sizeof(**pass));
	if (!*pass)
		return hwt_no_memory(err);
	**pass = (struct hwt_pass){ .flow = flow,
				    .options = *options,
				    .selection = flow->options.selection };
	return start(*pass, err);
}

void hwt_pass_destroy(struct hwt_pass **handle)
{
	struct hwt_pass *pass = *handle;

	if (!pass)
		return;
	hwt_pool_destroy(&pass->pool);
	hwt_merge_fini(&pass->merge);
	hwt_vec_fini(&pass->jobs);
	hwt_vec_fini(&pass->lanes);
	hwt_vec_fini(&pass->seams);
	hwt_vec_fini(&pass->sightings);
	hwt_hits_fini(&pass->hits);
	hwt_sideband_queue_fini(&pass->sideband_events);
	free(pass);
	*handle = NULL;
}

static void give_sideband_event(struct hwt_pass *pass, const struct hwt_sideband_event *event,
				struct hwt_pass_item *item)
{
	struct hwt_flow *flow = pass->flow;

	pass->sideband_stream =
		(struct hwt_stream){ .cpu = event->cpu, .tid = HWT_NONE, .trace_id = HWT_NONE };
	flow->summary.samples += event->kind == HWT_SIDEBAND_SAMPLE;
	item->kind = HWT_PASS_SIDEBAND_EVENT;
	item->sideband_event = event;
	item->origin = (struct hwt_origin){
		.stream = &pass->sideband_stream,
		.task = hwt_history_task(&flow->recording->history, event->tid, event->stamp),
		.time = event->time,
		.stamp = event->stamp,
	};
}

enum hwt_status hwt_pass_next(struct hwt_pass *pass, struct hwt_pass_item *item,
			      struct hwt_error *err)
{
	struct hwt_sideband_queue *queue = &pass->sideband_events;

	for (;;) {
		const struct hwt_piece *piece = NULL;
		const struct hwt_cut *cut;

		if (pass->pool)
			HWT_TRY(hwt_merge_peek(&pass->merge, &piece, err));
		if (pass->pool && !piece)
			HWT_TRY(end_round(pass, err));

		const struct hwt_sideband_event *event =
			piece ? hwt_sideband_queue_take(queue, piece->stamp)
			      : hwt_sideband_queue_take_rest(queue);
		if (event) {
			give_sideband_event(pass, event, item);
		} else if (piece) {
			item->kind = HWT_PASS_OUTPUT;
			item->output = hwt_merge_take(&pass->merge,
						      hwt_sideband_queue_next_stamp(queue), &cut);
			item->segment = (size_t)(cut - pass->flow->plan.cuts.items);
		} else if (pass->next_sighting < pass->sightings.count) {
			HWT_TRY(start_next_thread(pass, err));
			continue;
		} else {
			item->kind = HWT_PASS_END;
		}
		return HWT_OK;
	}
}
