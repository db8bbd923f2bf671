#include "flow/survey/checkpoints.h"

#define LEAVES_FOR_KERNEL (HWT_BRANCH_SYSCALL | HWT_BRANCH_INTERRUPT | HWT_BRANCH_ASYNC)

/* ---- Watching the stacks ---- */

static void on_enter(void *context, struct hwt_stack *stack, enum hwt_visibility how)
{
	struct hwt_checkpointer *c = context;

	(void)stack;
	c->effect.entered++;
	c->effect.has_revealed |= how == HWT_REVEALED;
	c->effect.has_resumed |= how == HWT_RESUMED;
}

static void on_leave(void *context, struct hwt_stack *stack, enum hwt_visibility how)
{
	struct hwt_checkpointer *c = context;
	struct hwt_watched_stack *watched = &c->stacks.items[stack->thread];

	watched->returns.count = hwt_min(watched->returns.count, stack->frames.count - 1);
	c->effect.left++;
	c->effect.has_dropped |= how == HWT_UNSEEN;
}

/* A tail call leaves the return address as it was. */
static void on_replace(void *context, struct hwt_stack *stack, enum hwt_visibility how)
{
	(void)context, (void)stack, (void)how;
}

static void forget_stacks(struct hwt_checkpointer *c)
{
	hwt_vec_each(thread, &c->survey->threads) {
		hwt_vec_fini(&thread->checkpoints);
		thread->fault.returns = NULL;
		thread->known_until = HWT_NO_INSTRUCTION;
	}
	hwt_vec_each(stack, &c->stacks) {
		stack->returns.count = 0;
		stack->needs_checkpoint = true;
	}
	hwt_map_fini(&c->shared);
	hwt_arena_fini(&c->survey->returns);
	c->shared = (struct hwt_map){ 0 };
	c->checkpoints = 0;
}

enum hwt_status hwt_checkpointer_start(struct hwt_checkpointer *c, struct hwt_error *err)
{
	const struct hwt_stack_observer observer = { c, on_enter, on_leave, .replace = on_replace };

	forget_stacks(c);
	c->lookahead = hwt_lookahead_create(c->survey->flow, observer);
	return c->lookahead ? HWT_OK : hwt_no_memory(err);
}

void hwt_checkpointer_fini(struct hwt_checkpointer *c)
{
	hwt_lookahead_destroy(&c->lookahead);
	hwt_vec_each(stack, &c->stacks)
		hwt_vec_fini(&stack->returns);
	hwt_vec_fini(&c->stacks);
	hwt_function_cache_fini(&c->functions);
	hwt_map_fini(&c->shared);
}

/* ---- Frames become returns. These give NULL if memory runs out. ---- */

static struct hwt_return *share(struct hwt_checkpointer *c, const struct hwt_return *outer,
				enum hwt_return_kind kind, uint64_t address)
{
	/* A pointer to a return is aligned, which leaves room for the kind. */
	struct hwt_return *found = hwt_map_obtain(&c->shared, (uintptr_t)outer + kind, address,
						  &c->survey->returns, sizeof(*found));

	if (found)
		*found = (struct hwt_return){ outer, address, kind, false };
	return found;
}

static struct hwt_return *return_of(struct hwt_checkpointer *c, const struct hwt_frame *frame,
				    const struct hwt_return *outer)
{
	/* A later return may reveal this frame's caller, so it needs an object of its own. */
	if (frame->kind == HWT_FRAME_INFERRED)
		return hwt_arena_alloc(&c->survey->returns, sizeof(struct hwt_return));
	if (frame->kind == HWT_FRAME_UNKNOWN || !frame->return_address)
		return share(c, NULL, HWT_RETURN_UNKNOWN, 0);
	if (!outer && !(outer = share(c, NULL, HWT_RETURN_UNKNOWN, 0)))
		return NULL;
	if (frame->kind == HWT_FRAME_CALL)
		return share(c, outer, HWT_RETURN_TO_CALLER, frame->return_address);

	struct hwt_return *interrupted =
		share(c, outer, HWT_RETURN_TO_INTERRUPTED, frame->return_address);
	if (!interrupted || frame->kind == HWT_FRAME_SIGRETURN)
		return interrupted;
	return share(c, interrupted,
		     frame->kind == HWT_FRAME_HANDLER ? HWT_RETURN_FROM_SIGNAL
						      : HWT_RETURN_FROM_EXCEPTION,
		     0);
}

static struct hwt_return *current_returns(struct hwt_checkpointer *c, const struct hwt_stack *stack)
{
	struct hwt_watched_stack *watched = &c->stacks.items[stack->thread];

	for (size_t i = watched->returns.count; i < stack->frames.count; i++) {
		struct hwt_return *made = return_of(c, &stack->frames.items[i],
						    i ? watched->returns.items[i - 1] : NULL);

		if (!made || !hwt_vec_push(&watched->returns, made))
			return NULL;
	}
	return watched->returns.count ? watched->returns.items[watched->returns.count - 1]
				      : share(c, NULL, HWT_RETURN_UNKNOWN, 0);
}

/* ---- Checkpoints ---- */

/* The vectors may have as much room again as they use. */
static size_t memory_used(const struct hwt_checkpointer *c)
{
	return c->survey->returns.total + c->shared.capacity * sizeof(struct hwt_map_entry) +
	       2 * c->checkpoints * sizeof(struct hwt_checkpoint);
}

static bool is_focus(const struct hwt_checkpointer *c, const struct hwt_surveyed_thread *thread)
{
	return c->focus && thread == &c->survey->threads.items[c->focus->thread];
}

/* Before the focus, older stacks give way to newer ones. After it, no more are kept. */
static bool make_room(struct hwt_checkpointer *c, struct hwt_surveyed_thread *thread,
		      uint64_t instruction)
{
	bool is_in_focus = is_focus(c, thread) && instruction >= c->focus->first;
	bool is_needed = is_in_focus && instruction <= c->focus_instruction;

	if (!c->is_full && memory_used(c) > c->survey->stack_memory) {
		if (c->has_reached_focus)
			c->is_full = true;
		else
			forget_stacks(c);
	}
	c->has_reached_focus |= is_in_focus;
	if (c->is_full && !is_needed)
		thread->known_until = hwt_min(thread->known_until, instruction);
	return !c->is_full || is_needed;
}

static enum hwt_status add_checkpoint(struct hwt_checkpointer *c, const struct hwt_stack *stack,
				      struct hwt_surveyed_thread *thread, uint64_t instruction,
				      struct hwt_error *err)
{
	bool has_room = make_room(c, thread, instruction);

	c->stacks.items[stack->thread].needs_checkpoint = false;
	if (!has_room)
		return HWT_OK;

	struct hwt_checkpoint checkpoint = { instruction, current_returns(c, stack) };
	c->checkpoints++;
	return checkpoint.returns ? hwt_vec_add(&thread->checkpoints, checkpoint, err)
				  : hwt_no_memory(err);
}

/* ---- Events ---- */

/* The tracker calls any entry from outside the trace a handler, but a callback has a caller. */
static void correct_frames(struct hwt_checkpointer *c, struct hwt_stack *stack,
			   const struct hwt_branch *branch)
{
	const struct hwt_watched_stack *watched = &c->stacks.items[stack->thread];
	struct hwt_frame *top = hwt_stack_top(stack);

	if (c->effect.has_resumed) {
		if (stack->frames.items->kind == HWT_FRAME_INFERRED)
			stack->frames.items->kind = HWT_FRAME_UNKNOWN;
	} else if (top && c->effect.entered && top->kind == HWT_FRAME_HANDLER &&
		   (branch->flags & HWT_BRANCH_BEGIN) && !watched->is_in_kernel) {
		top->kind = HWT_FRAME_UNKNOWN;
	}
}

/* The outermost frame has returned, which shows its caller to all earlier checkpoints too. */
static bool reveal(struct hwt_checkpointer *c, const struct hwt_stack *stack,
		   struct hwt_return *root, uint64_t address)
{
	*root = (struct hwt_return){ current_returns(c, stack), address, HWT_RETURN_TO_CALLER,
				     false };
	return root->outer;
}

static enum hwt_status take_branch(struct hwt_checkpointer *c, struct hwt_stack *stack,
				   const struct hwt_branch *branch,
				   struct hwt_surveyed_thread *thread, struct hwt_error *err)
{
	struct hwt_watched_stack *watched = &c->stacks.items[stack->thread];
	const struct hwt_frame before =
		stack->frames.count ? *hwt_stack_top(stack) : (struct hwt_frame){ 0 };
	struct hwt_return *root = before.kind == HWT_FRAME_INFERRED && stack->frames.count == 1 &&
						  watched->returns.count
					  ? watched->returns.items[0]
					  : NULL;
	bool is_return = hwt_branch_kind(branch) == HWT_BRANCH_RETURN;
	bool pushes = hwt_branch_pushes(branch, watched->next_address, &c->functions);
	bool pops = before.kind == HWT_FRAME_CALL && hwt_branch_pops(branch, before.return_address);

	HWT_TRY(hwt_lookahead_apply(c->lookahead, err));
	correct_frames(c, stack, branch);
	watched->needs_checkpoint |= c->effect.entered != pushes || c->effect.left != pops ||
				     (pushes && hwt_stack_top(stack)->kind != HWT_FRAME_CALL);
	if (is_return && before.kind == HWT_FRAME_HANDLER && !c->effect.left && thread) {
		hwt_stack_top(stack)->kind = HWT_FRAME_SIGRETURN;
		watched->returns.count = hwt_min(watched->returns.count, stack->frames.count - 1);
		watched->needs_checkpoint = true;
		thread->sigreturn = branch->to.address;
	}
	if (branch->flags & HWT_BRANCH_END)
		watched->is_in_kernel = branch->flags & LEAVES_FOR_KERNEL;
	if (root && is_return && c->effect.has_revealed &&
	    !reveal(c, stack, root, branch->to.address))
		return hwt_no_memory(err);
	return HWT_OK;
}

static enum hwt_status note_fault(struct hwt_checkpointer *c, const struct hwt_stack *stack,
				  struct hwt_surveyed_thread *thread, uint64_t instruction,
				  struct hwt_error *err)
{
	thread->fault = (struct hwt_checkpoint){ instruction, NULL };
	if (c->is_full && !(is_focus(c, thread) && instruction == c->focus_instruction + 1))
		return HWT_OK;
	thread->fault.returns = current_returns(c, stack);
	return thread->fault.returns ? HWT_OK : hwt_no_memory(err);
}

static bool is_fault(const struct hwt_checkpointer *c, const struct hwt_branch *branch)
{
	return c->survey->fault_address && branch->from.address == c->survey->fault_address &&
	       (branch->flags & (HWT_BRANCH_ASYNC | HWT_BRANCH_END));
}

enum hwt_status hwt_checkpointer_take(struct hwt_checkpointer *c,
				      const struct hwt_stack_event *item,
				      struct hwt_surveyed_thread *thread, uint64_t instruction,
				      struct hwt_error *err)
{
	const struct hwt_flow_event *event = &item->event;
	struct hwt_stack *stack = hwt_lookahead_stack(c->lookahead, event->thread);
	struct hwt_watched_stack *watched = &c->stacks.items[event->thread];

	c->effect = (struct hwt_stack_effect){ 0 };
	if (!item->summary && event->kind == HWT_FLOW_BRANCH) {
		if (thread && is_fault(c, &event->branch))
			HWT_TRY(note_fault(c, stack, thread, instruction, err));
		return take_branch(c, stack, &event->branch, thread, err);
	}
	HWT_TRY(hwt_lookahead_apply(c->lookahead, err));
	watched->needs_checkpoint |= c->effect.entered || c->effect.left;
	if (item->summary) {
		watched->next_address = item->summary->next_address;
		return hwt_stack_push_summary(stack, item->summary) ? HWT_OK : hwt_no_memory(err);
	}
	watched->is_in_kernel = false;
	if (event->kind != HWT_FLOW_RUN)
		return HWT_OK;

	/* A summary always follows a run, so it never has to start with a checkpoint. */
	watched->next_address = event->run.start.address + event->run.size;
	return watched->needs_checkpoint ? add_checkpoint(c, stack, thread, instruction, err)
					 : HWT_OK;
}
