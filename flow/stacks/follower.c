#include "flow/stacks/follower.h"

#include "flow/encoding.h"
#include "flow/threads.h"

/* What is needed to work out a call's cost when it ends. */
struct account {
	struct hwt_cost before;	    /* the thread's cost when the call began */
	struct hwt_work summarized; /* the call's own, in the summary that it began in */
	struct hwt_cost inner;	    /* that its callees have reported since */
};

struct thread {
	struct hwt_stack stack; /* first, so that the stack's callbacks can find the rest */
	struct hwt_call_thread view;
	struct hwt_origin origin;

	/* One for each frame that the observers know of. Those are the stack's outermost. */
	HWT_VEC(struct hwt_call) calls;
	HWT_VEC(struct account) accounts;

	struct hwt_cost spent; /* on what is selected */
	uint64_t instructions; /* selected or not */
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
	struct hwt_stack_tracker tracker;
	struct hwt_map watchers; /* for hwt_watchers_of() */
	struct hwt_threads numbers;
	HWT_VEC(struct thread *) threads; /* by number */
	struct hwt_event_reader reader;
	struct thread *current; /* of the events being read */
	uint64_t serial;
	struct hwt_arena arena;

	/* The stack's callbacks cannot fail, so the first failure is kept here. */
	enum hwt_status status;
	struct hwt_error *err;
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

static void enter(struct hwt_call_follower *f, struct thread *t, struct hwt_call call,
		  struct account account)
{
	if (!t->has_base) {
		t->base = call;
		t->base_account = (struct account){ .before = account.before };
		t->has_base = true;
	}
	if (!hwt_vec_push(&t->accounts, account) || !hwt_vec_push(&t->calls, call)) {
		f->status = hwt_no_memory(f->err);
		return;
	}
	t->view.calls = t->calls.items;
	t->view.depth = t->calls.count;
	NOTIFY(f, enter, t->states[i], &t->view)
}

static void enter_now(struct hwt_call_follower *f, struct thread *t, enum hwt_visibility how)
{
	enter(f, t,
	      (struct hwt_call){ t->stack.frames.items[t->calls.count].function, how, t->view.now,
				 t->instructions },
	      (struct account){ .before = t->spent });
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
	struct thread *t = (struct thread *)stack;

	if (how == HWT_REVEALED && t->has_base) {
		struct account account = t->base_account;

		t->base.function = hwt_stack_top(stack)->function;
		t->base.entry = how;
		t->base_account.inner = (struct hwt_cost){ 0 };
		enter(f, t, t->base, account);
	} else if (!t->origin.is_excluded) {
		enter_outer(f, t, stack->frames.count - 1);
		enter_now(f, t, how == HWT_REVEALED ? HWT_UNSEEN : how);
	}
}

static void report_watched(struct hwt_call_follower *f, const struct thread *t,
			   const struct hwt_ended_call *ended, unsigned watchers)
{
	for (; watchers && f->status == HWT_OK; watchers &= watchers - 1) {
		const struct hwt_call_observer *observer =
			&f->options->observers.items[__builtin_ctz(watchers)];

		f->status = observer->ops->watched(observer->context, &t->view, ended, f->err);
	}
}

static void on_leave(void *context, struct hwt_stack *stack, enum hwt_visibility how)
{
	struct hwt_call_follower *f = context;
	struct thread *t = (struct thread *)stack;

	if (f->status != HWT_OK || t->calls.count < stack->frames.count)
		return;

	struct hwt_ended_call ended = { t->calls.items[t->calls.count - 1], .is_whole = false };
	const struct account *account = &t->accounts.items[--t->accounts.count];
	struct account *caller = t->accounts.count ? hwt_vec_last(&t->accounts) : &t->base_account;

	ended.exit = t->origin.is_excluded ? HWT_UNSEEN : how;
	ended.cost = hwt_cost_minus(t->spent, account->before);
	ended.is_whole = ended.call.entry == HWT_SEEN && ended.exit == HWT_SEEN &&
			 ended.cost.instructions == t->instructions - ended.call.first_instruction;
	ended.unreported = hwt_cost_minus(ended.cost, hwt_cost_of(account->summarized));
	ended.unreported_self = hwt_cost_minus(ended.unreported, account->inner);
	caller->inner = hwt_cost_plus(caller->inner, ended.unreported);
	NOTIFY(f, leave, t->states[i], &t->view, &ended)
	if (f->options->observers.has_watchers)
		report_watched(
			f, t, &ended,
			hwt_watchers_of(&f->options->observers, &f->watchers, ended.call.function));
	t->view.depth = --t->calls.count;
}

static void on_drop(void *context, struct hwt_stack *stack)
{
	struct hwt_call_follower *f = context;
	struct thread *t = (struct thread *)stack;

	if (t->has_base)
		NOTIFY(f, drop, t->states[i])
	t->has_base = false;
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
		enter_outer(f, t, t->stack.frames.count);
		t->spent.running += span;
		hwt_resolution_add_step(f->resolution, span);
	}
	t->view.now = until;
}

static HWT_COLD void advance_clock(struct hwt_call_follower *f, struct thread *t, uint64_t time)
{
	const struct hwt_off_cpu_span *spans = f->options->recording->history.off_cpu.list.items;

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

/* Brings the thread's clock up to that of the event. It stands still outside the selection. */
HWT_INLINE void catch_up(struct hwt_call_follower *f, struct thread *t)
{
	if (hwt_unlikely(t->origin.time > t->view.now) && f->resolution->has_times &&
	    !t->origin.is_excluded)
		advance_clock(f, t, t->origin.time);
}

/* ---- Events ---- */

HWT_INLINE void add_instructions(struct hwt_call_follower *f, struct thread *t, uint64_t count)
{
	if (!t->origin.is_excluded) {
		enter_outer(f, t, t->stack.frames.count);
		t->spent.instructions += count;
	}
	t->instructions += count;
	if (!f->resolution->has_times)
		t->view.now = t->spent.running = t->spent.instructions;
}

static void take_event(struct hwt_call_follower *f, struct thread *t,
		       const struct hwt_flow_event *event)
{
	bool leaves_trace = false;

	catch_up(f, t);
	if (event->kind == HWT_FLOW_RUN) {
		hwt_stack_run(&f->tracker, &t->stack, &t->origin, &event->run);
		add_instructions(f, t, event->run.insns);
	} else if (event->kind == HWT_FLOW_BRANCH) {
		hwt_stack_branch(&f->tracker, &t->stack, &t->origin, &event->branch);
		leaves_trace = event->branch.flags & HWT_BRANCH_END;
	} else {
		hwt_stack_gap(&f->tracker, &t->stack, &event->gap);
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
				  t->instructions + start.instructions };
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

		report_watched(f, t, &call, node->watchers);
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

		enter(f, t, call_in_summary(t, nodes[frame->node].function, frame->start),
		      (struct account){ .before = hwt_cost_plus(t->spent, start),
					.summarized = { total.instructions - start.instructions,
							total.running - start.running } });
	}
	t->spent = hwt_cost_plus(t->spent, total);
	t->view.now = f->resolution->has_times ? hwt_max(t->view.now, summary->end_time)
					       : t->spent.running;
}

static void take_summary(struct hwt_call_follower *f, struct thread *t,
			 const struct hwt_call_summary *summary)
{
	/* A thread's clocks on two CPUs may disagree so far that its stack was dropped meanwhile.
	 */
	hwt_stack_ensure_top(&f->tracker, &t->stack, hwt_summary_nodes(summary)->function);
	if (!t->origin.is_excluded)
		enter_outer(f, t, t->stack.frames.count);
	if (!t->origin.is_excluded && t->calls.count && f->status == HWT_OK)
		report_summary(f, t, summary);
	hwt_stack_apply_summary(&f->tracker, &t->stack, summary);
	t->instructions += summary->total.instructions;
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
	if (f->resolution->knows_switches)
		hwt_off_cpu_of(&options->recording->history.off_cpu, tid, &t->next_off_cpu,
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
	hwt_stack_fini(&t->stack);
	hwt_vec_fini(&t->calls);
	hwt_vec_fini(&t->accounts);
}

/* Leaves no current thread if the events with this origin are to be ignored. */
static enum hwt_status take_origin(struct hwt_call_follower *f, const struct hwt_origin *origin,
				   struct hwt_error *err)
{
	f->current = NULL;
	if (origin->time > f->options->last_time && origin->is_excluded)
		return HWT_OK;

	const struct hwt_thread *known = hwt_threads_obtain(&f->numbers, origin);
	if (!known)
		return hwt_no_memory(err);
	if (known->number == f->threads.count)
		HWT_TRY(add_thread(f, origin->task.tid, err));
	f->current = f->threads.items[known->number];
	f->current->origin = *origin;
	f->current->origin.serial = ++f->serial; /* each worker kept its own count */
	return HWT_OK;
}

static enum hwt_status take_output(struct hwt_call_follower *f, struct hwt_cursor output,
				   struct hwt_error *err)
{
	struct hwt_event_reader *reader = &f->reader;

	for (hwt_event_reader_start(reader, output);
	     reader->next < reader->end && f->status == HWT_OK;) {
		const struct hwt_origin *origin;
		struct hwt_flow_event event;

		if ((uint8_t)*reader->next == HWT_TAG_CALL_SUMMARY) {
			const struct hwt_call_summary *summary = (const void *)(reader->next + 1);

			reader->next = hwt_summary_end(summary);
			if (f->current)
				take_summary(f, f->current, summary);
		} else if ((origin = hwt_event_read(reader, &event))) {
			HWT_TRY(take_origin(f, origin, err));
		} else if (f->current) {
			take_event(f, f->current, &event);
		}
	}
	return f->status;
}

static void drop_stack(struct hwt_call_follower *f, struct thread *t)
{
	hwt_stack_drop(&f->tracker, &t->stack);
	t->is_away = true;
}

static void take_sideband_event(struct hwt_call_follower *f, const struct hwt_pass_item *item)
{
	size_t number = hwt_threads_find_sideband(&f->numbers, &item->origin);

	if (item->sideband_event->kind == HWT_SIDEBAND_UNTRACED && number != HWT_NO_THREAD)
		drop_stack(f, f->threads.items[number]);
}

struct hwt_call_follower *hwt_call_follower_create(const struct hwt_call_follower_options *options,
						   struct hwt_resolution *resolution)
{
	struct hwt_call_follower *f = calloc(1, sizeof(*f));

	if (!f)
		return NULL;
	f->options = options;
	f->resolution = resolution;
	f->tracker.observer = (struct hwt_stack_observer){ f, on_enter, on_leave, on_drop };
	return f;
}

void hwt_call_follower_destroy(struct hwt_call_follower **handle)
{
	struct hwt_call_follower *f = *handle;

	if (!f)
		return;
	hwt_vec_each(t, &f->threads)
		thread_fini(f->options, *t);
	hwt_vec_fini(&f->threads);
	hwt_map_fini(&f->watchers);
	hwt_threads_fini(&f->numbers);
	hwt_stack_tracker_fini(&f->tracker);
	hwt_arena_fini(&f->arena);
	free(f);
}

enum hwt_status hwt_call_follower_take(struct hwt_call_follower *f,
				       const struct hwt_pass_item *item, struct hwt_error *err)
{
	f->err = err;
	if (item->kind == HWT_PASS_OUTPUT) {
		HWT_TRY(take_output(f, item->output, err));
	} else if (item->kind == HWT_PASS_SIDEBAND_EVENT) {
		take_sideband_event(f, item);
	} else {
		hwt_vec_each(t, &f->threads)
			drop_stack(f, *t);
	}
	return f->status == HWT_OK ? hwt_stack_tracker_check(&f->tracker, err) : f->status;
}
