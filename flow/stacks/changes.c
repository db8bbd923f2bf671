#include "flow/stacks/changes.h"

/* The log is our own and aligned, so it is not checked. */
HWT_INLINE const struct hwt_stack_change *take_change(struct hwt_cursor *log)
{
	const struct hwt_stack_change *change = (const void *)log->at;

	log->at += sizeof(*change) + change->size;
	return change;
}

static void *pointer_after(const struct hwt_stack_change *change)
{
	return *(void *const *)(change + 1);
}

struct hwt_resumption *hwt_changes_next_resumption(struct hwt_cursor *log)
{
	while (hwt_cursor_left(log)) {
		const struct hwt_stack_change *change = take_change(log);

		if (change->kind == HWT_STACK_RESUME)
			return pointer_after(change);
	}
	return NULL;
}

HWT_INLINE void enter(struct hwt_stacks *stacks, struct hwt_stack *stack, struct hwt_frame frame,
		      enum hwt_visibility how)
{
	if (!hwt_stack_push(stack, frame))
		stacks->out_of_memory = true;
	else if (stacks->observer.enter)
		stacks->observer.enter(stacks->observer.context, stack, how);
}

HWT_INLINE void leave(const struct hwt_stacks *stacks, struct hwt_stack *stack,
		      enum hwt_visibility how)
{
	if (!stack->frames.count) /* memory has run out */
		return;
	if (stacks->observer.leave)
		stacks->observer.leave(stacks->observer.context, stack, how);
	stack->frames.count--;
}

static void replace(struct hwt_stacks *stacks, struct hwt_stack *stack,
		    const struct hwt_function *function, enum hwt_visibility how)
{
	if (!stack->frames.count)
		return;

	struct hwt_frame frame = stack->frames.items[stack->frames.count - 1];
	frame.function = function;
	if (stacks->observer.replace) {
		stack->frames.count--;
		stacks->out_of_memory |= !hwt_stack_push(stack, frame);
		stacks->observer.replace(stacks->observer.context, stack, how);
		return;
	}
	leave(stacks, stack, HWT_SEEN);
	enter(stacks, stack, frame, how);
}

static void drop(const struct hwt_stacks *stacks, struct hwt_stack *stack, enum hwt_visibility how)
{
	while (stack->frames.count)
		leave(stacks, stack, how);
	if (stacks->observer.drop)
		stacks->observer.drop(stacks->observer.context, stack);
}

static void suspend(const struct hwt_stacks *stacks, struct hwt_stack *stack,
		    struct hwt_suspension *suspension)
{
	const struct hwt_stack_observer *observer = &stacks->observer;

	suspension->shown_depth = stack->frames.count;
	drop(stacks, stack, HWT_SUSPENDED);
	if (observer->suspend)
		suspension->state = observer->suspend(observer->context, stack);
	hwt_suspension_release(stacks->store, &suspension);
}

static void resume(struct hwt_stacks *stacks, struct hwt_stack *stack,
		   struct hwt_resumption *resumption)
{
	const struct hwt_stack_observer *observer = &stacks->observer;
	const struct hwt_suspension *suspension = resumption->suspension;

	/* If returns have since shown more frames, the calls are no longer at their depths. */
	void *state = suspension && suspension->shown_depth ==
					      resumption->frames.count + resumption->inner_frames
			      ? suspension->state
			      : NULL;

	if (state)
		observer->resume(observer->context, stack, state);
	for (size_t i = resumption->frames.count; i--;)
		enter(stacks, stack, resumption->frames.items[i], resumption->entry);
	if (state)
		observer->resume(observer->context, stack, NULL);
	hwt_resumption_release(stacks->store, &resumption);
}

void hwt_changes_replay(struct hwt_stacks *stacks, struct hwt_cursor *log)
{
	while (hwt_cursor_left(log)) {
		const struct hwt_stack_change *change = take_change(log);
		const struct hwt_logged_frame *frame = (const void *)(change + 1);
		struct hwt_stack *stack = stacks->by_thread.items[change->thread];

		if (change->kind == HWT_STACK_ENTER)
			enter(stacks, stack,
			      (struct hwt_frame){ frame->function, change->frame_kind,
						  .return_address = frame->return_address,
						  .caller = frame->caller },
			      change->how);
		else if (change->kind == HWT_STACK_LEAVE)
			leave(stacks, stack, change->how);
		else if (change->kind == HWT_STACK_REPLACE)
			replace(stacks, stack, pointer_after(change), change->how);
		else if (change->kind == HWT_STACK_DROP)
			drop(stacks, stack, HWT_UNSEEN);
		else if (change->kind == HWT_STACK_SUSPEND)
			suspend(stacks, stack, pointer_after(change));
		else
			resume(stacks, stack, pointer_after(change));
	}
}

void hwt_changes_discard(struct hwt_suspended_store *store, struct hwt_cursor log)
{
	while (hwt_cursor_left(&log)) {
		const struct hwt_stack_change *change = take_change(&log);

		if (change->kind == HWT_STACK_SUSPEND)
			hwt_suspension_release(store,
					       &(struct hwt_suspension *){ pointer_after(change) });
		else if (change->kind == HWT_STACK_RESUME)
			hwt_resumption_release(store,
					       &(struct hwt_resumption *){ pointer_after(change) });
	}
}
