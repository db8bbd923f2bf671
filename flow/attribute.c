#include "flow/attribute.h"

#include "base/causes.h"
#include "base/workers.h"
#include "flow/resumes.h"
#include "flow/timeslices.h"

#define FIRST_CONTEXT_WITHIN HWT_KIB(16)

/* One chunk of a stream, and the stamps between which it was traced. */
struct job {
	const struct hwt_planned_segment *segments;
	size_t segment_count;
	uint64_t from, until;
	bool lacks_thread, lacks_program; /* in the result */
};

/* The state that all worker threads share. */
struct attributing {
	const struct hwt_chunk *chunks;
	struct hwt_attributions *attributions; /* one for each chunk */
	const struct hwt_recording *recording;
	bool has_times;
	HWT_VEC(struct job) jobs;
	struct hwt_resumes resumes;

	pthread_mutex_t lock; /* for the members below */
	bool has_looked_for_switches;
	struct hwt_etm_switch_points switch_points;
};

static void attributing_fini(struct attributing *a)
{
	hwt_vec_fini(&a->jobs);
	hwt_resumes_fini(&a->resumes);
}

struct work {
	struct attributing *shared;
	const struct hwt_history *history;
	struct job *job;
	const struct hwt_chunk *chunk;
	struct hwt_window window;
	struct hwt_timeslices slices;
	struct hwt_etm_splitter splitter;
	HWT_VEC(struct hwt_interval_owner) owners;
	struct hwt_candidates candidates;
	bool sees_switches;
};

static void work_fini(struct work *w)
{
	hwt_window_fini(&w->window);
	hwt_timeslices_fini(&w->slices);
	hwt_vec_fini(&w->splitter.list);
	hwt_vec_fini(&w->owners);
	hwt_candidates_fini(&w->candidates);
}

/* ---- Reading the trace ---- */

/* Finding the switch points loads the kernel's symbols, so it waits until trace needs them. */
static struct hwt_etm_switch_points switch_points(struct attributing *a)
{
	pthread_mutex_lock(&a->lock);
	if (!a->has_looked_for_switches && !a->recording->metadata.user_only)
		a->switch_points = hwt_etm_find_switch_points(&a->recording->history);
	a->has_looked_for_switches = true;
	pthread_mutex_unlock(&a->lock);
	return a->switch_points;
}

/* Each start of tracing decides anew whether there are context IDs. */
static enum hwt_status may_lack_ids(struct work *w, bool *lacks, struct hwt_error *err)
{
	struct hwt_cursor start;

	*lacks = w->slices.starts > 1 || w->history->is_seen_from_container;
	if (*lacks)
		return HWT_OK;
	hwt_window_seek(&w->window, &w->shared->recording->perf.file, w->chunk->fragment,
			w->chunk->stream->trace_id, (struct hwt_bookmark){ 0 });
	HWT_TRY(hwt_window_view(&w->window, 0, FIRST_CONTEXT_WITHIN, &start, err));
	*lacks = !hwt_etm_names_thread(w->chunk->stream->etm, start);
	return HWT_OK;
}

static enum hwt_status split(struct work *w, struct hwt_error *err)
{
	int ring = w->chunk->stream->tid;

	for (const struct hwt_planned_segment *planned = w->job->segments;
	     planned < w->job->segments + w->job->segment_count; planned++) {
		struct hwt_segment segment;

		HWT_TRY(hwt_planned_segment_load(planned, &w->shared->recording->perf.file,
						 &w->window, &segment, err));
		hwt_etm_split(&w->splitter, hwt_cursor_split(&segment.bytes, planned->own_size),
			      planned->position);
	}
	if (w->splitter.out_of_memory || !hwt_vec_reserve(&w->owners, w->splitter.list.count))
		return hwt_no_memory(err);
	hwt_vec_each(interval, &w->splitter.list) {
		bool by_ring = ring != HWT_NONE || w->history->is_seen_from_container;

		w->owners.items[w->owners.count++] =
			(struct hwt_interval_owner){ interval, w->job->from, w->job->until,
						     by_ring ? ring : interval->tid, NULL };
	}
	return HWT_OK;
}

/* ---- Threads ---- */

static bool lacks_thread(const struct work *w, bool of_user_code)
{
	hwt_vec_each(owner, &w->owners) {
		if (owner->tid == HWT_NONE && (owner->interval->is_user || !of_user_code))
			return true;
	}
	return false;
}

static enum hwt_status find_threads(struct work *w, struct hwt_error *err)
{
	hwt_timeslices_match(&w->slices, w->shared->recording, w->chunk, w->sees_switches,
			     w->owners.items, w->owners.count);
	hwt_vec_each(owner, &w->owners) {
		if (owner->tid == HWT_NONE)
			owner->tid = hwt_timeslices_thread(&w->slices, owner->from, owner->until);
	}
	if (w->shared->has_times || !lacks_thread(w, true))
		return HWT_OK;
	hwt_vec_each(slice, &w->slices.list)
		HWT_TRY(hwt_candidates_add(&w->candidates, w->history, slice->tid, slice->from,
					   slice->until, err));
	return hwt_candidates_match(&w->candidates, w->owners.items, w->owners.count, false,
				    w->chunk->stream->etm, w->history, err);
}

/* ---- Programs ---- */

static int in_order(const void *a, const void *b)
{
	return hwt_compare((uintptr_t)((const struct hwt_interval_owner *)a)->interval,
			   (uintptr_t)((const struct hwt_interval_owner *)b)->interval);
}

static int by_thread(const void *a, const void *b)
{
	const struct hwt_interval_owner *x = a, *y = b;

	return x->tid != y->tid ? hwt_compare(x->tid, y->tid) : in_order(a, b);
}

/* A thread that executes a program takes its process's ID, but keeps its context ID for a while. */
static enum hwt_status add_process(struct work *w, const struct hwt_interval_owner *owners,
				   size_t count, struct hwt_error *err)
{
	struct hwt_candidate *own = hwt_vec_last(&w->candidates.list);
	struct hwt_task thread = hwt_history_task(w->history, owners->tid, w->job->until);
	int pid = thread.pid;

	if (!own || pid == own->tid)
		return HWT_OK;
	for (uint64_t end = hwt_max(own->from, thread.since);
	     (end = hwt_history_task_end(w->history, pid, end)) < w->job->until;) {
		const struct hwt_space *space = hwt_history_task(w->history, pid, ++end).space;

		if (space == own->space)
			continue;
		for (size_t i = 0; i < count; i++) {
			if (!hwt_is_entry_point(space, owners[i].interval->start))
				continue;
			own->until = end - 1;
			return hwt_candidates_add(&w->candidates, w->history, pid, end,
						  w->job->until, err);
		}
		break;
	}
	return HWT_OK;
}

static enum hwt_status find_program(struct work *w, struct hwt_interval_owner *owners, size_t count,
				    struct hwt_error *err)
{
	w->candidates.list.count = 0;
	HWT_TRY(hwt_candidates_add(&w->candidates, w->history, owners->tid, w->job->from,
				   w->job->until, err));
	HWT_TRY(add_process(w, owners, count, err));
	if (w->candidates.list.count > 1) {
		HWT_TRY(hwt_candidates_match(&w->candidates, owners, count, true,
					     w->chunk->stream->etm, w->history, err));
		for (size_t i = 0; i < count; i++)
			w->job->lacks_program |= owners[i].interval->is_user && !owners[i].space;
	} else if (w->candidates.list.count) {
		for (size_t i = 0; i < count; i++)
			owners[i].space = w->candidates.list.items->space;
	}
	hwt_resumes_match(&w->shared->resumes, w->chunk->stream->cpu, w->job->from, w->job->until,
			  owners, count);
	return HWT_OK;
}

static enum hwt_status find_programs(struct work *w, struct hwt_error *err)
{
	hwt_vec_sort(&w->owners, by_thread);
	for (size_t first = 0, end; first < w->owners.count; first = end) {
		struct hwt_interval_owner *owners = &w->owners.items[first];

		for (end = first; end < w->owners.count && w->owners.items[end].tid == owners->tid;)
			end++;
		if (owners->tid != HWT_NONE)
			HWT_TRY(find_program(w, owners, end - first, err));
	}
	hwt_vec_sort(&w->owners, in_order);

	/* No interval ran later than the one after it. */
	for (size_t i = w->owners.count; i-- > 1;)
		w->owners.items[i - 1].until =
			hwt_max(hwt_min(w->owners.items[i - 1].until, w->owners.items[i].until),
				w->owners.items[i - 1].from);
	return HWT_OK;
}

/* ---- All together ---- */

static enum hwt_status add(struct work *w, struct hwt_attribution next, struct hwt_error *err)
{
	struct hwt_attributions *all = &w->shared->attributions[w->chunk - w->shared->chunks];
	const struct hwt_attribution *last = hwt_vec_last(&all->list);

	if (last && last->tid == next.tid && last->space == next.space && last->stamp == next.stamp)
		return HWT_OK;
	w->job->lacks_thread |= next.tid == HWT_NONE && !w->shared->has_times;
	next.position = last ? next.position : 0;
	return hwt_vec_add(&all->list, next, err);
}

static enum hwt_status add_owners(struct work *w, struct hwt_error *err)
{
	hwt_vec_each(owner, &w->owners) {
		const struct hwt_etm_interval *interval = owner->interval;
		struct hwt_attribution next = { interval->position, owner->until, owner->tid,
						owner->space };
		bool has_id = w->chunk->stream->tid != HWT_NONE ||
			      (interval->tid != HWT_NONE && !w->history->is_seen_from_container);

		if (!interval->is_user && !next.space)
			next.space = hwt_history_task(w->history, next.tid, next.stamp).space;
		HWT_TRY(add(w, next, err));

		/* The kernel may have switched threads unseen. */
		if (interval->kernel_position && !has_id && !w->sees_switches) {
			next.position = interval->kernel_position;
			next.tid = hwt_timeslices_thread(&w->slices, owner->from, w->job->until);
			HWT_TRY(add(w, next, err));
		}
	}
	return HWT_OK;
}

static enum hwt_status attribute_chunk(void *shared, size_t index, struct hwt_error *err)
{
	struct attributing *a = shared;
	struct job *job = &a->jobs.items[index];
	const struct hwt_stream *stream = job->segments->chunk->stream;
	struct work w HWT_CLEANUP(work_fini) = { .shared = a,
						 .history = &a->recording->history,
						 .job = job,
						 .chunk = job->segments->chunk,
						 .splitter.cpu = stream->etm };
	bool lacks_ids = false;

	if (stream->tid == HWT_NONE && w.history->off_cpu.are_known) {
		HWT_TRY(hwt_timeslices_list(&w.slices, a->recording, w.chunk, job->from, job->until,
					    err));
		job->from = w.slices.list.items->from;
		HWT_TRY(may_lack_ids(&w, &lacks_ids, err));
	}

	bool needs_stamps =
		!a->has_times &&
		(a->resumes.list.count || hwt_history_has_exec(w.history, job->from, job->until));
	if (!lacks_ids && !needs_stamps)
		return HWT_OK;
	if (lacks_ids) {
		w.splitter.switch_points = switch_points(a);
		w.sees_switches = w.splitter.switch_points.resumed &&
				  !(stream->etm->config & HWT_TRCCONFIGR_RETURN_STACK);
	}
	HWT_TRY(split(&w, err));
	if (lacks_ids && lacks_thread(&w, false)) {
		HWT_TRY(find_threads(&w, err));
	} else if (!needs_stamps) {
		return HWT_OK;
	} else {
		hwt_vec_each(owner, &w.owners) {
			if (owner->tid == HWT_NONE)
				owner->tid = w.chunk->fragment->aux_ranges.items->tid;
		}
	}
	if (!a->has_times)
		HWT_TRY(find_programs(&w, err));
	return add_owners(&w, err);
}

/* A chunk was traced after the one before it was collected. */
static enum hwt_status list_jobs(struct attributing *a, const struct hwt_planned_segment *segments,
				 size_t count, struct hwt_error *err)
{
	for (const struct hwt_planned_segment *planned = segments; planned < segments + count;
	     planned++) {
		struct job *last = hwt_vec_last(&a->jobs);
		const struct hwt_chunk *chunk = planned->chunk;
		struct job job = { planned, 1, .until = chunk->fragment->aux_ranges.items->stamp };

		if (last && last->segments->chunk == chunk) {
			last->segment_count++;
			continue;
		}
		if (last && last->segments->chunk->stream == chunk->stream &&
		    last->until < job.until)
			job.from = last->until;
		if (chunk->stream->etm && hwt_etm_can_attribute(chunk->stream->etm))
			HWT_TRY(hwt_vec_add(&a->jobs, job, err));
	}
	return HWT_OK;
}

static void note_limits(const struct attributing *a, struct hwt_notes *notes)
{
	hwt_vec_each(job, &a->jobs) {
		if (job->lacks_thread)
			hwt_note_for(
				notes, HWT_NOTE_NOTICE,
				a->recording->metadata.user_only
					? HWT_CAUSE_UNKNOWN_THREAD_IN_USER_TRACE
					: HWT_CAUSE_UNKNOWN_THREAD,
				"some trace has no context IDs, as in a container, and the switch "
				"records do not settle whose it is, so it is shown as thread -1");
		if (job->lacks_program)
			hwt_note(
				notes, HWT_NOTE_NOTICE,
				"some trace near an exec does not show which of the programs it is "
				"from, and is left as a gap");
	}
}

enum hwt_status hwt_attribute_segments(struct hwt_planned_segment *segments, size_t count,
				       const struct hwt_streams *streams,
				       struct hwt_recording *recording, unsigned jobs,
				       struct hwt_attributions **attributions,
				       struct hwt_error *err)
{
	const struct hwt_metadata *metadata = &recording->metadata;
	struct attributing a HWT_CLEANUP(attributing_fini) = {
		.chunks = streams->chunks.items,
		.recording = recording,
		.has_times = metadata->timebase.conv.valid && metadata->timebase.records_have_time,
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};

	/* The emulated source ends an AUX record at each change of thread or program. */
	if (metadata->protocol != HWT_PROTOCOL_CS_ETM || !metadata->trace_event ||
	    recording->emulator || (a.has_times && metadata->user_only) || !count)
		return HWT_OK;
	*attributions = a.attributions = calloc(streams->chunks.count, sizeof(*a.attributions));
	if (!a.attributions)
		return hwt_no_memory(err);
	HWT_TRY(list_jobs(&a, segments, count, err));
	HWT_TRY(hwt_resumes_list(&a.resumes, recording, err));
	HWT_TRY(hwt_parallel_for(a.jobs.count, jobs, attribute_chunk, &a, err));
	for (struct hwt_planned_segment *planned = segments; planned < segments + count; planned++)
		planned->attributions = &a.attributions[planned->chunk - a.chunks];
	note_limits(&a, &recording->notes);
	return HWT_OK;
}
