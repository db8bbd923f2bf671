#include "flow/stacks/calls.h"

#include "base/numbers.h"

struct follower {
	struct hwt_calls *calls;
	const struct hwt_call_watcher *watcher;
	const struct hwt_off_cpu *off_cpu;
	/* The stack's observer cannot fail, so the first failure waits here. */
	enum hwt_status status;
	struct hwt_error *err;
};

#define TELL(f, function, ...)                                                                   \
	do {                                                                                     \
		if ((f)->watcher->function && (f)->status == HWT_OK)                             \
			(f)->status = (f)->watcher->function((f)->watcher->context, __VA_ARGS__, \
							     (f)->err);                          \
	} while (0)

static void on_enter(void *context, struct hwt_stack *stack, enum hwt_visibility how)
{
	struct follower *f = context;
	struct hwt_caller *thread = (struct hwt_caller *)stack;
	struct hwt_call call = { .start = thread->now, .before = thread->spent };

	if (!thread->has_outside)
		thread->outside = call;
	thread->has_outside = true;
	if (how == HWT_REVEALED) {
		call = thread->outside;
		thread->outside.inner = (struct hwt_cost){ 0 };
	}
	call.function = hwt_stack_top(stack)->function;
	call.entry = how;
	if (f->status == HWT_OK)
		f->status = hwt_vec_add(&thread->calls, call, f->err);
	TELL(f, enter, thread);
}

static void on_leave(void *context, struct hwt_stack *stack, enum hwt_visibility how)
{
	struct follower *f = context;
	struct hwt_caller *thread = (struct hwt_caller *)stack;

	if (f->status != HWT_OK)
		return;

	struct hwt_cost cost = hwt_cost_less(thread->spent, &hwt_current_call(thread)->before);
	TELL(f, leave, thread, &cost, how);
	thread->calls.count--;
	hwt_cost_add(thread->calls.count ? &hwt_current_call(thread)->inner
					 : &thread->outside.inner,
		     &cost);
}

static void on_drop(void *context, struct hwt_stack *stack)
{
	struct follower *f = context;
	struct hwt_caller *thread = (struct hwt_caller *)stack;

	if (thread->has_outside)
		TELL(f, drop, thread);
	thread->has_outside = false;
}

static void pass_time(struct follower *f, struct hwt_caller *thread, uint64_t until,
		      bool is_switched_out)
{
	if (until <= thread->now)
		return;

	uint64_t span = until - thread->now;
	if (is_switched_out || thread->is_away) {
		TELL(f, absence, thread, until, is_switched_out);
		*(is_switched_out ? &thread->spent.switched_out : &thread->spent.untraced) += span;
	} else {
		thread->spent.running += span;
		f->calls->by_size[63 - __builtin_clzll(span)].span += span;
		f->calls->by_size[63 - __builtin_clzll(span)].steps++;
		f->calls->clock_steps++;
	}
	thread->now = until;
}

/* Brings the thread's clock up to that of the event. */
static struct hwt_caller *catch_up(struct follower *f, const struct hwt_subject *subject)
{
	struct hwt_caller *thread = subject->state;
	uint64_t time = f->calls->has_times ? subject->origin.time : 0;

	if (hwt_unlikely(!thread->origin)) {
		thread->origin = &subject->origin;
		if (f->calls->knows_switches)
			hwt_off_cpu_of(f->off_cpu, subject->origin.task.tid, &thread->next_off_cpu,
				       &thread->end_of_off_cpu);
	}
	if (hwt_likely(time <= thread->now))
		return thread;
	if (!thread->now)
		thread->now = time;
	for (; thread->next_off_cpu < thread->end_of_off_cpu; thread->next_off_cpu++) {
		const struct hwt_off_cpu_span *rest = &f->off_cpu->list.items[thread->next_off_cpu];

		pass_time(f, thread, hwt_min(rest->from, time), false);
		pass_time(f, thread, hwt_min(rest->until, time), true);
		if (rest->until > time)
			break;
	}
	pass_time(f, thread, time, false);
	return thread;
}

static enum hwt_status on_run(void *context, const struct hwt_subject *subject,
			      const struct hwt_run *run, struct hwt_error *err)
{
	struct follower *f = context;
	struct hwt_caller *thread = catch_up(f, subject);

	(void)err;
	hwt_stack_run(&f->calls->keeper, &thread->stack, &subject->origin, run);
	thread->is_away = false;
	thread->spent.instructions += run->insns;
	if (!f->calls->has_times)
		thread->now = thread->spent.running = thread->spent.instructions;
	return f->status;
}

static enum hwt_status on_branch(void *context, const struct hwt_subject *subject,
				 const struct hwt_branch *branch, struct hwt_error *err)
{
	struct follower *f = context;
	struct hwt_caller *thread = catch_up(f, subject);

	(void)err;
	hwt_stack_branch(&f->calls->keeper, &thread->stack, &subject->origin, branch);
	thread->is_away = branch->flags & HWT_BRANCH_END;
	return f->status;
}

static enum hwt_status on_gap(void *context, const struct hwt_subject *subject,
			      const struct hwt_gap *gap, struct hwt_error *err)
{
	struct follower *f = context;
	struct hwt_caller *thread = catch_up(f, subject);

	(void)err;
	hwt_stack_gap(&f->calls->keeper, &thread->stack, gap);
	TELL(f, gap, thread, gap);
	thread->is_away = true;
	return f->status;
}

static enum hwt_status drop_stack(void *context, const struct hwt_subject *subject,
				  struct hwt_error *err)
{
	struct follower *f = context;
	struct hwt_caller *thread = subject->state;

	(void)err;
	hwt_stack_drop(&f->calls->keeper, &thread->stack);
	thread->is_away = true;
	return f->status;
}

static enum hwt_status on_sideband_event(void *context, const struct hwt_subject *subject,
					 const struct hwt_sideband_event *sideband_event,
					 struct hwt_error *err)
{
	return sideband_event->kind == HWT_SIDEBAND_AWAY && subject->state
		       ? drop_stack(context, subject, err)
		       : HWT_OK;
}

static void thread_fini(void *context, void *state)
{
	const struct follower *f = context;
	struct hwt_caller *thread = state;

	hwt_stack_fini(&thread->stack);
	hwt_vec_fini(&thread->calls);
	if (f->watcher->own_fini)
		f->watcher->own_fini(thread->own);
}

enum hwt_status hwt_calls_follow(struct hwt_calls *calls, struct hwt_flow *flow,
				 const struct hwt_call_watcher *watcher, struct hwt_error *err)
{
	const struct hwt_timebase *timebase = &flow->recording->metadata.timebase;
	struct follower f = { calls, watcher, &flow->recording->history.off_cpu, HWT_OK, err };
	const struct hwt_listener listener = {
		.context = &f,
		.state_size = sizeof(struct hwt_caller) + watcher->own_size,
		.wants_absences = true,
		.by_function = true,
		.run = on_run,
		.branch = on_branch,
		.gap = on_gap,
		.sideband_event = on_sideband_event,
		.finish = drop_stack,
		.state_fini = thread_fini,
	};

	calls->keeper.observer = (struct hwt_stack_observer){ on_enter, on_leave, on_drop };
	calls->keeper.context = &f;
	calls->has_times = timebase->trace_has_ticks;
	calls->knows_switches = f.off_cpu->are_known && timebase->conv.valid;

	enum hwt_status status = hwt_flow_listen(flow, &listener, err);
	calls->keeper.context = NULL;
	return status == HWT_OK ? hwt_stack_keeper_check(&calls->keeper, err) : status;
}

void hwt_calls_fini(struct hwt_calls *calls)
{
	hwt_functions_fini(&calls->keeper.functions);
}

uint64_t hwt_calls_resolution(const struct hwt_calls *calls)
{
	uint64_t passed = 0;

	for (size_t i = 0; i < HWT_COUNT(calls->by_size); i++) {
		passed += calls->by_size[i].steps;
		if (2 * passed > calls->clock_steps)
			return calls->by_size[i].span / calls->by_size[i].steps;
	}
	return 0;
}

void hwt_calls_describe_clock(const struct hwt_calls *calls, struct hwt_buffer *out)
{
	if (!calls->has_times)
		hwt_buffer_text(out,
				"the trace has no timestamps, so instructions stand in for time");
	else if (!calls->clock_steps)
		hwt_buffer_text(out, "the trace's clock never moved while code ran");
	else
		hwt_buffer_printf(out, "the time resolution is about %s",
				  hwt_duration(hwt_calls_resolution(calls)).text);
	if (calls->has_times && !calls->knows_switches)
		hwt_buffer_text(out,
				"; without switch records, time switched out counts as untraced");
}
