#include "flow/survey/surveying.h"

#include "base/limits.h"
#include "flow/pass.h"
#include "flow/stacks/summarizer.h"
#include "flow/survey/checkpoints.h"

/* How far a thread has got. */
struct progress {
	uint64_t instructions;
	size_t thread;	    /* its index in the survey, once it has run an instruction */
	size_t slice_count; /* of that one's */
	uint64_t pauses;    /* of the recorder, before its last instruction */
	uint64_t slice_end; /* in its segment */
	const struct hwt_missing_flow *missing; /* since its last instruction */
};

/* Origins from this serial number on are in the segment. */
struct segment_change {
	uint64_t serial;
	size_t segment;
};

struct surveyor {
	struct hwt_survey *survey;
	struct hwt_checkpointer checkpointer;
	bool is_first_pass; /* a later one finds all but the stacks made already */

	struct hwt_call_observers no_observers;
	struct hwt_summarizer_options summaries;
	struct hwt_summarizer *summarizers[HWT_MOST_WORKERS];

	/* Going into the look-ahead. It may hold events back, so their segments wait here. */
	struct hwt_origin origin;
	struct hwt_stack_event item;
	HWT_VEC(struct segment_change) changes;
	size_t next_change;

	/* Coming out of it. */
	size_t segment;
	uint64_t *passed;		   /* instructions, by segment */
	HWT_VEC(struct progress) progress; /* by the thread's number */
	size_t thread_count, gap_count;
	uint64_t slice_count, pauses;
	const struct hwt_missing_flow *last_pause;
	struct hwt_map reasons;
};

static void surveyor_fini(struct surveyor *s)
{
	hwt_checkpointer_fini(&s->checkpointer);
	for (size_t i = 0; i < HWT_COUNT(s->summarizers); i++)
		hwt_summarizer_destroy(s->summarizers[i]);
	hwt_vec_fini(&s->changes);
	free(s->passed);
	hwt_vec_fini(&s->progress);
	hwt_map_fini(&s->reasons);
}

/* ---- Gaps ---- */

static const struct hwt_missing_flow unexplained = { .kind = HWT_MISSING_UNEXPLAINED };

/* Gaps with one cause at one address share an object. NULL if memory ran out. */
static const struct hwt_missing_flow *reason_of(struct surveyor *s,
						const struct hwt_flow_event *event)
{
	struct hwt_missing_flow why = { .kind = HWT_MISSING_IN_GAP };
	uint64_t key[2];

	if (event->kind == HWT_FLOW_GAP) {
		why.stream = event->origin->stream;
		why.gap = event->gap;
		key[0] = (uintptr_t)why.gap.where.image * HWT_GAP_CAUSES + why.gap.cause;
		key[1] = hwt_hash_pair(why.gap.where.address, why.stream->index);
	} else {
		why.kind = HWT_MISSING_IN_PAUSE;
		why.pause = *event->sideband;
		key[0] = UINT64_MAX - why.pause.kind;
		key[1] = why.pause.aux_action;
	}

	struct hwt_missing_flow *kept =
		hwt_map_obtain(&s->reasons, key[0], key[1], &s->survey->reasons, sizeof(why));
	if (kept)
		*kept = why;
	return kept;
}

static enum hwt_status add_gap(struct surveyor *s, struct progress *progress, struct hwt_error *err)
{
	const struct hwt_surveyed_gap gap = { progress->instructions, progress->missing };

	progress->missing = NULL;
	if (!gap.why || !s->is_first_pass)
		return HWT_OK;
	HWT_TRY(hwt_check_limit(++s->gap_count, s->survey->most_gaps, "gaps to stop at", err));
	return hwt_vec_add(&s->survey->threads.items[progress->thread].gaps, gap, err);
}

/* ---- Instructions ---- */

static struct hwt_surveyed_thread *thread_of(const struct surveyor *s,
					     const struct progress *progress)
{
	return progress->instructions ? &s->survey->threads.items[progress->thread] : NULL;
}

static enum hwt_status start_thread(struct surveyor *s, const struct hwt_flow_event *event,
				    struct progress *progress, struct hwt_error *err)
{
	const struct hwt_surveyed_thread thread = { *event->origin, event->thread,
						    .known_until = HWT_NO_INSTRUCTION,
						    .fault.instruction = HWT_NO_INSTRUCTION };

	progress->thread = s->thread_count++;
	progress->slice_count = 0;
	progress->pauses = s->pauses;
	if (progress->missing == &unexplained)
		progress->missing = NULL;
	return s->is_first_pass ? hwt_vec_add(&s->survey->threads, thread, err) : HWT_OK;
}

static enum hwt_status start_slice(struct surveyor *s, const struct hwt_flow_event *event,
				   struct progress *progress, struct hwt_error *err)
{
	struct hwt_surveyed_thread *thread = &s->survey->threads.items[progress->thread];
	const struct hwt_slice *last = hwt_vec_last(&thread->slices);
	const struct hwt_planned_segment *planned =
		&s->survey->flow->plan.segments.items[s->segment];
	const struct hwt_slice slice = {
		.first = progress->instructions,
		.thread = progress->thread,
		.segment = s->segment,
		.segment_offset = s->passed[s->segment],
		.serial = s->slice_count++,
		.first_time = hwt_max(event->origin->time, last ? last->last_time : 0),
		.least_stamp = event->origin->stamp,
	};

	/* A snapshot's start lies anywhere, even at the very address where another one ended. */
	if (last && !progress->missing && !slice.segment_offset && !planned->position &&
	    planned->chunk->fragment->starts_anywhere)
		progress->missing = &unexplained;
	s->checkpointer.stacks.items[event->thread].needs_checkpoint = true;
	progress->slice_count++;
	return s->is_first_pass ? hwt_vec_add(&thread->slices, slice, err) : HWT_OK;
}

/* A run is about to be counted. A summary only ever continues the run before it. */
static enum hwt_status place_run(struct surveyor *s, const struct hwt_flow_event *event,
				 struct progress *progress, struct hwt_error *err)
{
	if (!progress->instructions ||
	    s->survey->threads.items[progress->thread].origin.task.space !=
		    event->origin->task.space)
		HWT_TRY(start_thread(s, event, progress, err));

	const struct hwt_surveyed_thread *thread = &s->survey->threads.items[progress->thread];
	if (!progress->slice_count ||
	    thread->slices.items[progress->slice_count - 1].segment != s->segment ||
	    progress->slice_end != s->passed[s->segment])
		HWT_TRY(start_slice(s, event, progress, err));
	if (progress->pauses != s->pauses)
		progress->missing = s->last_pause;
	progress->pauses = s->pauses;
	return add_gap(s, progress, err);
}

static void count(struct surveyor *s, const struct hwt_origin *origin, struct progress *progress,
		  uint64_t instructions)
{
	struct hwt_surveyed_thread *thread = &s->survey->threads.items[progress->thread];
	struct hwt_slice *slice = &thread->slices.items[progress->slice_count - 1];
	uint64_t first = progress->instructions;

	progress->instructions += instructions;
	progress->slice_end = s->passed[s->segment] += instructions;
	if (!s->is_first_pass)
		return;
	thread->origin = *origin;
	slice->end = progress->instructions;
	slice->last_time = hwt_max(hwt_max(slice->last_time, slice->first_time), origin->time);
	slice->least_stamp = hwt_min(slice->least_stamp, origin->stamp);
	slice->greatest_stamp = hwt_max(slice->greatest_stamp, origin->stamp);
	if (origin->is_excluded ||
	    !hwt_selection_admits_thread(&s->survey->flow->options.selection, origin))
		return;
	if (!thread->end)
		thread->first = first;
	thread->end = progress->instructions;
}

/* ---- Coming out of the look-ahead ---- */

static void find_segment(struct surveyor *s, const struct hwt_origin *origin)
{
	for (; s->next_change < s->changes.count &&
	       s->changes.items[s->next_change].serial <= origin->serial;
	     s->next_change++)
		s->segment = s->changes.items[s->next_change].segment;
	if (s->next_change == s->changes.count)
		s->next_change = s->changes.count = 0;
}

static enum hwt_status take_item(struct surveyor *s, const struct hwt_stack_event *item,
				 struct hwt_error *err)
{
	const struct hwt_flow_event *event = &item->event;
	struct progress *progress = &s->progress.items[event->thread];
	bool is_run = !item->summary && event->kind == HWT_FLOW_RUN;

	find_segment(s, event->origin);
	if (is_run)
		HWT_TRY(place_run(s, event, progress, err));
	HWT_TRY(hwt_checkpointer_take(&s->checkpointer, item,
				      is_run ? &s->survey->threads.items[progress->thread]
					     : thread_of(s, progress),
				      progress->instructions, err));
	if (is_run || item->summary) {
		count(s, event->origin, progress,
		      is_run ? event->run.insns : item->summary->total.instructions);
	} else if (event->kind == HWT_FLOW_BRANCH) {
		if (!progress->missing && (event->branch.flags & HWT_BRANCH_BEGIN) &&
		    s->checkpointer.effect.has_dropped)
			progress->missing = &unexplained;
	} else if (!progress->missing && !(progress->missing = reason_of(s, event))) {
		return hwt_no_memory(err);
	}
	return HWT_OK;
}

static enum hwt_status put_item(struct surveyor *s, const struct hwt_stack_event *item,
				struct hwt_error *err)
{
	HWT_TRY(hwt_lookahead_put(s->checkpointer.lookahead, item, err));
	while ((item = hwt_lookahead_next(s->checkpointer.lookahead))) {
		if (item->event.thread != HWT_NO_THREAD) {
			HWT_TRY(take_item(s, item, err));
		} else if (item->event.kind == HWT_FLOW_SIDEBAND) {
			s->pauses++;
			if (!(s->last_pause = reason_of(s, &item->event)))
				return hwt_no_memory(err);
		}
	}
	return HWT_OK;
}

/* ---- Going into it ---- */

static enum hwt_status take_origin(struct surveyor *s, const struct hwt_origin *origin,
				   struct hwt_error *err)
{
	const struct hwt_thread *known = hwt_threads_obtain(&s->survey->numbers, origin);
	uint64_t serial = s->origin.serial + 1; /* each worker kept its own count */

	if (!known)
		return hwt_no_memory(err);
	while (s->progress.count <= known->number) {
		HWT_TRY(hwt_vec_add(&s->checkpointer.stacks, (struct hwt_watched_stack){ 0 }, err));
		HWT_TRY(hwt_vec_add(&s->progress, (struct progress){ 0 }, err));
	}
	s->origin = *origin;
	s->origin.serial = serial;
	s->item.event.thread = known->number;
	return HWT_OK;
}

static enum hwt_status take_output(struct surveyor *s, const struct hwt_pass_item *output,
				   struct hwt_error *err)
{
	const struct segment_change change = { s->origin.serial + 1, output->segment };
	struct hwt_event_reader reader = { 0 };

	HWT_TRY(hwt_vec_add(&s->changes, change, err));
	for (hwt_event_reader_start(&reader, output->output); reader.next < reader.end;) {
		const struct hwt_origin *origin = hwt_stack_event_read(&reader, &s->item);

		HWT_TRY(origin ? take_origin(s, origin, err) : put_item(s, &s->item, err));
	}
	return HWT_OK;
}

static enum hwt_status take_sideband_event(struct surveyor *s, const struct hwt_pass_item *item,
					   struct hwt_error *err)
{
	struct hwt_origin origin = item->origin;
	struct hwt_flow_event event = { HWT_FLOW_SIDEBAND, &origin, HWT_NO_THREAD,
					.sideband = item->sideband_event };

	origin.serial = ++s->origin.serial;
	if (hwt_flow_event_is_absence(&event)) {
		event.thread = hwt_threads_find_sideband(&s->survey->numbers, &origin);
		if (event.thread >= s->progress.count)
			return HWT_OK;
	} else if (event.sideband->kind != HWT_SIDEBAND_PAUSE) {
		return HWT_OK;
	}
	return put_item(s, &(struct hwt_stack_event){ event, NULL }, err);
}

static enum hwt_status take_end(struct surveyor *s, struct hwt_error *err)
{
	HWT_TRY(put_item(s, &(struct hwt_stack_event){ .event.thread = HWT_NO_THREAD }, err));
	hwt_vec_each(progress, &s->progress) {
		if (progress->instructions)
			HWT_TRY(add_gap(s, progress, err));
	}
	return HWT_OK;
}

/* ---- The pass ---- */

static enum hwt_status prepare(struct surveyor *s, struct hwt_error *err)
{
	const struct hwt_flow *flow = s->survey->flow;

	s->is_first_pass = !s->survey->passes++;
	s->item.event.origin = &s->origin;
	s->summaries = (struct hwt_summarizer_options){
		.recording = flow->recording,
		.observers = &s->no_observers,
		.has_one_stream = flow->plan.streams.list.count == 1,
		.every_call_from = UINT64_MAX,
	};
	for (unsigned i = 0; i < flow->options.jobs; i++) {
		if (!(s->summarizers[i] = hwt_summarizer_create(&s->summaries)))
			return hwt_no_memory(err);
	}
	if (!(s->passed = calloc(flow->plan.segments.count + 1, sizeof(*s->passed))))
		return hwt_no_memory(err);
	return hwt_checkpointer_start(&s->checkpointer, err);
}

enum hwt_status hwt_survey_refocus(struct hwt_survey *survey, const struct hwt_slice *slice,
				   uint64_t instruction, struct hwt_error *err)
{
	struct surveyor s HWT_CLEANUP(surveyor_fini) = {
		survey, .checkpointer = { survey, slice, .focus_instruction = instruction }
	};
	struct hwt_pass *pass HWT_CLEANUP(hwt_pass_destroy) = NULL;
	struct hwt_sink_ops ops = { 0 };

	/* Every thread must be counted, or the others' places in a segment would not be known. */
	const struct hwt_selection times = hwt_selection_of_times(&survey->flow->options.selection);
	const struct hwt_pass_options options = { &ops,
						  s.summarizers,
						  sizeof(struct hwt_summarizer *),
						  &times,
						  .wants_sideband_events = true,
						  .wants_absences = true };

	hwt_summarizer_attach(&ops, false);
	HWT_TRY(prepare(&s, err));
	HWT_TRY(hwt_pass_create(survey->flow, &options, &pass, err));
	for (struct hwt_pass_item item;;) {
		HWT_TRY(hwt_pass_next(pass, &item, err));
		if (item.kind == HWT_PASS_END)
			return take_end(&s, err);
		HWT_TRY(item.kind == HWT_PASS_OUTPUT ? take_output(&s, &item, err)
						     : take_sideband_event(&s, &item, err));
	}
}

enum hwt_status hwt_survey_make(struct hwt_survey *survey, struct hwt_error *err)
{
	return hwt_survey_refocus(survey, NULL, 0, err);
}
