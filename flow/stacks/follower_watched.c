/* Reports each call of a watched function once, however many parts it ran in. */
#include "flow/stacks/follower_state.h"

void hwt_follower_report_watched(struct hwt_call_follower *f, const struct hwt_call_thread *thread,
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

bool hwt_follower_is_watched(void *context, const struct hwt_function *function)
{
	return watchers_of(context, &(struct hwt_call){ .function = function });
}

static void report_inlined(struct hwt_call_follower *f, const struct hwt_followed_thread *t,
			   const struct hwt_ended_call *ended)
{
	struct hwt_call_thread first = t->view;

	first.origin = ended->call.origin;
	hwt_follower_report_watched(f, &first, ended, watchers_of(f, &ended->call));
}

/* Joins a later part of an inlined call with the earlier ones, or reports the call before it. */
static void take_earlier_inlined(struct hwt_call_follower *f, struct hwt_followed_thread *t,
				 struct hwt_ended_call *part, bool is_unbroken)
{
	struct hwt_ended_call *earlier =
		hwt_inlined_call_find(&t->inlined, &part->call, t->view.depth);

	if (!earlier)
		return;
	if (part->call.is_continued) {
		hwt_call_add_earlier_part(part, earlier);
		if (earlier->cost.instructions) /* or else that caller may have none selected */
			part->caller = earlier->caller;
		part->is_whole = earlier->is_whole && is_unbroken && part->exit != HWT_UNSEEN;
	} else {
		report_inlined(f, t, earlier);
	}
	hwt_inlined_call_remove(&t->inlined, earlier);
}

void hwt_follower_leave_watched(struct hwt_call_follower *f, struct hwt_followed_thread *t,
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
		hwt_follower_report_watched(f, &first, &all.ended, watchers);
	} else if (!hwt_inlined_call_add(&t->inlined, &all.ended, t->view.depth)) {
		f->status = hwt_no_memory(f->err);
	}
}

/* ---- Coroutines ---- */

void *hwt_follower_on_suspend(void *context, struct hwt_stack *stack)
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

void hwt_follower_on_resume(void *context, struct hwt_stack *stack, void *suspended)
{
	(void)stack;
	((struct hwt_call_follower *)context)->resuming = suspended;
}

void hwt_follower_on_release(void *context, void *state)
{
	struct hwt_call_follower *f = context;
	struct hwt_calls_so_far *suspended = state;

	hwt_vec_each(call, &suspended->list) {
		const struct hwt_call_thread thread = { call->ended.call.origin,
							.now = call->suspended_at };

		call->ended.is_whole = false;
		if (!call->is_resumed && f->err)
			hwt_follower_report_watched(f, &thread, &call->ended,
						    watchers_of(f, &call->ended.call));
	}
	hwt_vec_fini(&suspended->list);
	free(suspended);
}
