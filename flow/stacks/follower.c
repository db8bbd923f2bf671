#include "flow/stacks/follower.h"

#include "flow/stacks/follower_state.h"
#include "flow/stacks/summarizer.h"

/* ---- Events ---- */

/* Brings the thread's clock up to that of the event. It stands still outside the selection. */
HWT_INLINE void catch_up(struct hwt_call_follower *f, struct hwt_followed_thread *t)
{
	if (hwt_unlikely(t->origin.time > t->view.now) && f->resolution->has_times &&
	    !t->origin.is_excluded)
		hwt_follower_advance_clock(f, t, t->origin.time);
}

HWT_INLINE void add_run(struct hwt_call_follower *f, struct hwt_followed_thread *t,
			const struct hwt_run *run)
{
	if (!t->origin.is_excluded) {
		hwt_follower_enter_outer(f, t, t->stack->frames.count);
		if (hwt_unlikely(f->options->observers.want_runs))
			HWT_NOTIFY(f, run, t->states[i], &t->view, run)
		t->spent.instructions += run->insns;
	}
	t->view.instructions += run->insns;
	if (!f->resolution->has_times)
		t->view.now = t->spent.running = t->spent.instructions;
}

/* Makes the current event's changes to the stacks, which enters and leaves calls. */
HWT_INLINE void move_stacks(struct hwt_call_follower *f)
{
	enum hwt_status status = hwt_lookahead_apply(f->lookahead, f->err);

	if (hwt_unlikely(status != HWT_OK))
		f->status = status;
}

static void take_event(struct hwt_call_follower *f, struct hwt_followed_thread *t,
		       const struct hwt_flow_event *event)
{
	bool leaves_trace = false;

	catch_up(f, t);
	if (hwt_unlikely(t->has_unstarted_calls) && !t->origin.is_excluded && t->view.now)
		hwt_follower_start_unstarted_calls(t);
	if (f->has_source)
		hwt_source_stacks_expect(&f->source, event);
	t->view.event = event;
	move_stacks(f);
	if (event->kind == HWT_FLOW_RUN) {
		if (f->source.has_inline)
			hwt_source_stack_move(&f->source, event->thread, &event->run.start);
		add_run(f, t, &event->run);
	} else if (event->kind == HWT_FLOW_BRANCH) {
		leaves_trace = event->branch.flags & HWT_BRANCH_END;
	} else if (event->kind == HWT_FLOW_HW_EVENT) {
		if (event->hw_event.kind == HWT_HW_EVENT_CYCLES)
			t->spent.cycles += event->hw_event.value;
		else
			HWT_NOTIFY(f, hw_event, t->states[i], &t->view, &event->hw_event)
		leaves_trace = t->is_away;
	} else {
		if (!t->origin.is_excluded)
			HWT_NOTIFY(f, gap, t->states[i], &t->view, &event->gap)
		leaves_trace = true;
	}
	t->is_away = leaves_trace || t->origin.is_excluded;
}

static void report_calls(struct hwt_call_follower *f, struct hwt_followed_thread *t,
			 const struct hwt_call_summary *summary)
{
	if (summary->has_every_call)
		hwt_follower_replay(f, t, summary);
	else if (t->origin.is_excluded)
		hwt_follower_enter_open_calls(f, t, summary);
	else
		hwt_follower_report_summary(f, t, summary);
}

static void take_summary(struct hwt_call_follower *f, struct hwt_followed_thread *t,
			 const struct hwt_call_summary *summary)
{
	t->view.event = NULL;
	move_stacks(f);
	if (f->has_source)
		hwt_source_stack_begin_summary(&f->source, t->stack->thread, summary);
	if (hwt_follower_follows(f, t))
		hwt_follower_enter_outer(f, t, t->stack->frames.count);
	if (f->has_source)
		hwt_source_stack_push_summary(&f->source, t->stack->thread, summary);
	if (!hwt_stack_push_summary(t->in_memory, summary) || f->source.out_of_memory)
		f->status = hwt_no_memory(f->err);

	uint64_t instructions = t->view.instructions + summary->total.instructions;
	if (hwt_follower_follows(f, t) && t->calls.count && f->status == HWT_OK)
		report_calls(f, t, hwt_summary_of_source(summary));
	t->view.instructions = instructions;
}

/* The look-ahead has given the item back. */
HWT_INLINE void take_item(struct hwt_call_follower *f, const struct hwt_stack_event *item)
{
	const struct hwt_flow_event *event = &item->event;

	if (hwt_unlikely(event->thread == HWT_NO_THREAD))
		return;

	struct hwt_followed_thread *t = f->threads.items[event->thread];
	if (hwt_unlikely(!item->summary && event->kind == HWT_FLOW_SIDEBAND)) {
		move_stacks(f);
		t->is_away = true;
		return;
	}
	if (hwt_unlikely(event->origin->serial != t->origin.serial)) {
		t->origin = *event->origin;
		t->view.in_memory = t->in_memory = hwt_lookahead_stack(f->lookahead, event->thread);
		t->stack = f->has_source ? hwt_source_stack_of(&f->source, event->thread)
					 : t->in_memory;
	}
	if (hwt_unlikely(f->source.out_of_memory)) {
		f->status = hwt_no_memory(f->err);
		return;
	}
	if (item->summary)
		take_summary(f, t, item->summary);
	else
		take_event(f, t, event);
}

HWT_INLINE enum hwt_status put_item(struct hwt_call_follower *f, const struct hwt_stack_event *item)
{
	HWT_TRY(hwt_lookahead_put(f->lookahead, item, f->err));
	while (f->status == HWT_OK && (item = hwt_lookahead_next(f->lookahead)))
		take_item(f, item);
	return f->status;
}

/* ---- Threads ---- */

static enum hwt_status add_thread(struct hwt_call_follower *f, int tid, struct hwt_error *err)
{
	const struct hwt_call_follower_options *options = f->options;
	struct hwt_followed_thread *t =
		hwt_arena_alloc(&f->arena, sizeof(*t) + options->observers.count * sizeof(void *));

	if (!t || !hwt_vec_push(&f->threads, t))
		return hwt_no_memory(err);
	t->view.origin = &t->origin;
	t->view.spent = &t->spent;
	if (f->resolution->knows_switches)
		hwt_off_cpu_of(&options->flow->recording->history.off_cpu, tid, &t->next_off_cpu,
			       &t->end_of_off_cpu);
	for (size_t i = 0; i < options->observers.count; i++) {
		t->states[i] = hwt_arena_alloc(
			&f->arena, hwt_max(options->observers.items[i].ops->state_size, 1));
		if (!t->states[i])
			return hwt_no_memory(err);
	}
	return HWT_OK;
}

static void thread_fini(const struct hwt_call_follower_options *options,
			struct hwt_followed_thread *t)
{
	for (size_t i = 0; i < options->observers.count; i++) {
		if (t->states[i] && options->observers.items[i].ops->state_fini)
			options->observers.items[i].ops->state_fini(t->states[i]);
	}
	hwt_vec_fini(&t->resumed.list);
	hwt_vec_fini(&t->leaving.list);
	hwt_vec_fini(&t->inlined.list);
	hwt_vec_fini(&t->latest_repeats.names);
	hwt_vec_fini(&t->base_repeats.names);
	hwt_vec_fini(&t->calls);
	hwt_vec_fini(&t->accounts);
}

static enum hwt_status take_origin(struct hwt_call_follower *f, const struct hwt_origin *origin,
				   struct hwt_error *err)
{
	f->item.event.thread = HWT_NO_THREAD;
	if (origin->time > f->options->last_time && origin->is_excluded)
		return HWT_OK;

	const struct hwt_thread *known = hwt_threads_obtain(&f->numbers, origin);
	if (!known)
		return hwt_no_memory(err);
	if (known->number == f->threads.count)
		HWT_TRY(add_thread(f, origin->task.tid, err));
	f->origin = *origin;
	f->origin.serial = ++f->serial; /* each worker kept its own count */
	f->item.event.thread = known->number;
	return HWT_OK;
}

static enum hwt_status take_output(struct hwt_call_follower *f, struct hwt_cursor output,
				   struct hwt_error *err)
{
	struct hwt_event_reader *reader = &f->reader;
	struct hwt_stack_event *item = &f->item;

	for (hwt_event_reader_start(reader, output); reader->next < reader->end;) {
		const struct hwt_origin *origin = hwt_stack_event_read(reader, item);

		if (origin)
			HWT_TRY(take_origin(f, origin, err));
		else if (item->event.thread != HWT_NO_THREAD)
			HWT_TRY(put_item(f, item));
	}
	return HWT_OK;
}

static enum hwt_status take_sideband_event(struct hwt_call_follower *f,
					   const struct hwt_pass_item *item)
{
	struct hwt_origin origin = item->origin;
	const struct hwt_flow_event event = { HWT_FLOW_SIDEBAND, &origin,
					      hwt_threads_find_sideband(&f->numbers, &origin),
					      .sideband = item->sideband_event };

	origin.serial = ++f->serial;
	if (!hwt_flow_event_is_absence(&event) || event.thread == HWT_NO_THREAD)
		return HWT_OK;
	return put_item(f, &(struct hwt_stack_event){ event, NULL });
}

static enum hwt_status take_end(struct hwt_call_follower *f)
{
	HWT_TRY(put_item(f, &(struct hwt_stack_event){ .event.thread = HWT_NO_THREAD }));
	hwt_lookahead_drop_all(f->lookahead);
	return f->source.out_of_memory ? hwt_no_memory(f->err) : f->status;
}

struct hwt_call_follower *hwt_call_follower_create(const struct hwt_call_follower_options *options,
						   struct hwt_resolution *resolution)
{
	struct hwt_call_follower *f = calloc(1, sizeof(*f));

	if (!f)
		return NULL;
	f->options = options;
	f->resolution = resolution;
	f->item.event.origin = &f->origin;
	f->source = (struct hwt_source_stacks){
		{ f, hwt_follower_on_enter, hwt_follower_on_leave, hwt_follower_on_drop,
		  hwt_follower_on_suspend, hwt_follower_on_resume, hwt_follower_on_release, NULL },
		options->flow->options.has_inline,
		.keeps_frame = hwt_follower_is_watched,
	};
	f->has_source = f->source.has_inline || options->observers.has_watchers;
	f->numbers_repeats =
		options->observers.has_watchers || options->observers.want_unselected_calls;
	f->lookahead = hwt_lookahead_create(options->flow,
					    f->has_source ? hwt_source_stacks_observer(&f->source)
							  : f->source.observer);
	if (f->lookahead)
		return f;
	free(f);
	return NULL;
}

void hwt_call_follower_destroy(struct hwt_call_follower **handle)
{
	struct hwt_call_follower *f = *handle;

	if (!f)
		return;
	f->err = NULL;
	hwt_lookahead_destroy(&f->lookahead);
	hwt_source_stacks_fini(&f->source);
	hwt_vec_each(t, &f->threads)
		thread_fini(f->options, *t);
	hwt_vec_fini(&f->threads);
	hwt_map_fini(&f->watchers);
	hwt_threads_fini(&f->numbers);
	hwt_arena_fini(&f->arena);
	free(f);
}

enum hwt_status hwt_call_follower_take(struct hwt_call_follower *f,
				       const struct hwt_pass_item *item, struct hwt_error *err)
{
	f->err = err;
	if (item->kind == HWT_PASS_OUTPUT)
		return take_output(f, item->output, err);
	return item->kind == HWT_PASS_SIDEBAND_EVENT ? take_sideband_event(f, item) : take_end(f);
}
