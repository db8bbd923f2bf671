/*
 * Rebuilds a thread's call stack from its flow. Trace has no stack pointer, so a return is matched
 * by its address, and all else by the function that it leads into. The function that is running is
 * always on top: a tail call or a PLT stub's jump replaces the frame, as it does in memory.
 */
#pragma once

#include "decoders/events.h"
#include "flow/stacks/function_cache.h"

enum hwt_frame_kind {
	HWT_FRAME_CALL,
	HWT_FRAME_INFERRED,  /* it was running already, so where it returns to is not known */
	HWT_FRAME_EXCEPTION, /* a system call or interrupt, in a trace of both sides */
	HWT_FRAME_HANDLER,   /* entered from outside the trace: a signal handler, or a callback */
	HWT_FRAME_RETURNED,  /* what such a one has returned to */
};

struct hwt_frame {
	const struct hwt_function *function;
	enum hwt_frame_kind kind;
	bool has_no_caller; /* a thread began with it */
	uint64_t return_address;
	struct hwt_location caller; /* the instruction that it was entered from; 0 if unknown */
	uint64_t serial;
};

/* How a frame came or went. */
enum hwt_visibility {
	HWT_SEEN,
	HWT_UNSEEN,   /* the call began earlier, or goes on, out of sight */
	HWT_REVEALED, /* on entering: all since the stack was last dropped ran inside this frame */
};

struct hwt_stack;

/* The frame in question is on top during both calls. Any function may be NULL. */
struct hwt_stack_observer {
	void (*enter)(void *context, struct hwt_stack *stack, enum hwt_visibility how);
	void (*leave)(void *context, struct hwt_stack *stack, enum hwt_visibility how);

	/* After all have left: what comes next has nothing to do with them. */
	void (*drop)(void *context, struct hwt_stack *stack);
};

/* What all threads share. */
struct hwt_stack_keeper {
	struct hwt_functions functions;
	struct hwt_stack_observer observer;
	void *context;
};

struct hwt_frames {
	struct hwt_frame *items; /* outermost first */
	size_t count, capacity;
};

/* A zeroed one is empty. */
struct hwt_stack {
	struct hwt_frames frames;
	const struct hwt_space *space;
	uint64_t at; /* the next instruction, as far as is known */
	uint64_t serial;

	/* Since the flow was last seen, and where it should then come back. */
	enum hwt_absence {
		HWT_PRESENT,
		HWT_IN_KERNEL,
		HWT_IN_UNSEEN_CODE, /* that was filtered out, or is missing */
		HWT_JUST_STOPPED,
	} absence;
	struct hwt_location left_at;
	bool changed_function; /* with the last branch, and nothing has run since */

	struct hwt_map marks;		   /* by the address that setjmp returned to */
	HWT_VEC(struct hwt_frames) parked; /* by swapcontext, oldest first */
};

/* These three follow the events of the same names. Check the keeper's `out_of_memory` at the end.
 */
void hwt_stack_run(struct hwt_stack_keeper *keeper, struct hwt_stack *stack,
		   const struct hwt_origin *origin, const struct hwt_run *run);
void hwt_stack_branch(struct hwt_stack_keeper *keeper, struct hwt_stack *stack,
		      const struct hwt_origin *origin, const struct hwt_branch *branch);
void hwt_stack_gap(struct hwt_stack_keeper *keeper, struct hwt_stack *stack,
		   const struct hwt_gap *gap);

/* The thread ran out of sight, or its trace is over. */
void hwt_stack_drop(struct hwt_stack_keeper *keeper, struct hwt_stack *stack);

void hwt_stack_fini(struct hwt_stack *stack);

/* NULL if the stack is empty. */
static inline struct hwt_frame *hwt_stack_top(const struct hwt_stack *stack)
{
	return hwt_vec_last(&stack->frames);
}

static inline enum hwt_status hwt_stack_keeper_check(const struct hwt_stack_keeper *keeper,
						     struct hwt_error *err)
{
	return keeper->functions.out_of_memory ? hwt_no_memory(err) : HWT_OK;
}
