#include "flow/stacks/call_parts.h"

bool hwt_call_resume(struct hwt_calls_so_far *suspended, struct hwt_calls_so_far *running,
		     const struct hwt_call_thread *thread, struct hwt_call *call, bool has_times)
{
	hwt_vec_each(saved, &suspended->list) {
		if (saved->depth != thread->depth + 1 ||
		    saved->ended.call.function != call->function)
			continue;
		if (has_times && saved->ended.cost.instructions && saved->suspended_at &&
		    thread->now > saved->suspended_at)
			saved->ended.cost.switched_out += thread->now - saved->suspended_at;
		call->first_instruction = saved->ended.call.first_instruction;
		call->repeat = saved->ended.call.repeat;
		call->origin = saved->ended.call.origin;
		saved->is_resumed = true;
		return hwt_vec_push(&running->list, *saved);
	}
	return true;
}

void hwt_call_add_earlier_part(struct hwt_ended_call *call, const struct hwt_ended_call *earlier)
{
	uint64_t start = earlier->call.start ? earlier->call.start : call->call.start;

	call->call = earlier->call;
	call->call.start = start;
	call->cost = hwt_cost_plus(earlier->cost, call->cost);
	call->unreported_self = hwt_cost_plus(earlier->unreported_self, call->unreported_self);
	call->was_suspended = true;
}

struct hwt_call_so_far hwt_call_join_parts(struct hwt_calls_so_far *running,
					   const struct hwt_call_thread *thread,
					   const struct hwt_ended_call *last, bool is_unbroken)
{
	const struct hwt_call_so_far *earlier = hwt_vec_last(&running->list);
	struct hwt_call_so_far all = { *last, thread->depth, thread->now, false };

	all.ended.is_whole = is_unbroken && last->call.entry == HWT_SEEN;
	if (earlier && earlier->depth == thread->depth) {
		hwt_call_add_earlier_part(&all.ended, &earlier->ended);
		all.ended.is_whole = is_unbroken && earlier->ended.is_whole;
		running->list.count--;
	}
	all.ended.is_whole &= last->exit == HWT_SEEN || last->exit == HWT_SUSPENDED;
	return all;
}
