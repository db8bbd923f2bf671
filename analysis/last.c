#include "analysis/last.h"

#include "flow/stacks/lookahead.h"

#define FEWEST_TO_COMPACT 1024

/* The latest events. Those before `first` have been dropped, but not yet moved out. */
struct recent {
	HWT_VEC(struct hwt_saved_event) events;
	size_t first;
	uint64_t count; /* of their branches or instructions */
};

/* Where a thread's selected flow ended, as far as has been seen. */
struct stop {
	struct hwt_origin origin;
	enum hwt_mode mode;
	struct hwt_saved_event interrupt; /* its kind is HWT_FLOW_END if there was none */
	HWT_VEC(struct hwt_location) frames;
	bool is_whole; /* those reach the thread's start */
};

struct thread {
	struct hwt_run last_run;
	struct hwt_saved_event interrupt; /* that ended the trace after that run; as in `stop` */

	/*
	 * The stack during that run was the outermost `kept` frames and those in `left`. A return
	 * through a smashed stack leads nowhere, and must not take the frames with it.
	 */
	size_t kept;
	struct hwt_frames left; /* innermost first */

	struct recent recent; /* if going thread after thread */
	struct stop stop;
	bool has_moved; /* selected code has run since `stop` was saved */
};

struct hwt_last {
	struct hwt_last_options options;
	bool per_thread, has_ended;
	struct hwt_selection selection; /* it borrows from the flow's */
	struct hwt_flow_cursor *cursor;
	struct hwt_lookahead *lookahead;
	bool out_of_memory;
	struct recent recent;
	HWT_VEC(struct thread) threads;
	size_t latest;		   /* the thread that ran last, or HWT_NO_THREAD */
	size_t complete, returned; /* how many threads have no more events, and are dealt with */
	size_t current;		   /* the thread of the latest event, or HWT_NO_THREAD */
	uint64_t thread_key;	   /* of that thread */

	bool has_skipped;	  /* the start of the trace */
	HWT_VEC(uint64_t) counts; /* by stream: the branches or instructions stepped back over */

	struct hwt_ending ending;
	bool has_reached_until;
};

static bool is_until(const struct hwt_last *last, const struct hwt_flow_event *event)
{
	return last->options.until && event->kind == HWT_FLOW_BRANCH &&
	       hwt_branch_equal(&event->branch, last->options.until) &&
	       event->origin->time == last->options.origin->time;
}

/*
 * Steps back from the end, over whole segments of one stream that have enough branches or
 * instructions. What those segments have beyond that still adds frames to the stack.
 */
static enum hwt_status step_back(struct hwt_last *last, struct hwt_error *err)
{
	bool is_before_until = !last->options.until;

	hwt_flow_cursor_seek_end(last->cursor);
	for (struct hwt_flow_event event; !last->has_skipped;) {
		HWT_TRY(hwt_flow_cursor_prev(last->cursor, &event, err));
		if (event.kind == HWT_FLOW_END)
			break;

		const struct hwt_totals *totals = hwt_flow_cursor_segment_start(last->cursor);
		is_before_until |= is_until(last, &event);
		if (!totals || !is_before_until)
			continue;

		uint64_t *count = hwt_vec_obtain(&last->counts, event.origin->stream->index);
		if (!count)
			return hwt_no_memory(err);
		*count += last->options.of_instructions ? totals->instructions : totals->branches;
		last->has_skipped = *count >= last->options.count;
	}
	return HWT_OK;
}

static void on_leave(void *context, struct hwt_stack *stack, enum hwt_visibility how)
{
	struct hwt_last *last = context;
	struct thread *thread =
		stack->thread < last->threads.count ? &last->threads.items[stack->thread] : NULL;

	(void)how;
	if (!thread || stack->frames.count > thread->kept)
		return;
	thread->kept--;
	last->out_of_memory |= !hwt_vec_push(&thread->left, stack->frames.items[thread->kept]);
}

enum hwt_status hwt_last_create(struct hwt_flow *flow, const struct hwt_last_options *options,
				struct hwt_last **handle, struct hwt_error *err)
{
	bool has_context = hwt_selection_cuts_threads(&flow->options.selection);
	struct hwt_flow_cursor_options wanted = { .wants_runs = true,
						  .wants_absences = true,
						  .wants_context = has_context,
						  .is_seekable = !options->full_stack &&
								 !has_context &&
								 !flow->options.per_thread };
	struct hwt_last *last = *handle = malloc(sizeof(*last));

	if (!last)
		return hwt_no_memory(err);
	*last = (struct hwt_last){ .options = *options,
				   .per_thread = flow->options.per_thread,
				   .latest = HWT_NO_THREAD,
				   .current = HWT_NO_THREAD };
	last->selection = flow->options.selection;
	wanted.selection = &last->selection;
	if (options->origin) {
		last->selection.by_thread = true;
		last->selection.thread_key = hwt_thread_key(options->origin);
	}
	last->lookahead =
		hwt_lookahead_create(flow, (struct hwt_stack_observer){ last, .leave = on_leave });
	if (!last->lookahead)
		return hwt_no_memory(err);
	HWT_TRY(hwt_flow_cursor_create(flow, &wanted, &last->cursor, err));
	return wanted.is_seekable ? step_back(last, err) : HWT_OK;
}

void hwt_last_destroy(struct hwt_last **handle)
{
	struct hwt_last *last = *handle;

	if (!last)
		return;
	hwt_flow_cursor_destroy(&last->cursor);
	hwt_vec_each(thread, &last->threads) {
		hwt_vec_fini(&thread->left);
		hwt_vec_fini(&thread->stop.frames);
		hwt_vec_fini(&thread->recent.events);
	}
	hwt_vec_fini(&last->threads);
	hwt_lookahead_destroy(&last->lookahead);
	hwt_vec_fini(&last->recent.events);
	hwt_vec_fini(&last->counts);
	free(last);
	*handle = NULL;
}

/* ---- The latest events ---- */

static uint64_t weight(const struct hwt_saved_event *event)
{
	return event->kind == HWT_FLOW_RUN ? event->run.insns : event->kind == HWT_FLOW_BRANCH;
}

/* Drops the oldest events, for as long as that leaves `wanted` branches or instructions. */
static void drop_oldest(struct recent *recent, uint64_t wanted)
{
	while (recent->count > wanted &&
	       recent->count - weight(&recent->events.items[recent->first]) >= wanted)
		recent->count -= weight(&recent->events.items[recent->first++]);
}

static struct recent *recent_of(struct hwt_last *last, struct thread *thread)
{
	return last->per_thread ? &thread->recent : &last->recent;
}

static enum hwt_status remember(struct hwt_last *last, struct thread *thread,
				const struct hwt_saved_event *event, struct hwt_error *err)
{
	struct recent *recent = recent_of(last, thread);

	HWT_TRY(hwt_vec_add(&recent->events, *event, err));
	recent->count += weight(event);
	drop_oldest(recent, last->options.count);
	if (recent->first >= hwt_max(FEWEST_TO_COMPACT, recent->events.count / 5)) {
		recent->events.count -= recent->first;
		memmove(recent->events.items, &recent->events.items[recent->first],
			recent->events.count * sizeof(*event));
		recent->first = 0;
	}
	return HWT_OK;
}

static bool ends_in_pause(const struct recent *recent)
{
	return recent->events.count > recent->first &&
	       recent->events.items[recent->events.count - 1].kind == HWT_FLOW_SIDEBAND;
}

/* ---- Following the flow ---- */

static enum hwt_status add_caller(struct stop *stop, const struct hwt_frame *frame,
				  struct hwt_error *err)
{
	stop->is_whole = hwt_frame_is_outermost(frame);
	return frame->caller.address ? hwt_vec_add(&stop->frames, frame->caller, err) : HWT_OK;
}

static enum hwt_status save_stop(struct hwt_last *last, size_t number, struct hwt_error *err)
{
	struct thread *thread = &last->threads.items[number];
	struct stop *stop = &thread->stop;
	struct hwt_run here = thread->last_run;

	if (!thread->has_moved)
		return HWT_OK;

	const struct hwt_frames *frames = &hwt_lookahead_stack(last->lookahead, number)->frames;
	thread->has_moved = stop->is_whole = false;
	stop->mode = here.mode;
	stop->interrupt = thread->interrupt;
	hwt_run_advance(&here, here.insns - 1);
	if (stop->interrupt.kind != HWT_FLOW_END && stop->interrupt.branch.from.image)
		here.start = stop->interrupt.branch.from;
	stop->frames.count = 0;
	HWT_TRY(hwt_vec_add(&stop->frames, here.start, err));
	hwt_vec_each(frame, &thread->left)
		HWT_TRY(add_caller(stop, frame, err));
	for (size_t i = thread->kept; i--;)
		HWT_TRY(add_caller(stop, &frames->items[i], err));
	return HWT_OK;
}

/* The thread has come this far, so its stack is the one to show. */
static void keep_stack(const struct hwt_last *last, struct thread *thread, size_t number)
{
	thread->kept = hwt_lookahead_stack(last->lookahead, number)->frames.count;
	thread->left.count = 0;
}

static enum hwt_status take_run(struct hwt_last *last, struct thread *thread,
				const struct hwt_flow_event *event, struct hwt_error *err)
{
	keep_stack(last, thread, event->thread);
	thread->interrupt.kind = HWT_FLOW_END;
	thread->last_run = event->run;
	if (event->origin->is_excluded)
		return HWT_OK;
	thread->has_moved = true;
	last->latest = event->thread;
	if (!last->options.of_instructions)
		return HWT_OK;
	return remember(last, thread,
			&(struct hwt_saved_event){ *event->origin, event->kind, .run = event->run },
			err);
}

static enum hwt_status take_branch_or_gap(struct hwt_last *last, struct thread *thread,
					  const struct hwt_flow_event *event, struct hwt_error *err)
{
	unsigned ending = HWT_BRANCH_ASYNC | (last->has_reached_until ? 0 : HWT_BRANCH_END);
	struct hwt_saved_event saved = { .origin = *event->origin, .kind = event->kind };

	if (event->kind == HWT_FLOW_BRANCH)
		saved.branch = event->branch;
	else
		saved.gap = event->gap;
	thread->interrupt.kind = HWT_FLOW_END;
	if (event->kind == HWT_FLOW_BRANCH && (event->branch.flags & ending) == ending) {
		thread->interrupt = saved;
		if (event->branch.from.image)
			keep_stack(last, thread, event->thread);
	}
	if (event->origin->is_excluded ||
	    (event->kind == HWT_FLOW_BRANCH && last->options.of_instructions))
		return HWT_OK;
	return remember(last, thread, &saved, err);
}

/* The stack is the one from before the branch, which may lead into a handler. */
static enum hwt_status take_until(struct hwt_last *last, struct thread *thread,
				  const struct hwt_flow_event *event, struct hwt_error *err)
{
	last->has_reached_until = true;
	HWT_TRY(take_branch_or_gap(last, thread, event, err));
	HWT_TRY(save_stop(last, event->thread, err));
	return hwt_lookahead_apply(last->lookahead, err);
}

static bool is_pause(const struct hwt_sideband_event *event)
{
	return event->kind == HWT_SIDEBAND_PAUSE ||
	       (event->kind == HWT_SIDEBAND_UNTRACED && !hwt_sideband_event_is_of_switch(event));
}

static enum hwt_status take_sideband_event(struct hwt_last *last,
					   const struct hwt_flow_event *event,
					   struct hwt_error *err)
{
	struct hwt_saved_event saved = { *event->origin, event->kind, .pause = event->sideband };

	HWT_TRY(hwt_lookahead_apply(last->lookahead, err));
	if (!is_pause(event->sideband) || event->origin->is_excluded ||
	    last->current == HWT_NO_THREAD)
		return HWT_OK;

	struct thread *thread = &last->threads.items[last->current];
	const struct recent *recent = recent_of(last, thread);

	saved.origin.stream = NULL;
	return !recent->count || ends_in_pause(recent) ? HWT_OK
						       : remember(last, thread, &saved, err);
}

static enum hwt_status advance(struct hwt_last *last, struct hwt_error *err)
{
	struct hwt_flow_event event;

	HWT_TRY(hwt_lookahead_pull(last->lookahead, last->cursor, &event, err));
	if (event.kind == HWT_FLOW_END) {
		last->has_ended = true;
		last->complete = last->threads.count;
		return HWT_OK;
	}
	if (last->has_reached_until)
		return hwt_lookahead_apply(last->lookahead, err);
	if (event.kind == HWT_FLOW_SIDEBAND)
		return take_sideband_event(last, &event, err);
	if (last->per_thread && hwt_thread_key(event.origin) != last->thread_key) {
		last->thread_key = hwt_thread_key(event.origin);
		last->complete = event.thread;
	}

	struct thread *thread = hwt_vec_obtain(&last->threads, event.thread);
	if (!thread)
		return hwt_no_memory(err);
	if (event.origin->is_excluded) {
		HWT_TRY(save_stop(last, event.thread, err));
	} else {
		last->current = event.thread;
		thread->stop.origin = *event.origin;
	}
	if (is_until(last, &event))
		return take_until(last, thread, &event, err);
	HWT_TRY(hwt_lookahead_apply(last->lookahead, err));
	return event.kind == HWT_FLOW_RUN ? take_run(last, thread, &event, err)
					  : take_branch_or_gap(last, thread, &event, err);
}

/* ---- The result ---- */

static void list_events(struct hwt_last *last, struct thread *thread)
{
	struct hwt_ending *ending = &last->ending;
	struct recent *recent = recent_of(last, thread);

	ending->interrupt =
		last->options.of_instructions && thread->stop.interrupt.kind != HWT_FLOW_END
			? &thread->stop.interrupt
			: NULL;
	ending->mode = thread->stop.mode;

	uint64_t wanted = last->options.count - (ending->interrupt != NULL);
	drop_oldest(recent, wanted);
	if (recent->count > wanted)
		hwt_run_advance(&recent->events.items[recent->first].run, recent->count - wanted);
	ending->event_count = recent->events.count - recent->first - ends_in_pause(recent);
	ending->events = ending->event_count ? &recent->events.items[recent->first] : NULL;
}

static void list_frames(struct hwt_last *last, const struct stop *stop)
{
	struct hwt_ending *ending = &last->ending;

	ending->thread = &stop->origin;
	ending->frames = stop->frames.items;
	ending->frame_count = stop->frames.count;
	if (stop->is_whole)
		ending->extent = HWT_STACK_WHOLE;
	else
		ending->extent = last->has_skipped ? HWT_STACK_NOT_DECODED : HWT_STACK_NOT_TRACED;
}

enum hwt_status hwt_last_next(struct hwt_last *last, const struct hwt_ending **ending,
			      struct hwt_error *err)
{
	for (*ending = NULL;;) {
		if (last->returned)
			hwt_vec_fini(&last->threads.items[last->returned - 1].recent.events);
		while (last->returned == last->complete && !last->has_ended)
			HWT_TRY(advance(last, err));
		if (last->returned == last->complete)
			return HWT_OK;

		size_t number = last->returned++;
		struct thread *thread = &last->threads.items[number];
		HWT_TRY(last->out_of_memory ? hwt_no_memory(err) : save_stop(last, number, err));
		if (last->per_thread ? thread->stop.frames.count > 0 : number == last->latest) {
			list_events(last, thread);
			list_frames(last, &thread->stop);
			*ending = &last->ending;
			return HWT_OK;
		}
	}
}
