#include "flow/flow.h"

#include "decoders/intel-pt/intel_pt.h"
#include "flow/merge.h"

/* A thread ran in a segment. */
struct sighting {
	uint64_t thread;
	struct hwt_cut *cut;
};

/* One trip through some of the segments. */
struct pass {
	struct hwt_flow *flow;
	const struct hwt_sink *sink;
	struct hwt_selection selection;
	HWT_VEC(struct hwt_job) jobs;
	HWT_VEC(struct hwt_lane) lanes;

	/* The first pass keeps the accounts, and for --per-thread finds the threads. */
	HWT_VEC(struct hwt_gap_state) gap_states; /* by stream */
	HWT_VEC(struct sighting) sightings;

	/* Switches to untraced CPUs, by thread; those of the current thread are `next` to `end`. */
	HWT_VEC(struct hwt_switch) absences;
	size_t next_absence, absences_end;
	bool has_written;
};

static void pass_fini(struct pass *pass)
{
	hwt_vec_fini(&pass->jobs);
	hwt_vec_fini(&pass->lanes);
	hwt_vec_fini(&pass->gap_states);
	hwt_vec_fini(&pass->sightings);
	hwt_vec_fini(&pass->absences);
}

enum hwt_status hwt_flow_init(struct hwt_flow *flow, struct hwt_recording *recording,
			      const struct hwt_flow_options *options, struct hwt_error *err)
{
	flow->recording = recording;
	flow->options = *options;
	HWT_TRY(hwt_recording_check_decodable(recording, err));
	if (options->engine == HWT_ENGINE_REFERENCE &&
	    recording->metadata.protocol == HWT_PROTOCOL_INTEL_PT && !hwt_intel_pt_has_library())
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"this hwtrace was built without libipt, so it has no reference "
				"engine for Intel PT");
	HWT_TRY(hwt_plan_make(&flow->plan, recording, options->segment_size, err));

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

static enum hwt_status keep_accounts(void *context, struct hwt_job *job, struct hwt_error *err)
{
	struct pass *pass = context;
	const struct hwt_stream *stream = job->cut->share->stream;
	struct hwt_gap_state *before = &pass->gap_states.items[stream->index];
	struct hwt_yield *yield = job->yield;

	if (before->kind == HWT_IN_GAP && yield->opening.kind == HWT_IN_GAP &&
	    before->tid == yield->opening.tid)
		job->cut->continues_gap = yield->gaps.items[0].touches = true;
	if (yield->closing.kind != HWT_NOTHING_YET)
		*before = yield->closing;

	hwt_vec_each(thread, &yield->threads) {
		if (pass->flow->options.per_thread)
			HWT_TRY(hwt_vec_add(&pass->sightings,
					    ((struct sighting){ *thread, job->cut }), err));
	}
	return hwt_summary_add(&pass->flow->summary, stream, yield, err);
}

/* Marks, once, that the thread has been on untraced CPUs since its last output. */
static void mark_absence(struct pass *pass, uint64_t time)
{
	const struct hwt_switch *first = NULL;

	for (; pass->next_absence < pass->absences_end &&
	       pass->absences.items[pass->next_absence].time < time;
	     pass->next_absence++) {
		if (!first)
			first = &pass->absences.items[pass->next_absence];
	}
	if (!first || !pass->has_written || !pass->sink->ops->away)
		return;

	struct hwt_stream untraced = { .cpu = first->cpu, .tid = HWT_NONE, .trace_id = HWT_NONE };
	struct hwt_origin origin = {
		.stream = &untraced,
		.task = hwt_history_task(&pass->flow->recording->history, first->tid, first->stamp),
		.time = first->time,
	};
	pass->sink->ops->away(sink_state(pass->sink, pass->flow->options.jobs), &origin,
			      &pass->sink->out->pending);
}

static enum hwt_status write_output(void *context, uint64_t time, const uint8_t *bytes, size_t size,
				    struct hwt_error *err)
{
	struct pass *pass = context;

	mark_absence(pass, time);
	pass->has_written = true;
	return hwt_outlet_write(pass->sink->out, bytes, size, err);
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
	pass->has_written = false;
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
		.write_each_piece = pass->next_absence < pass->absences_end,
		.context = pass,
	};
	HWT_TRY(hwt_pool_create(&setup, &pool, err));
	return hwt_merge(pool, setup.lanes, setup.lane_count, &hooks, err);
}

static int by_thread(const void *a, const void *b)
{
	const struct sighting *x = a, *y = b;

	return x->thread != y->thread ? hwt_compare(x->thread, y->thread)
				      : hwt_compare(x->cut, y->cut);
}

static int by_tid_then_time(const void *a, const void *b)
{
	const struct hwt_switch *x = a, *y = b;

	return x->tid != y->tid ? hwt_compare(x->tid, y->tid) : hwt_compare(x->time, y->time);
}

static enum hwt_status find_absences(struct pass *pass, struct hwt_error *err)
{
	const struct hwt_recording *recording = pass->flow->recording;

	hwt_vec_each(entry, &recording->history.switches) {
		if (entry->tid > 0 && entry->cpu != HWT_NONE &&
		    !hwt_idset_admits(&recording->traced_cpus, entry->cpu))
			HWT_TRY(hwt_vec_add(&pass->absences, *entry, err));
	}
	hwt_vec_sort(&pass->absences, by_tid_then_time);
	return HWT_OK;
}

/* Goes again through the segments of each thread that the first pass saw. */
static enum hwt_status run_thread_by_thread(struct pass *pass, const struct hwt_sink *sink,
					    struct hwt_error *err)
{
	HWT_TRY(find_absences(pass, err));
	hwt_vec_sort(&pass->sightings, by_thread);
	pass->selection.by_thread = true;

	for (size_t next = 0; next < pass->sightings.count;) {
		uint64_t thread = pass->sightings.items[next].thread;
		int64_t tid = (int32_t)(thread >> 32);

		pass->jobs.count = 0;
		for (size_t end = hwt_vec_rank(&pass->sightings, thread, thread); next < end;
		     next++) {
			struct hwt_job job = { .cut = pass->sightings.items[next].cut };

			if (!pass->jobs.count ||
			    pass->jobs.items[pass->jobs.count - 1].cut != job.cut)
				HWT_TRY(hwt_vec_add(&pass->jobs, job, err));
		}
		pass->selection.thread_key = thread;
		pass->next_absence = hwt_vec_rank(&pass->absences, tid, tid - 1);
		pass->absences_end = hwt_vec_rank(&pass->absences, tid, tid);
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

	hwt_vec_each(cut, &flow->plan.cuts)
		HWT_TRY(hwt_vec_add(&pass.jobs, (struct hwt_job){ .cut = cut }, err));
	while (pass.gap_states.count < flow->plan.streams.list.count)
		HWT_TRY(hwt_vec_add(&pass.gap_states,
				    (struct hwt_gap_state){ .kind = HWT_NOTHING_YET }, err));

	if (!flow->options.per_thread)
		return run_pass(&pass, sink, true, err);
	HWT_TRY(run_pass(&pass, &nowhere, true, err));
	return run_thread_by_thread(&pass, sink, err);
}
