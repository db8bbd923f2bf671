/* Divides a thread's time into running, switched out and untraced. */
#include "flow/stacks/follower_state.h"

static void pass_time(struct hwt_call_follower *f, struct hwt_followed_thread *t, uint64_t until,
		      bool is_switched_out)
{
	if (until <= t->view.now)
		return;

	uint64_t span = until - t->view.now;
	if (is_switched_out || t->is_away) {
		HWT_NOTIFY(f, absence, t->states[i], &t->view, until, is_switched_out)
		*(is_switched_out ? &t->spent.switched_out : &t->spent.untraced) += span;
	} else {
		hwt_follower_enter_outer(f, t, t->stack->frames.count);
		t->spent.running += span;
		hwt_resolution_add_step(f->resolution, span);
	}
	t->view.now = until;
}

void hwt_follower_advance_clock(struct hwt_call_follower *f, struct hwt_followed_thread *t,
				uint64_t time)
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

static void start_call(const struct hwt_followed_thread *t, struct hwt_call *call,
		       struct hwt_call_account *account)
{
	uint64_t instructions = account->before.instructions;

	call->start = t->view.now;
	account->before = t->spent;
	account->before.instructions = instructions;
}

void hwt_follower_start_unstarted_calls(struct hwt_followed_thread *t)
{
	for (size_t i = t->calls.count; i-- && !t->calls.items[i].start;)
		start_call(t, &t->calls.items[i], &t->accounts.items[i]);
	if (!t->base.start)
		start_call(t, &t->base, &t->base_account);
	t->has_unstarted_calls = false;
}
