#include "analysis/samples/thread_stack.h"

enum hwt_status hwt_thread_stacks_init(struct hwt_thread_stacks *stacks,
				       const struct hwt_flow *flow, struct hwt_error *err)
{
	if (!stacks->stack_depth)
		return HWT_OK;
	stacks->lookahead = hwt_lookahead_create(flow, (struct hwt_stack_observer){ 0 });
	return stacks->lookahead ? HWT_OK : hwt_no_memory(err);
}

void hwt_thread_stacks_fini(struct hwt_thread_stacks *stacks)
{
	hwt_lookahead_destroy(&stacks->lookahead);
}

void hwt_thread_stack_fini(struct hwt_thread_stack *stack)
{
	hwt_vec_fini(&stack->last_branches);
}

static void forget_branches(struct hwt_thread_stack *stack)
{
	stack->last_branches.count = stack->branch_total = 0;
}

/*
 * Readers assume that the code from one entry's target to the next one's source ran. So the list
 * survives an interrupt or system call only if that returns to the address where it began.
 */
static enum hwt_status add_branch(const struct hwt_thread_stacks *stacks,
				  struct hwt_thread_stack *stack, const struct hwt_branch *branch,
				  struct hwt_error *err)
{
	struct hwt_last_branch entry = { branch->from, branch->to,
					 branch->flags & HWT_BRANCH_IN_TX ? HWT_LAST_BRANCH_IN_TX
									  : 0,
					 0 };
	size_t slot = stack->branch_total % stacks->branch_count;

	if ((branch->flags & HWT_BRANCH_BEGIN) && branch->to.address != stack->next_address)
		forget_branches(stack);
	if (branch->to.address)
		stack->next_address = branch->to.address;
	if (!branch->from.address || !branch->to.address)
		return HWT_OK;
	if (branch->flags & HWT_BRANCH_TX_ABORT)
		entry.flags |= HWT_LAST_BRANCH_ABORT;
	stack->branch_total++;
	if (slot == stack->last_branches.count)
		return hwt_vec_add(&stack->last_branches, entry, err);
	stack->last_branches.items[slot] = entry;
	return HWT_OK;
}

enum hwt_status hwt_thread_stack_update(struct hwt_thread_stacks *stacks,
					struct hwt_thread_stack *stack,
					const struct hwt_flow_event *event, struct hwt_error *err)
{
	if (stacks->lookahead) {
		stack->calls = hwt_lookahead_stack(stacks->lookahead, event->thread);
		HWT_TRY(hwt_lookahead_apply(stacks->lookahead, err));
	}
	if (event->origin->is_excluded)
		return HWT_OK;
	if (event->kind == HWT_FLOW_RUN)
		stack->next_address = event->run.start.address + event->run.size;
	else if (event->kind == HWT_FLOW_BRANCH && stacks->branch_count)
		return add_branch(stacks, stack, &event->branch, err);
	else if (event->kind == HWT_FLOW_GAP || hwt_flow_event_is_absence(event))
		forget_branches(stack);
	return HWT_OK;
}

/* As in perf, a caller's address is where it will go on. */
enum hwt_status hwt_thread_stack_add_callers(const struct hwt_thread_stacks *stacks,
					     const struct hwt_thread_stack *stack, size_t frames,
					     struct hwt_sample *sample, struct hwt_error *err)
{
	while (frames-- && sample->frames.count < stacks->stack_depth) {
		const struct hwt_frame *frame = &stack->calls->frames.items[frames];
		struct hwt_location caller = frame->caller;

		caller.offset += frame->return_address - caller.address;
		caller.address = frame->return_address;
		if (caller.address)
			HWT_TRY(hwt_vec_add(&sample->frames, caller, err));
	}
	return HWT_OK;
}

enum hwt_status hwt_thread_stack_add_all(const struct hwt_thread_stacks *stacks,
					 const struct hwt_thread_stack *stack,
					 struct hwt_sample *sample, struct hwt_error *err)
{
	HWT_TRY(hwt_thread_stack_add_callers(
		stacks, stack, stack->calls ? stack->calls->frames.count : 0, sample, err));
	for (size_t i = 1; i <= stack->last_branches.count; i++)
		HWT_TRY(hwt_vec_add(&sample->last_branches,
				    stack->last_branches.items[(stack->branch_total - i) %
							       stacks->branch_count],
				    err));
	return HWT_OK;
}
