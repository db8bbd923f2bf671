/* A thread's call stack and last branches, updated event by event, for samples to show. */
#pragma once

#include "analysis/samples/sample.h"
#include "flow/stacks/lookahead.h"

/* What all threads share. Set the first two members, where 0 keeps none, and zero the rest. */
struct hwt_thread_stacks {
	unsigned stack_depth, branch_count;
	struct hwt_lookahead *lookahead; /* only if there are call stacks */
};

/* A zeroed one is empty. */
struct hwt_thread_stack {
	const struct hwt_stack *calls;		       /* borrowed; NULL if there is none */
	HWT_VEC(struct hwt_last_branch) last_branches; /* a ring */
	size_t branch_total;
	uint64_t next_address;
};

enum hwt_status hwt_thread_stacks_init(struct hwt_thread_stacks *stacks,
				       const struct hwt_flow *flow, struct hwt_error *err);
void hwt_thread_stacks_fini(struct hwt_thread_stacks *stacks);
void hwt_thread_stack_fini(struct hwt_thread_stack *stack);

/* The cursor's next event, once it is known what that does to its thread's stack. */
static inline enum hwt_status hwt_thread_stacks_next(struct hwt_thread_stacks *stacks,
						     struct hwt_flow_cursor *cursor,
						     struct hwt_flow_event *event,
						     struct hwt_error *err)
{
	return stacks->lookahead ? hwt_lookahead_pull(stacks->lookahead, cursor, event, err)
				 : hwt_flow_cursor_next(cursor, event, err);
}

/* Takes that event, if it has a thread. One that is excluded only moves the call stack. */
enum hwt_status hwt_thread_stack_update(struct hwt_thread_stacks *stacks,
					struct hwt_thread_stack *stack,
					const struct hwt_flow_event *event, struct hwt_error *err);

/* Appends the callers of the outermost `frames` frames, while the sample's stack has room. */
enum hwt_status hwt_thread_stack_add_callers(const struct hwt_thread_stacks *stacks,
					     const struct hwt_thread_stack *stack, size_t frames,
					     struct hwt_sample *sample, struct hwt_error *err);

/* Appends all the callers, and the last branches. */
enum hwt_status hwt_thread_stack_add_all(const struct hwt_thread_stacks *stacks,
					 const struct hwt_thread_stack *stack,
					 struct hwt_sample *sample, struct hwt_error *err);
