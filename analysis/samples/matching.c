#include "analysis/samples/matching.h"

#include "analysis/samples/exceptions.h"
#include "analysis/samples/thread_stack.h"
#include "flow/cursor.h"

struct thread {
	struct hwt_thread_stack stack;
	struct hwt_exceptions exceptions;
	bool has_started, has_ended;
	size_t next, end;     /* its samples that are still to be placed */
	uint64_t now, before; /* its last two times */
	uint64_t old_frames;  /* those up to this serial were entered before the next sample */
};

struct matcher {
	struct hwt_matches *matches;
	const struct hwt_recording *recording;
	struct hwt_thread_stacks stacks;
	HWT_VEC(struct thread) threads;
	bool clock_leads; /* flow has the time of the next timestamp, and not of the last */
	HWT_VEC(struct hwt_stamp) pauses;
	struct hwt_sample draft;
};

static void matcher_fini(struct matcher *m)
{
	hwt_vec_each(thread, &m->threads) {
		hwt_exceptions_fini(&thread->exceptions);
		hwt_thread_stack_fini(&thread->stack);
	}
	hwt_vec_fini(&m->threads);
	hwt_thread_stacks_fini(&m->stacks);
	hwt_vec_fini(&m->pauses);
	hwt_sample_fini(&m->draft);
}

/* ---- Placing one sample ---- */

static bool was_paused(const struct matcher *m, uint64_t from, uint64_t until)
{
	return hwt_vec_rank(&m->pauses, value, from) < hwt_vec_rank(&m->pauses, value, until);
}

static bool may_hold(const struct matcher *m, const struct hwt_exception *exception,
		     const struct hwt_matched_sample *sample)
{
	if (sample->time < exception->from || sample->time > exception->until ||
	    was_paused(m, exception->from, sample->time))
		return false;

	/* A sample in the untraced kernel belongs to any exception then open that returned. */
	if (m->recording->metadata.user_only && hwt_location_is_in_kernel(&sample->ip))
		return exception->has_returned;
	return exception->address == sample->ip.address &&
	       (sample->cpu == HWT_NONE || exception->cpu == HWT_NONE ||
		sample->cpu == exception->cpu);
}

static bool are_equal(const struct hwt_buffer *a, const struct hwt_buffer *b)
{
	return a->size == b->size && (!a->size || memcmp(a->bytes, b->bytes, a->size) == 0);
}

/* Takes what all the exceptions that may hold the sample agree on. The stack goes to the draft. */
static enum hwt_status take_from_exceptions(struct matcher *m, struct thread *thread,
					    const struct hwt_matched_sample *sample,
					    bool *has_stack, const struct hwt_buffer **branches,
					    struct hwt_error *err)
{
	struct hwt_exception *found = NULL;

	hwt_vec_each(exception, &thread->exceptions.list) {
		if (sample->time <= thread->exceptions.doubtful_until ||
		    !may_hold(m, exception, sample))
			continue;
		*has_stack =
			!found || (*has_stack && are_equal(&found->frames, &exception->frames));
		if (!found)
			*branches = &exception->branches;
		else if (*branches && !are_equal(*branches, &exception->branches))
			*branches = NULL;
		found = exception;
	}
	if (!found)
		return HWT_OK;

	/* If the trace ends in it, later samples at that address are of later exceptions. */
	if (thread->has_ended && !found->is_over)
		found->until = sample->time;

	bool is_first = true;
	for (struct hwt_cursor saved = hwt_cursor_of(&found->frames);
	     *has_stack && hwt_cursor_left(&saved) &&
	     m->draft.frames.count < m->stacks.stack_depth;) {
		struct hwt_location frame = { .address = hwt_cursor_u64(&saved) };

		if (!is_first || frame.address != sample->ip.address)
			HWT_TRY(hwt_vec_add(&m->draft.frames, frame, err));
		is_first = false;
	}
	return HWT_OK;
}

/*
 * A tracepoint in the kernel has no exception, and a precise sample lies some way before its own.
 * Their stack is still known if their function was entered before them, and left after.
 */
static enum hwt_status take_from_stack(struct matcher *m, const struct thread *thread,
				       const struct hwt_matched_sample *sample, bool *has_stack,
				       struct hwt_error *err)
{
	const struct hwt_frames *frames = &thread->stack.calls->frames;
	const struct hwt_function *function =
		hwt_symbolize_frame(sample->ip.image, sample->ip.offset).function;
	size_t found = 0, matches = 0;

	for (size_t i = 0; function->symbol && i < frames->count; i++) {
		if (frames->items[i].function == function && !matches++)
			found = i;
	}
	*has_stack = matches == 1 && frames->items[found].serial <= thread->old_frames;
	return *has_stack ? hwt_thread_stack_add_callers(&m->stacks, &thread->stack, found + 1,
							 &m->draft, err)
			  : HWT_OK;
}

/* Keeps the draft's stack, and the branches, which may be NULL. */
static enum hwt_status keep(struct matcher *m, struct hwt_matched_sample *sample,
			    const struct hwt_buffer *branches, struct hwt_error *err)
{
	struct hwt_buffer *fields = &m->matches->fields;

	sample->start = fields->size;
	if (sample->wanted & PERF_SAMPLE_CALLCHAIN)
		hwt_sample_put_call_chain(fields, &m->draft);
	sample->call_chain_size = fields->size - sample->start;
	if ((sample->wanted & PERF_SAMPLE_BRANCH_STACK) && branches)
		hwt_buffer_put(fields, branches->bytes, branches->size);
	else if (sample->wanted & PERF_SAMPLE_BRANCH_STACK)
		hwt_buffer_u64(fields, 0);
	sample->branch_stack_size = fields->size - sample->start - sample->call_chain_size;
	return hwt_buffer_check(fields, err);
}

static enum hwt_status start_draft(struct matcher *m, struct hwt_location ip, struct hwt_error *err)
{
	m->draft.ip = ip;
	m->draft.frames.count = m->draft.last_branches.count = 0;
	return hwt_vec_add(&m->draft.frames, ip, err);
}

static enum hwt_status place_next(struct matcher *m, struct thread *thread, struct hwt_error *err)
{
	struct hwt_matched_sample *sample = &m->matches->samples.items[thread->next++];
	const struct hwt_buffer *branches = NULL;
	bool has_stack = false;

	if (sample->is_placed)
		return HWT_OK; /* by another process's thread of the same ID */
	HWT_TRY(start_draft(m, sample->ip, err));
	HWT_TRY(take_from_exceptions(m, thread, sample, &has_stack, &branches, err));
	if (!has_stack && thread->stack.calls)
		HWT_TRY(take_from_stack(m, thread, sample, &has_stack, err));
	sample->is_placed = (has_stack || !(sample->wanted & PERF_SAMPLE_CALLCHAIN)) &&
			    (branches || !(sample->wanted & PERF_SAMPLE_BRANCH_STACK));
	return keep(m, sample, branches, err);
}

/* ---- Following the flow ---- */

static uint64_t next_time(const struct matcher *m, const struct thread *thread)
{
	return thread->next < thread->end ? m->matches->samples.items[thread->next].time
					  : UINT64_MAX;
}

/* A lower bound on the time of the current event. */
static uint64_t earliest(const struct matcher *m, const struct thread *thread)
{
	return m->clock_leads ? thread->before : thread->now;
}

static void set_time(struct matcher *m, struct thread *thread, const struct hwt_origin *origin)
{
	uint64_t key = hwt_thread_key(origin);

	if (!thread->has_started) {
		thread->has_started = true;
		thread->next = key ? hwt_vec_rank(&m->matches->samples, thread_key, key - 1) : 0;
		thread->end = hwt_vec_rank(&m->matches->samples, thread_key, key);
	}
	if (origin->time <= thread->now)
		return;
	if ((m->clock_leads ? thread->now : origin->time) <= next_time(m, thread))
		thread->old_frames = thread->stack.calls ? thread->stack.calls->serial : 0;
	hwt_exceptions_set_time(&thread->exceptions, origin->time);
	thread->before = thread->now;
	thread->now = origin->time;
}

static enum hwt_status place_those_passed(struct matcher *m, struct thread *thread,
					  struct hwt_error *err)
{
	while (next_time(m, thread) < earliest(m, thread))
		HWT_TRY(place_next(m, thread, err));
	return HWT_OK;
}

/* The flow goes on at `address`, which is 0 if it is lost. */
static void end_exceptions(const struct matcher *m, struct thread *thread, uint64_t address,
			   bool all)
{
	if (!hwt_exceptions_end(&thread->exceptions, all, address,
				m->clock_leads || !address ? thread->now : UINT64_MAX))
		thread->old_frames = 0;
}

static enum hwt_status take_branch(struct matcher *m, struct thread *thread,
				   const struct hwt_flow_event *event, struct hwt_error *err)
{
	const unsigned exceptional = HWT_BRANCH_SYSCALL | HWT_BRANCH_INTERRUPT | HWT_BRANCH_ASYNC;
	const struct hwt_branch *branch = &event->branch;
	bool leaves = (branch->flags & exceptional) && (branch->flags & HWT_BRANCH_RETURN);
	bool enters = (branch->flags & exceptional) && !leaves;
	bool is_to_user = !hwt_location_is_in_kernel(&branch->to);

	if (leaves || ((branch->flags & HWT_BRANCH_BEGIN) && is_to_user))
		end_exceptions(m, thread, branch->to.address, is_to_user);
	else if (branch->flags & HWT_BRANCH_BEGIN)
		thread->old_frames = 0;
	HWT_TRY(place_those_passed(m, thread, err));
	if (!enters || thread->next == thread->end)
		return HWT_OK;

	uint64_t address = branch->flags & HWT_BRANCH_ASYNC ? branch->from.address
							    : thread->stack.next_address;
	HWT_TRY(start_draft(m, (struct hwt_location){ .address = address }, err));
	HWT_TRY(hwt_thread_stack_add_all(&m->stacks, &thread->stack, &m->draft, err));
	return hwt_exceptions_begin(&thread->exceptions, &m->draft, event->origin->stream->cpu,
				    earliest(m, thread), next_time(m, thread), err);
}

static enum hwt_status take_event(struct matcher *m, const struct hwt_flow_event *event,
				  struct hwt_error *err)
{
	// NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): a vector with room has items
	struct thread *thread = hwt_vec_obtain(&m->threads, event->thread);

	if (!thread)
		return hwt_no_memory(err);
	set_time(m, thread, event->origin);
	if (event->kind == HWT_FLOW_GAP || event->kind == HWT_FLOW_SIDEBAND)
		end_exceptions(m, thread, 0, true);
	if (event->kind == HWT_FLOW_BRANCH)
		HWT_TRY(take_branch(m, thread, event, err));
	else if (event->kind != HWT_FLOW_SIDEBAND)
		HWT_TRY(place_those_passed(m, thread, err));
	return hwt_thread_stack_update(&m->stacks, &thread->stack, event, err);
}

static enum hwt_status follow(struct matcher *m, struct hwt_flow *flow, struct hwt_error *err)
{
	/* A sample's stack depends on what its thread did before, at any time and on any CPU. */
	const struct hwt_selection threads = hwt_selection_of_threads(&flow->options.selection);
	const struct hwt_flow_cursor_options options = { .wants_runs = true,
							 .wants_absences = true,
							 .selection = &threads };
	struct hwt_flow_cursor *cursor HWT_CLEANUP(hwt_flow_cursor_destroy) = NULL;

	HWT_TRY(hwt_thread_stacks_init(&m->stacks, flow, err));
	HWT_TRY(hwt_flow_cursor_create(flow, &options, &cursor, err));
	for (struct hwt_flow_event event;;) {
		HWT_TRY(hwt_thread_stacks_next(&m->stacks, cursor, &event, err));
		if (event.kind == HWT_FLOW_END)
			return HWT_OK;
		if (event.kind != HWT_FLOW_SIDEBAND ||
		    (hwt_flow_event_is_absence(&event) && event.thread != HWT_NO_THREAD))
			HWT_TRY(take_event(m, &event, err));
	}
}

/* Places the samples that lie after their thread's flow, and those of threads without any. */
static enum hwt_status place_remaining(struct matcher *m, struct hwt_error *err)
{
	hwt_vec_each(thread, &m->threads) {
		thread->has_ended = true;
		thread->old_frames = 0;
		while (thread->next < thread->end)
			HWT_TRY(place_next(m, thread, err));
	}
	hwt_vec_each(sample, &m->matches->samples) {
		if (sample->call_chain_size || sample->branch_stack_size)
			continue;
		HWT_TRY(start_draft(m, sample->ip, err));
		HWT_TRY(keep(m, sample, NULL, err));
	}
	return HWT_OK;
}

static int by_stamp(const void *a, const void *b)
{
	return hwt_compare(((const struct hwt_stamp *)a)->value,
			   ((const struct hwt_stamp *)b)->value);
}

static int by_thread_then_time(const void *a, const void *b)
{
	const struct hwt_matched_sample *x = a, *y = b;

	if (x->thread_key != y->thread_key)
		return hwt_compare(x->thread_key, y->thread_key);
	return x->time != y->time ? hwt_compare(x->time, y->time)
				  : hwt_compare(x->file_offset, y->file_offset);
}

enum hwt_status hwt_match_samples(struct hwt_matches *matches, struct hwt_flow *flow,
				  const struct hwt_itrace *itrace, struct hwt_error *err)
{
	struct matcher m HWT_CLEANUP(matcher_fini) = {
		.matches = matches,
		.recording = flow->recording,
		.stacks = { .stack_depth = itrace->added_stack_depth,
			    .branch_count = itrace->added_branch_count },
		.clock_leads = flow->recording->metadata.protocol == HWT_PROTOCOL_CS_ETM,
	};

	hwt_vec_each(event, &flow->recording->sideband_events) {
		if (event->kind == HWT_SIDEBAND_PAUSE)
			HWT_TRY(hwt_vec_add(&m.pauses, (struct hwt_stamp){ event->stamp }, err));
	}
	hwt_vec_sort(&m.pauses, by_stamp);
	hwt_vec_sort(&matches->samples, by_thread_then_time);
	HWT_TRY(follow(&m, flow, err));
	return place_remaining(&m, err);
}
