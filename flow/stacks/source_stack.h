/*
 * Call stacks as the source has them. It observes the stacks as they are in memory, and keeps a
 * second one for each thread, with two more kinds of frame: that of each inlined function, and that
 * of a function which ended in a tail call, until its callee returns.
 */
#pragma once

#include "flow/stacks/scope_cache.h"
#include "flow/stacks/stack.h"

/* A state machine may never stop making tail calls. Past this many, one replaces its frame. */
#define HWT_MOST_TAIL_CALLS 16

/* Set the first three members, and zero the rest. */
struct hwt_source_stacks {
	struct hwt_stack_observer observer; /* of these stacks. It has all but `replace` */
	bool has_inline;

	/* Without `has_inline`, the only change is that these functions outlive a tail call. */
	bool (*keeps_frame)(void *context, const struct hwt_function *function);

	HWT_VEC(struct hwt_source_stack *) threads; /* by number */
	struct hwt_location returned_to; /* by the current event, if it is a return; else zero */
	const struct hwt_source_suspension *resuming;
	struct hwt_scope_cache scopes;
	struct hwt_map functions;
	struct hwt_arena arena;
	bool out_of_memory;
};

void hwt_source_stacks_fini(struct hwt_source_stacks *stacks);

/* The observer to give to the stacks in memory. */
struct hwt_stack_observer hwt_source_stacks_observer(struct hwt_source_stacks *stacks);

/* Its frames have only their functions. Its address does not change. NULL if memory ran out. */
struct hwt_stack *hwt_source_stack_of(struct hwt_source_stacks *stacks, size_t thread);

/* Call it before each event changes the stacks in memory. */
static inline void hwt_source_stacks_expect(struct hwt_source_stacks *stacks,
					    const struct hwt_flow_event *event)
{
	bool returns = event->kind == HWT_FLOW_BRANCH && event->branch.flags & HWT_BRANCH_RETURN;

	stacks->returned_to = returns ? event->branch.to : (struct hwt_location){ 0 };
}

/* The thread's top frame is about to run the instruction there. */
void hwt_source_stack_move(struct hwt_source_stacks *stacks, size_t thread,
			   const struct hwt_location *location);

/* Forgets the thread's frames, and tells nobody. */
void hwt_source_stack_clear(struct hwt_source_stacks *stacks, size_t thread);

/* Puts the thread in the frame in which the summary began. Do that before it is reported. */
void hwt_source_stack_begin_summary(struct hwt_source_stacks *stacks, size_t thread,
				    const struct hwt_call_summary *summary);

/* Pushes the frames that it left open. The observer is not told. */
void hwt_source_stack_push_summary(struct hwt_source_stacks *stacks, size_t thread,
				   const struct hwt_call_summary *summary);

const struct hwt_source_frame *hwt_source_frame_of(const struct hwt_stack *stack, size_t index);

/* Whether it only passes a call on, as a PLT stub does. The source has no frame for it. */
bool hwt_is_trampoline(const struct hwt_function *function);
