#include "flow/flow.h"

#include "decoders/intel-pt/intel_pt.h"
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

/* One trip through some of the segments. */
struct pass {
	struct hwt_flow *flow;
	const struct hwt_sink *sink;
	struct hwt_selection selection;
	HWT_VEC(struct hwt_job) jobs;
	HWT_VEC(struct hwt_lane) lanes;

	/* The first pass keeps the accounts, and for --per-thread finds the threads. */
	HWT_VEC(struct seam) seams; /* by stream */
	uint64_t bytes_done, bytes_in_all;
	HWT_VEC(struct sighting) sightings;
	struct hwt_hits hits;

	struct hwt_sideband_queue sideband_events;
};

static void pass_fini(struct pass *pass)
{
	hwt_vec_fini(&pass->jobs);
	hwt_vec_fini(&pass->lanes);
	hwt_vec_fini(&pass->seams);
	hwt_vec_fini(&pass->sightings);
	hwt_hits_fini(&pass->hits);
	hwt_sideband_queue_fini(&pass->sideband_events);
}

enum hwt_status hwt_flow_init(struct hwt_flow *flow, struct hwt_recording *recording,
			      const struct hwt_flow_options *options, struct hwt_error *err)
{
	flow->recording = recording;
	flow->options = *options;
	if (recording->metadata.protocol || !options->wants_samples || !recording->samples)
		HWT_TRY(hwt_recording_check_decodable(recording, !options->wants_only_hw_events,
						      err));
	if (options->engine == HWT_ENGINE_REFERENCE &&
	    recording->metadata.protocol == HWT_PROTOCOL_INTEL_PT && !hwt_intel_pt_has_library())
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"this hwtrace was built without libipt, so it has no reference "
				"engine for Intel PT");
	HWT_TRY(hwt_plan_make(&flow->plan, recording, options->segment_size, options->jobs, err));

	flow->decoders = calloc(options->jobs, sizeof(*flow->decoders));
	if (!flow->decoders)
		return hwt_no_memory(err);
	for (unsigned i = 0; i < options->jobs; i++)
		hwt_walker_init(&flow->decoders[i].walker, &recording->history,
				&recording->metadata);
	return HWT_OK;
}

void hwt_flow_fini(struct hwt_flow *flow)
{
	for (unsigned i = 0; flow->decoders && i < flow->options.jobs; i++) {
		hwt_walker_fini(&flow->decoders[i].walker);
		hwt_window_fini(&flow->decoders[i].window);
	}
	free(flow->decoders);
	hwt_summary_fini(&flow->summary);
	hwt_plan_fini(&flow->plan);
}

static void *sink_state(const struct hwt_sink *sink, unsigned number)
{
	return sink->states ? (char *)sink->states + number * sink->state_size : NULL;
}

static bool count_range(const struct pass *pass, struct hwt_range *range)
{
	void *state = sink_state(pass->sink, pass->flow->options.jobs);
	bool is_counted = !range->start.image || pass->sink->ops->count_range(state, range, 1);

	*range = (struct hwt_range){ .size = 0 };
	return is_counted;
}

/* Joins the parts of a range that a cut fell in. False if memory ran out. */
static bool join_ranges(const struct pass *pass, struct hwt_range *open,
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
	struct pass *pass = context;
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
	if (pass->sink->ops->count_range && !join_ranges(pass, &seam->range, result))
		return hwt_no_memory(err);
	if (pass->flow->options.progress)
		pass->flow->options.progress(pass->bytes_done += job->cut->own_size,
					     pass->bytes_in_all);
	hwt_hits_observe(&pass->hits, job);
	return hwt_summary_add(&pass->flow->summary, stream, result, err);
}

static enum hwt_status write_sideband_event(struct pass *pass,
					    const struct hwt_sideband_event *sideband_event,
					    struct hwt_error *err)
{
	const struct hwt_sink *sink = pass->sink;
	struct hwt_flow *flow = pass->flow;
	struct hwt_stream stream = { .cpu = sideband_event->cpu,
				     .tid = HWT_NONE,
				     .trace_id = HWT_NONE };
	struct hwt_origin origin = {
		.stream = &stream,
		.task = hwt_history_task(&flow->recording->history, sideband_event->tid,
					 sideband_event->stamp),
		.time = sideband_event->time,
		.stamp = sideband_event->stamp,
	};

	flow->summary.samples += sideband_event->kind == HWT_SIDEBAND_SAMPLE;
	HWT_TRY(sink->sideband_event(sink_state(sink, flow->options.jobs), sideband_event, &origin,
				     sink->out ? &sink->out->pending : NULL, err));
	return sink->out ? hwt_output_spill(sink->out, err) : HWT_OK;
}

static enum hwt_status write_output(void *context, uint64_t stamp, const uint8_t *bytes,
				    size_t size, struct hwt_error *err)
{
	struct pass *pass = context;

	for (const struct hwt_sideband_event *sideband_event;
	     pass->sink->sideband_event &&
	     (sideband_event = hwt_sideband_queue_take(&pass->sideband_events, stamp));)
		HWT_TRY(write_sideband_event(pass, sideband_event, err));
	if (pass->sink->consume)
		return pass->sink->consume(sink_state(pass->sink, pass->flow->options.jobs),
					   hwt_cursor_over(bytes, size), err);
	return hwt_output_write(pass->sink->out, bytes, size, err);
}

static enum hwt_status form_lanes(struct pass *pass, struct hwt_error *err)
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

/* Decodes `pass->jobs`, which are in the plan's order. */
static enum hwt_status run_pass(struct pass *pass, const struct hwt_sink *sink, bool is_first,
				struct hwt_error *err)
{
	struct hwt_pool *pool HWT_CLEANUP(hwt_pool_destroy) = NULL;
	struct hwt_flow *flow = pass->flow;

	pass->sink = sink;
	HWT_TRY(form_lanes(pass, err));
	for (unsigned i = 0; i < flow->options.jobs; i++)
		hwt_walker_aim(&flow->decoders[i].walker, &pass->selection, sink->ops,
			       sink_state(sink, i));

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
	struct hwt_merge_hooks hooks = {
		.accept = is_first ? keep_accounts : NULL,
		.write = write_output,
		.write_each_piece = sink->sideband_event &&
				    !hwt_sideband_queue_is_empty(&pass->sideband_events),
		.context = pass,
	};
	HWT_TRY(hwt_pool_create(&setup, &pool, err));
	HWT_TRY(hwt_merge(pool, setup.lanes, setup.lane_count, &hooks, err));
	HWT_TRY(hwt_pool_finish(pool, err));
	for (const struct hwt_sideband_event *sideband_event;
	     sink->sideband_event &&
	     (sideband_event = hwt_sideband_queue_take_rest(&pass->sideband_events));)
		HWT_TRY(write_sideband_event(pass, sideband_event, err));
	return HWT_OK;
}

static int by_thread(const void *a, const void *b)
{
	const struct sighting *x = a, *y = b;

	return x->thread != y->thread ? hwt_compare(x->thread, y->thread)
				      : hwt_compare((uintptr_t)x->cut, (uintptr_t)y->cut);
}

/* Goes again through the segments of each thread that the first pass saw. */
static enum hwt_status run_thread_by_thread(struct pass *pass, const struct hwt_sink *sink,
					    struct hwt_error *err)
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

	for (size_t next = 0; next < pass->sightings.count;) {
		uint64_t thread = pass->sightings.items[next].thread;

		pass->jobs.count = 0;
		for (size_t end = hwt_vec_rank(&pass->sightings, thread, thread); next < end;
		     next++) {
			struct hwt_job job = { .cut = pass->sightings.items[next].cut };

			if (job.cut && (!pass->jobs.count ||
					pass->jobs.items[pass->jobs.count - 1].cut != job.cut))
				HWT_TRY(hwt_vec_add(&pass->jobs, job, err));
		}
		pass->selection.thread_key = thread;
		hwt_sideband_queue_start(&pass->sideband_events, thread);
		HWT_TRY(run_pass(pass, sink, false, err));
	}
	return HWT_OK;
}

enum hwt_status hwt_flow_run(struct hwt_flow *flow, const struct hwt_sink *sink,
			     struct hwt_error *err)
{
	static const struct hwt_sink_ops no_ops;
	static const struct hwt_sink nowhere = { .ops = &no_ops };
	struct pass pass HWT_CLEANUP(pass_fini) = { .flow = flow,
						    .selection = flow->options.selection };

	hwt_summary_fini(&flow->summary);
	flow->summary = (struct hwt_summary){ .gaps = 0 };
	hwt_vec_each(cut, &flow->plan.cuts) {
		HWT_TRY(hwt_vec_add(&pass.jobs, (struct hwt_job){ .cut = cut }, err));
		pass.bytes_in_all += cut->own_size;
	}
	while (pass.seams.count < flow->plan.streams.list.count)
		HWT_TRY(hwt_vec_add(&pass.seams, (struct seam){ .gap.kind = HWT_NOTHING_YET },
				    err));

	bool per_thread = flow->options.per_thread;

	HWT_TRY(hwt_hits_init(&pass.hits, flow->recording, err));
	if (sink->sideband_event)
		HWT_TRY(hwt_sideband_queue_init(&pass.sideband_events, flow->recording,
						&pass.selection, per_thread, sink->wants_absences,
						err));
	hwt_sideband_queue_start(&pass.sideband_events, 0);
	HWT_TRY(run_pass(&pass, per_thread ? &nowhere : sink, true, err));
	hwt_vec_each(seam, &pass.seams) {
		if (!count_range(&pass, &seam->range))
			return hwt_no_memory(err);
	}
	hwt_hits_judge(&pass.hits, flow->recording);
	return per_thread ? run_thread_by_thread(&pass, sink, err) : HWT_OK;
}
