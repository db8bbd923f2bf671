#include "flow/stacks/follower.h"

#include "flow/encoding.h"
#include "flow/stacks/call_parts.h"
#include "flow/stacks/inlined_calls.h"
#include "flow/stacks/lookahead.h"
#include "flow/stacks/repeats.h"
#include "flow/stacks/source_stack.h"
#include "flow/threads.h"

/* What is needed to work out a call's cost when it ends. */
struct account {
	struct hwt_cost before;	    /* the thread's cost when the call began */
	struct hwt_work summarized; /* the call's own, in the summary that it began in */
	struct hwt_cost inner;	    /* that its callees have reported since */
	uint64_t instructions;	    /* the thread's, selected or not, when the call began */
};

struct thread {
	/* The look-ahead's, and the one that the observers see. NULL before the first event. */
	struct hwt_stack *in_memory, *stack;
	struct hwt_call_thread view;
	struct hwt_origin origin;

	/* One for each frame that the observers know of. Those are the stack's outermost. */
	HWT_VEC(struct hwt_call) calls;
	HWT_VEC(struct account) accounts;

	/* Of watched calls: those that were resumed, and those that are being suspended. */
	struct hwt_calls_so_far resumed, leaving;
	struct hwt_inlined_calls inlined;
	struct hwt_repeats latest_repeats, base_repeats;
	bool has_unstarted_calls; /* the innermost ones, which began outside the selection */

	struct hwt_cost spent; /* on what is selected */
	bool is_away;	       /* it may have run since its last event, but not in the selection */
	size_t next_off_cpu, end_of_off_cpu;

	/* The unknown caller of all calls since the last drop, which a return may yet reveal. */
	bool has_base;
	struct hwt_call base;
	struct account base_account;

	void *states[]; /* by observer */
};

struct hwt_call_follower {
	const struct hwt_call_follower_options *options;
	struct hwt_resolution *resolution;
	struct hwt_lookahead *lookahead;
	struct hwt_source_stacks source;
	bool has_source;      /* those stacks stand between the look-ahead's and the observers */
	bool numbers_repeats; /* which only the IDs of calls need */
	struct hwt_calls_so_far *resuming; /* while those are entered again */
	struct hwt_map watchers;	   /* for hwt_watchers_of() */
	struct hwt_threads numbers;
	HWT_VEC(struct thread *) threads; /* by number */
	struct hwt_event_reader reader;
	struct hwt_origin origin;    /* of the events being read */
	struct hwt_stack_event item; /* its thread is HWT_NO_THREAD while they are ignored */
	uint64_t serial;
	struct hwt_arena arena;

	/* The stack's callbacks cannot fail, so the first failure is kept here. */
	enum hwt_status status;
	struct hwt_error *err; /* NULL while the follower is being destroyed */
};

/* Calls each observer that has the callback. The arguments may use `i`, its index. */
#define NOTIFY(f, callback, ...)                                                                   \
	for (size_t i = 0; i < (f)->options->observers.count && (f)->status == HWT_OK; i++) {      \
		const struct hwt_call_observer *observer = &(f)->options->observers.items[i];      \
		if (observer->ops->callback)                                                       \
			(f)->status =                                                              \
				observer->ops->callback(observer->context, __VA_ARGS__, (f)->err); \
	}

/* ---- Calls ---- */

static bool is_followed(const struct hwt_call_follower *f, const struct thread *t)
{
	return !t->origin.is_excluded || f->options->observers.want_unselected_calls;
}

/* Revealed calls start where the base does, but long after, so those are counted apart. */
static void complete_id(struct hwt_call_follower *f, struct thread *t, struct hwt_call *call,
			const struct account *account)
{
	bool is_new =
		call->first_instruction == account->instructions && call->origin == &t->origin;
	bool is_at_base = call->first_instruction == t->base.first_instruction;

	if (is_new && !hwt_repeats_number(is_at_base ? &t->base_repeats : &t->latest_repeats, call))
		f->status = hwt_no_memory(f->err);
}

static void enter(struct hwt_call_follower *f, struct thread *t, struct hwt_call call,
		  struct account account)
{
	if (!t->has_base) {
		t->base = (struct hwt_call){ .start = call.start,
					     .first_instruction = account.instructions,
					     .origin = &t->origin };
		t->base_account = (struct account){ .before = account.before,
						    .instructions = account.instructions };
		t->has_base = true;
	}
	if (f->numbers_repeats)
		complete_id(f, t, &call, &account);
	if (!hwt_vec_push(&t->accounts, account) || !hwt_vec_push(&t->calls, call)) {
		f->status = hwt_no_memory(f->err);
		return;
	}
	t->view.calls = t->calls.items;
	t->view.depth = t->calls.count;
	NOTIFY(f, enter, t->states[i], &t->view)
}

static void describe_source_frame(struct thread *t, struct hwt_call *call)
{
	const struct hwt_source_frame *frame = hwt_source_frame_of(t->stack, t->calls.count);

	call->inlined = frame->inlined;
	call->is_continued = frame->is_continued;
	call->shares_frame = frame->first != t->calls.count;

	const struct hwt_ended_call *earlier =
		call->inlined && call->is_continued
			? hwt_inlined_call_find(&t->inlined, call, t->calls.count + 1)
			: NULL;
	if (earlier) {
		call->first_instruction = earlier->call.first_instruction;
		call->repeat = earlier->call.repeat;
		call->origin = earlier->call.origin;
	}
}

static void enter_now(struct hwt_call_follower *f, struct thread *t, enum hwt_visibility how)
{
	struct hwt_call call = { t->stack->frames.items[t->calls.count].function, how, t->view.now,
				 t->view.instructions, .origin = &t->origin };

	if (hwt_unlikely(t->origin.is_excluded || !call.start)) {
		call.start = 0;
		t->has_unstarted_calls = f->options->observers.want_unselected_calls;
	}
	if (f->source.has_inline)
		describe_source_frame(t, &call);
	if (hwt_unlikely(f->resuming) &&
	    !hwt_call_resume(f->resuming, &t->resumed, &t->view, &call, f->resolution->has_times))
		f->status = hwt_no_memory(f->err);
	enter(f, t, call,
	      (struct account){ .before = t->spent, .instructions = t->view.instructions });
}

/* Enters the calls that began outside the selection, up to a depth. */
HWT_INLINE void enter_outer(struct hwt_call_follower *f, struct thread *t, size_t depth)
{
	while (hwt_unlikely(t->calls.count < depth) && f->status == HWT_OK)
		enter_now(f, t, HWT_UNSEEN);
}

static void on_enter(void *context, struct hwt_stack *stack, enum hwt_visibility how)
{
	struct hwt_call_follower *f = context;
	struct thread *t = f->threads.items[stack->thread];

	if (how == HWT_REVEALED && t->has_base) {
		struct account account = t->base_account;

		t->base.function = hwt_stack_top(stack)->function;
		t->base.entry = how;
		if (f->source.has_inline)
			describe_source_frame(t, &t->base);
		t->base_account.inner = (struct hwt_cost){ 0 };
		enter(f, t, t->base, account);
	} else if (is_followed(f, t)) {
		enter_outer(f, t, stack->frames.count - 1);
		enter_now(f, t, how == HWT_REVEALED ? HWT_UNSEEN : how);
	}
}

static void report_watched(struct hwt_call_follower *f, const struct hwt_call_thread *thread,
			   const struct hwt_ended_call *ended, unsigned watchers)
{
	for (; watchers && f->status == HWT_OK; watchers &= watchers - 1) {
		const struct hwt_call_observer *observer =
			&f->options->observers.items[__builtin_ctz(watchers)];

		if (!ended->call.is_continued || observer->ops->wants_continuations)
			f->status =
				observer->ops->watched(observer->context, thread, ended, f->err);
	}
}

static unsigned watchers_of(struct hwt_call_follower *f, const struct hwt_call *call)
{
	return hwt_watchers_of(&f->options->observers, &f->watchers, call->function);
}

static bool is_watched(void *context, const struct hwt_function *function)
{
	return watchers_of(context, &(struct hwt_call){ .function = function });
}

static void report_inlined(struct hwt_call_follower *f, const struct thread *t,
			   const struct hwt_ended_call *ended)
{
	struct hwt_call_thread first = t->view;

	first.origin = ended->call.origin;
	report_watched(f, &first, ended, watchers_of(f, &ended->call));
}

/* Joins a later part of an inlined call with the earlier ones, or reports the call before it. */
static void take_earlier_inlined(struct hwt_call_follower *f, struct thread *t,
				 struct hwt_ended_call *part, bool is_unbroken)
{
	struct hwt_ended_call *earlier =
		hwt_inlined_call_find(&t->inlined, &part->call, t->view.depth);

	if (!earlier)
		return;
	if (part->call.is_continued) {
		hwt_call_add_earlier_part(part, earlier);
		part->caller = earlier->caller;
		part->is_whole = earlier->is_whole && is_unbroken && part->exit != HWT_UNSEEN;
	} else {
		report_inlined(f, t, earlier);
	}
	hwt_inlined_call_remove(&t->inlined, earlier);
}

/* `is_unbroken` if none of this part of the call lies outside the selection. */
static void leave_watched(struct hwt_call_follower *f, struct thread *t,
			  struct hwt_ended_call *ended, bool is_unbroken)
{
	unsigned watchers = watchers_of(f, &ended->call);

	for (struct hwt_ended_call inlined;
	     hwt_inlined_call_take(&t->inlined, t->view.depth, &inlined);)
		report_inlined(f, t, &inlined);
	if (!watchers)
		return;
	ended->depth = t->view.depth - 1;
	ended->caller = ended->depth ? t->calls.items[ended->depth - 1] : (struct hwt_call){ 0 };

	struct hwt_call_so_far all = hwt_call_join_parts(&t->resumed, &t->view, ended, is_unbroken);
	struct hwt_call_thread first = t->view;

	first.origin = all.ended.call.origin;
	if (all.ended.call.inlined)
		take_earlier_inlined(f, t, &all.ended, is_unbroken);
	if (ended->exit == HWT_SUSPENDED) {
		if (!hwt_vec_push(&t->leaving.list, all))
			f->status = hwt_no_memory(f->err);
	} else if (!all.ended.call.inlined) {
		report_watched(f, &first, &all.ended, watchers);
	} else if (!hwt_inlined_call_add(&t->inlined, &all.ended, t->view.depth)) {
		f->status = hwt_no_memory(f->err);
	}
}

static void on_leave(void *context, struct hwt_stack *stack, enum hwt_visibility how)
{
	struct hwt_call_follower *f = context;
	struct thread *t = f->threads.items[stack->thread];

	if (f->status != HWT_OK || t->calls.count < stack->frames.count)
		return;

	struct hwt_ended_call ended; /* zeroing it first would take longer than all the rest */
	const struct account *account = &t->accounts.items[--t->accounts.count];
	struct account *caller = t->accounts.count ? hwt_vec_last(&t->accounts) : &t->base_account;

	ended.call = t->calls.items[t->calls.count - 1];
	ended.was_suspended = false;
	ended.exit = is_followed(f, t) ? how : HWT_UNSEEN;
	ended.cost = hwt_cost_minus(t->spent, account->before);

	bool is_unbroken = ended.cost.instructions == t->view.instructions - account->instructions;
	ended.is_whole = ended.call.entry == HWT_SEEN && ended.exit == HWT_SEEN && is_unbroken;
	ended.unreported = hwt_cost_minus(ended.cost, hwt_cost_of(account->summarized));
	ended.unreported_self = hwt_cost_minus(ended.unreported, account->inner);
	caller->inner = hwt_cost_plus(caller->inner, ended.unreported);
	NOTIFY(f, leave, t->states[i], &t->view, &ended)
	if (f->options->observers.has_watchers)
		leave_watched(f, t, &ended, is_unbroken);
	t->view.depth = --t->calls.count;
}

static void on_drop(void *context, struct hwt_stack *stack)
{
	struct hwt_call_follower *f = context;
	struct thread *t = f->threads.items[stack->thread];

	if (t->has_base)
		NOTIFY(f, drop, t->states[i])
	t->has_base = false;
}

/* ---- Coroutines ---- */

static void *on_suspend(void *context, struct hwt_stack *stack)
{
	struct hwt_call_follower *f = context;
	struct hwt_calls_so_far *leaving = &f->threads.items[stack->thread]->leaving;

	if (!leaving->list.count)
		return NULL;

	struct hwt_calls_so_far *suspended = malloc(sizeof(*suspended));
	if (!suspended) {
		f->status = hwt_no_memory(f->err);
		return NULL;
	}
	*suspended = *leaving;
	*leaving = (struct hwt_calls_so_far){ 0 };
	return suspended;
}

static void on_resume(void *context, struct hwt_stack *stack, void *suspended)
{
	(void)stack;
	((struct hwt_call_follower *)context)->resuming = suspended;
}

/* The calls that did not go on, or not so that it could be told, are cut short. */
static void on_release(void *context, void *state)
{
	struct hwt_call_follower *f = context;
	struct hwt_calls_so_far *suspended = state;

	hwt_vec_each(call, &suspended->list) {
		const struct hwt_call_thread thread = { call->ended.call.origin,
							.now = call->suspended_at };

		call->ended.is_whole = false;
		if (!call->is_resumed && f->err)
			report_watched(f, &thread, &call->ended, watchers_of(f, &call->ended.call));
	}
	hwt_vec_fini(&suspended->list);
	free(suspended);
}

/* ---- Time ---- */

static void pass_time(struct hwt_call_follower *f, struct thread *t, uint64_t until,
		      bool is_switched_out)
{
	if (until <= t->view.now)
		return;

	uint64_t span = until - t->view.now;
	if (is_switched_out || t->is_away) {
		NOTIFY(f, absence, t->states[i], &t->view, until, is_switched_out)
		*(is_switched_out ? &t->spent.switched_out : &t->spent.untraced) += span;
	} else {
		enter_outer(f, t, t->stack->frames.count);
		t->spent.running += span;
		hwt_resolution_add_step(f->resolution, span);
	}
	t->view.now = until;
}

static HWT_COLD void advance_clock(struct hwt_call_follower *f, struct thread *t, uint64_t time)
{
	const struct hwt_off_cpu_span *spans =
		f->options->flow->recording->history.off_cpu.list.items;

	if (!t->view.now)
		t->view.now = time;
	for (; t->next_off_cpu < t->end_of_off_cpu; t->next_off_cpu++) {
		const struct hwt_off_cpu_span *span = &spans[t->next_off_cpu];

		pass_time(f, t, hwt_min(span->from, time), false);
		pass_time(f, t, hwt_min(span->until, time), true);
		if (span->until > time)
			break;
	}
	pass_time(f, t, time, false);
}

static void start_call(const struct thread *t, struct hwt_call *call, struct account *account)
{
	uint64_t instructions = account->before.instructions;

	call->start = t->view.now;
	account->before = t->spent;
	account->before.instructions = instructions;
}

static HWT_COLD void start_unstarted_calls(struct thread *t)
{
	for (size_t i = t->calls.count; i-- && !t->calls.items[i].start;)
		start_call(t, &t->calls.items[i], &t->accounts.items[i]);
	if (!t->base.start)
		start_call(t, &t->base, &t->base_account);
	t->has_unstarted_calls = false;
}

/* Brings the thread's clock up to that of the event. It stands still outside the selection. */
HWT_INLINE void catch_up(struct hwt_call_follower *f, struct thread *t)
{
	if (hwt_unlikely(t->origin.time > t->view.now) && f->resolution->has_times &&
	    !t->origin.is_excluded)
		advance_clock(f, t, t->origin.time);
}

/* ---- Events ---- */

HWT_INLINE void add_run(struct hwt_call_follower *f, struct thread *t, const struct hwt_run *run)
{
	if (!t->origin.is_excluded) {
		enter_outer(f, t, t->stack->frames.count);
		NOTIFY(f, run, t->states[i], &t->view, run)
		t->spent.instructions += run->insns;
	}
	t->view.instructions += run->insns;
	if (!f->resolution->has_times)
		t->view.now = t->spent.running = t->spent.instructions;
}

/* Makes the current event's changes to the stacks, which calls the functions above. */
HWT_INLINE void move_stacks(struct hwt_call_follower *f)
{
	enum hwt_status status = hwt_lookahead_apply(f->lookahead, f->err);

	if (hwt_unlikely(status != HWT_OK))
		f->status = status;
}

static void take_event(struct hwt_call_follower *f, struct thread *t,
		       const struct hwt_flow_event *event)
{
	bool leaves_trace = false;

	catch_up(f, t);
	if (hwt_unlikely(t->has_unstarted_calls) && !t->origin.is_excluded && t->view.now)
		start_unstarted_calls(t);
	if (f->has_source)
		hwt_source_stacks_expect(&f->source, event);
	t->view.event = event;
	move_stacks(f);
	t->view.event = NULL;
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
			NOTIFY(f, hw_event, t->states[i], &t->view, &event->hw_event)
		leaves_trace = t->is_away;
	} else {
		if (!t->origin.is_excluded)
			NOTIFY(f, gap, t->states[i], &t->view, &event->gap)
		leaves_trace = true;
	}
	t->is_away = leaves_trace || t->origin.is_excluded;
}

/* A call that began `start` into a summary which the thread is about to be charged with. */
static struct hwt_call call_in_summary(const struct thread *t, const struct hwt_function *function,
				       struct hwt_work start)
{
	return (struct hwt_call){ function, HWT_SEEN, t->view.now + start.running,
				  t->view.instructions + start.instructions, .origin = &t->origin };
}

static void report_ended(struct hwt_call_follower *f, struct thread *t,
			 const struct hwt_call_summary *summary)
{
	const struct hwt_summary_call *ended = hwt_summary_calls(summary);

	for (; ended < hwt_summary_calls(summary) + summary->call_count; ended++) {
		const struct hwt_summary_node *node = &hwt_summary_nodes(summary)[ended->node];
		struct hwt_ended_call call = {
			call_in_summary(t, node->function, ended->start),
			HWT_SEEN,
			hwt_cost_minus(hwt_cost_of(ended->end), hwt_cost_of(ended->start)),
			.is_whole = true,
		};

		call.call.is_continued = ended->is_continued;
		report_watched(f, &t->view, &call, node->watchers);
	}
}

static void report_summary(struct hwt_call_follower *f, struct thread *t,
			   const struct hwt_call_summary *summary)
{
	const struct hwt_summary_node *nodes = hwt_summary_nodes(summary);
	struct hwt_cost total = hwt_cost_of(summary->total);
	struct account *caller = hwt_vec_last(&t->accounts);

	NOTIFY(f, summary, t->states[i], summary)
	report_ended(f, t, summary);
	caller->inner =
		hwt_cost_plus(caller->inner, hwt_cost_minus(total, hwt_cost_of(nodes->self)));
	for (size_t i = 0; i < summary->frame_count && f->status == HWT_OK; i++) {
		const struct hwt_summary_frame *frame = &hwt_summary_frames(summary)[i];
		struct hwt_cost start = hwt_cost_of(frame->start);
		struct hwt_call call =
			call_in_summary(t, nodes[frame->node].function, frame->start);

		if (f->source.has_inline)
			describe_source_frame(t, &call);
		if (call.is_continued)
			call.entry = HWT_UNSEEN;
		enter(f, t, call,
		      (struct account){ .before = hwt_cost_plus(t->spent, start),
					.summarized = { total.instructions - start.instructions,
							total.running - start.running,
							total.cycles - start.cycles },
					.instructions =
						t->view.instructions + start.instructions });
	}
	t->spent = hwt_cost_plus(t->spent, total);
	t->view.now = f->resolution->has_times ? hwt_max(t->view.now, summary->end_time)
					       : t->spent.running;
}

/* For a summary outside the selection. */
static HWT_COLD void enter_open_calls(struct hwt_call_follower *f, struct thread *t,
				      const struct hwt_call_summary *summary)
{
	uint64_t before = t->view.instructions;

	for (size_t i = 0; i < summary->frame_count && f->status == HWT_OK; i++) {
		t->view.instructions = before + hwt_summary_frames(summary)[i].start.instructions;
		enter_now(f, t, HWT_UNSEEN);
	}
	t->view.instructions = before;
}

static void take_summary(struct hwt_call_follower *f, struct thread *t,
			 const struct hwt_call_summary *summary)
{
	move_stacks(f);
	if (f->has_source)
		hwt_source_stack_begin_summary(&f->source, t->stack->thread, summary);
	if (is_followed(f, t))
		enter_outer(f, t, t->stack->frames.count);
	if (f->has_source)
		hwt_source_stack_push_summary(&f->source, t->stack->thread, summary);
	if (!hwt_stack_push_summary(t->in_memory, summary) || f->source.out_of_memory)
		f->status = hwt_no_memory(f->err);
	if (is_followed(f, t) && t->calls.count && f->status == HWT_OK)
		(t->origin.is_excluded ? enter_open_calls
				       : report_summary)(f, t, hwt_summary_of_source(summary));
	t->view.instructions += summary->total.instructions;
}

/* The look-ahead has given the item back. */
HWT_INLINE void take_item(struct hwt_call_follower *f, const struct hwt_stack_event *item)
{
	const struct hwt_flow_event *event = &item->event;

	if (hwt_unlikely(event->thread == HWT_NO_THREAD))
		return;

	struct thread *t = f->threads.items[event->thread];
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
	struct thread *t =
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

static void thread_fini(const struct hwt_call_follower_options *options, struct thread *t)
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
		const struct hwt_origin *origin = NULL;

		item->summary = NULL;
		if ((uint8_t)*reader->next == HWT_TAG_CALL_SUMMARY) {
			item->summary = (const void *)(reader->next + 1);
			reader->next = hwt_summary_end(item->summary);
		} else {
			origin = hwt_event_read(reader, &item->event);
		}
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
		{ f, on_enter, on_leave, on_drop, on_suspend, on_resume, on_release, NULL },
		options->flow->options.has_inline,
		.keeps_frame = is_watched,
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
