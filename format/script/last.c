#include "format/script/last.h"

#include "flow/listen.h"
#include "flow/stacks/stack.h"

struct event {
	struct hwt_origin origin;
	enum {
		RUN,
		BRANCH,
		GAP
	} kind;
	union {
		struct hwt_run run;
		struct hwt_branch branch;
		struct hwt_gap gap;
	};
};

/* Events, of which the oldest are forgotten now and then. */
struct recent {
	HWT_VEC(struct event) events;
	uint64_t lines; /* that they would give, gaps apart */
};

struct thread {
	struct hwt_stack stack;
	uint64_t era;
	struct hwt_run last_run;
	/*
	 * What came after that run. The stack hears of it only once more code runs, since a return
	 * through a smashed stack leads nowhere, and would take the frames with it.
	 */
	HWT_VEC(struct event) held;
	struct recent own; /* with --per-thread */
};

struct ending {
	struct hwt_printer *printer;
	const struct hwt_flow *flow;
	struct hwt_stack_keeper keeper;
	struct recent all;
	const struct thread *latest; /* to run */

	/* Before the last of the streams whose start was dropped comes in, a stack may have holes.
	 */
	HWT_VEC(bool) is_awaited; /* by stream */
	uint64_t era;
};

static void ending_fini(struct ending *e)
{
	hwt_functions_fini(&e->keeper.functions);
	hwt_vec_fini(&e->all.events);
	hwt_vec_fini(&e->is_awaited);
}

static void thread_fini(void *context, void *state)
{
	struct thread *thread = state;

	(void)context;
	hwt_stack_fini(&thread->stack);
	hwt_vec_fini(&thread->held);
	hwt_vec_fini(&thread->own.events);
}

static uint64_t lines_of(const struct event *event)
{
	return event->kind == RUN ? event->run.insns : event->kind == BRANCH;
}

/* Leaves just so many lines, and the gaps among and after them. */
static void trim(struct recent *recent, uint64_t wanted)
{
	struct event *events = recent->events.items;
	size_t first = 0;

	for (; recent->lines > wanted && recent->lines - lines_of(&events[first]) >= wanted;
	     first++)
		recent->lines -= lines_of(&events[first]);
	if (recent->lines > wanted) {
		hwt_run_advance(&events[first].run, recent->lines - wanted);
		recent->lines = wanted;
	}
	recent->events.count -= first;
	if (first)
		memmove(events, events + first, recent->events.count * sizeof(*events));
}

static struct recent *recent_for(struct ending *e, struct thread *thread)
{
	return e->flow->options.per_thread ? &thread->own : &e->all;
}

static enum hwt_status remember(struct ending *e, struct thread *thread, const struct event *event,
				struct hwt_error *err)
{
	const struct hwt_line_options *options = e->printer->options;
	struct recent *recent = recent_for(e, thread);

	if (event->kind != GAP && (event->kind == RUN) != options->instructions)
		return HWT_OK;
	if (recent->events.count == recent->events.capacity && recent->lines > 2 * options->last)
		trim(recent, options->last);
	recent->lines += lines_of(event);
	return hwt_vec_add(&recent->events, *event, err);
}

static void release(struct ending *e, struct thread *thread)
{
	hwt_vec_each(event, &thread->held) {
		if (event->kind == BRANCH)
			hwt_stack_branch(&e->keeper, &thread->stack, &event->origin,
					 &event->branch);
		else
			hwt_stack_gap(&e->keeper, &thread->stack, &event->gap);
	}
	thread->held.count = 0;
}

static enum hwt_status on_run(void *context, const struct hwt_subject *subject,
			      const struct hwt_run *run, struct hwt_error *err)
{
	struct ending *e = context;
	struct thread *thread = subject->state;
	bool *is_awaited = &e->is_awaited.items[subject->origin.stream->index];

	e->era += *is_awaited;
	*is_awaited = false;
	release(e, thread);
	if (thread->era != e->era)
		hwt_stack_drop(&e->keeper, &thread->stack);
	thread->era = e->era;
	hwt_stack_run(&e->keeper, &thread->stack, &subject->origin, run);
	thread->last_run = *run;
	e->latest = thread;
	return remember(e, thread, &(struct event){ subject->origin, RUN, .run = *run }, err);
}

static enum hwt_status hold(struct ending *e, struct thread *thread, const struct event *event,
			    struct hwt_error *err)
{
	HWT_TRY(hwt_vec_add(&thread->held, *event, err));
	return remember(e, thread, event, err);
}

static enum hwt_status on_branch(void *context, const struct hwt_subject *subject,
				 const struct hwt_branch *branch, struct hwt_error *err)
{
	return hold(context, subject->state,
		    &(struct event){ subject->origin, BRANCH, .branch = *branch }, err);
}

static enum hwt_status on_gap(void *context, const struct hwt_subject *subject,
			      const struct hwt_gap *gap, struct hwt_error *err)
{
	return hold(context, subject->state, &(struct event){ subject->origin, GAP, .gap = *gap },
		    err);
}

static enum hwt_status on_sideband_event(void *context, const struct hwt_subject *subject,
					 const struct hwt_sideband_event *sideband_event,
					 struct hwt_error *err)
{
	struct thread *thread = subject->state;

	(void)context, (void)err;
	if (thread && sideband_event->kind == HWT_SIDEBAND_AWAY)
		thread->era = UINT64_MAX;
	return HWT_OK;
}

/* ---- Printing ---- */

/* The interrupt or fault that ended the thread's trace, if one did. */
static const struct event *final_interrupt(const struct thread *thread)
{
	const struct event *last = hwt_vec_last(&thread->held);
	unsigned wanted = HWT_BRANCH_ASYNC | HWT_BRANCH_END;

	return last && last->kind == BRANCH && (last->branch.flags & wanted) == wanted ? last
										       : NULL;
}

static enum hwt_status add_frame(struct ending *e, struct hwt_backtrace *backtrace,
				 struct hwt_location location, struct hwt_error *err)
{
	struct hwt_source_location frame = {
		location, hwt_source_at(&e->printer->sources, location.image, location.offset)
	};

	return hwt_vec_add(&backtrace->frames, frame, err);
}

static const char *why_partial(const struct ending *e, const struct hwt_frames *frames)
{
	if (frames->count && frames->items->function->starts_threads)
		return NULL;
	return e->era ? "--full-stack decodes the whole trace"
		      : "older calls may not be in the trace";
}

static enum hwt_status print_stack(struct ending *e, const struct hwt_subject *subject,
				   struct hwt_error *err)
{
	struct thread *thread = subject->state;
	const struct hwt_frames *frames = &thread->stack.frames;
	const struct event *interrupt = final_interrupt(thread);
	struct hwt_backtrace backtrace = { .why_partial = NULL };
	struct hwt_run here = thread->last_run;

	hwt_run_advance(&here, here.insns - 1);
	if (interrupt && interrupt->branch.from.image) {
		here.start = interrupt->branch.from;
		release(e, thread);
	}

	enum hwt_status status = add_frame(e, &backtrace, here.start, err);
	for (size_t i = frames->count; i-- && status == HWT_OK;) {
		if (frames->items[i].caller.address)
			status = add_frame(e, &backtrace, frames->items[i].caller, err);
	}
	backtrace.why_partial = why_partial(e, frames);
	e->printer->style->backtrace(e->printer->options, &subject->origin, &backtrace,
				     &e->printer->out->pending);
	hwt_vec_fini(&backtrace.frames);
	return status;
}

static enum hwt_status finish(void *context, const struct hwt_subject *subject,
			      struct hwt_error *err)
{
	struct ending *e = context;
	struct hwt_printer *printer = e->printer;
	struct thread *thread = subject->state;
	struct recent *recent = recent_for(e, thread);
	const struct event *interrupt = final_interrupt(thread);

	if (e->flow->options.per_thread ? !thread->last_run.insns : thread != e->latest)
		return HWT_OK;
	bool shows_unfinished = interrupt && printer->options->instructions;
	trim(recent, printer->options->last - shows_unfinished);
	hwt_vec_each(event, &recent->events) {
		if (event->kind == RUN)
			hwt_print_run(printer, &event->origin, event->run);
		else if (event->kind == BRANCH)
			hwt_print_branch(printer, &event->origin, &event->branch,
					 &printer->out->pending);
		else
			hwt_print_gap(printer, &event->origin, &event->gap, &printer->out->pending);
		HWT_TRY(hwt_output_spill(printer->out, err));
	}
	if (shows_unfinished)
		hwt_print_unfinished(printer, &interrupt->origin, interrupt->branch.from,
				     thread->last_run.mode);
	return print_stack(e, subject, err);
}

enum hwt_status hwt_print_last(struct hwt_printer *printer, struct hwt_flow *flow,
			       struct hwt_error *err)
{
	const struct hwt_line_options *options = printer->options;
	struct ending e HWT_CLEANUP(ending_fini) = { .printer = printer, .flow = flow };
	const struct hwt_listener listener = { .context = &e,
					       .state_size = sizeof(struct thread),
					       .wants_absences = true,
					       .run = on_run,
					       .branch = on_branch,
					       .gap = on_gap,
					       .sideband_event = on_sideband_event,
					       .finish = finish,
					       .state_fini = thread_fini };

	if (!options->full_stack && !flow->options.per_thread)
		HWT_TRY(hwt_flow_keep_tail(flow, options->last, !options->instructions, err));
	do
		HWT_TRY(hwt_vec_add(&e.is_awaited, false, err));
	while (e.is_awaited.count < flow->plan.streams.list.count);
	hwt_vec_each(cut, &flow->plan.cuts)
		e.is_awaited.items[cut->share->stream->index] |= cut->follows_dropped;
	HWT_TRY(hwt_flow_listen(flow, &listener, err));
	return hwt_stack_keeper_check(&e.keeper, err);
}
