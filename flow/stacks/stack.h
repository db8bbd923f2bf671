/*
 * Rebuilds a thread's call stack from its flow. Trace has no stack pointer, so a return is matched
 * by its address, and all else by the function that it leads into. The function that is running is
 * always on top: a tail call or a PLT stub's jump replaces the frame, as it does in memory.
 */
#pragma once

#include "flow/stacks/call_summary.h"
#include "flow/stacks/function_cache.h"

enum hwt_frame_kind {
	HWT_FRAME_CALL,
	HWT_FRAME_INFERRED,  /* it was running already, so where it returns to is not known */
	HWT_FRAME_EXCEPTION, /* a system call or interrupt, in a trace of both user and kernel */
	HWT_FRAME_HANDLER,   /* entered from outside the trace: a signal handler, or a callback */
	HWT_FRAME_SIGRETURN, /* the code that a handler returned to, on its way out of the trace */
};

struct hwt_frame {
	const struct hwt_function *function;
	enum hwt_frame_kind kind;
	bool has_no_caller; /* a thread began with it */
	uint64_t return_address;
	struct hwt_location caller; /* the instruction that it was entered from; 0 if unknown */
	uint64_t serial;	    /* differs from that of every other frame of the stack */
};

/* Whether the trace shows a call's entry or its exit. */
enum hwt_visibility {
	HWT_SEEN,
	HWT_UNSEEN,
	HWT_REVEALED, /* an unseen entry: all since the stack was last dropped ran in this call */
};

struct hwt_stack;

/* The frame is on top while it is entered and while it is left. Any function may be NULL. */
struct hwt_stack_observer {
	void *context;
	void (*enter)(void *context, struct hwt_stack *stack, enum hwt_visibility how);
	void (*leave)(void *context, struct hwt_stack *stack, enum hwt_visibility how);

	/* All frames have been left, and what comes next has nothing to do with them. */
	void (*drop)(void *context, struct hwt_stack *stack);
};

/* What the stacks of all traced threads share. A zeroed one is ready. */
struct hwt_stack_tracker {
	struct hwt_function_cache functions;
	struct hwt_stack_observer observer;
	struct hwt_arena arena;
	bool out_of_memory;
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

	/* Why the thread is not in the trace at present, and where it should come back. */
	enum hwt_absence {
		HWT_PRESENT,
		HWT_IN_KERNEL,
		HWT_IN_UNSEEN_CODE, /* that was filtered out, or is missing */
		HWT_JUST_STOPPED,
	} absence;
	struct hwt_location left_at;
	bool changed_function; /* with the last branch, and nothing has run since */

	/* A thread that runs a virtual machine has a stack on each side, and one of them waits. */
	bool is_in_guest;
	struct hwt_frames other_side;

	struct hwt_map setjmps; /* the frames that called setjmp, by the address it returned to */
	HWT_VEC(struct hwt_frames) suspended; /* by swapcontext, oldest first */
};

/* These follow one event each. Call hwt_stack_tracker_check() before trusting the stack. */
void hwt_stack_run(struct hwt_stack_tracker *tracker, struct hwt_stack *stack,
		   const struct hwt_origin *origin, const struct hwt_run *run);
void hwt_stack_branch(struct hwt_stack_tracker *tracker, struct hwt_stack *stack,
		      const struct hwt_origin *origin, const struct hwt_branch *branch);
void hwt_stack_gap(struct hwt_stack_tracker *tracker, struct hwt_stack *stack,
		   const struct hwt_gap *gap);

/* The function is known to be running. */
void hwt_stack_ensure_top(struct hwt_stack_tracker *tracker, struct hwt_stack *stack,
			  const struct hwt_function *function);

/* Pushes the frames that the summary left open. The observer is not called for them. */
void hwt_stack_apply_summary(struct hwt_stack_tracker *tracker, struct hwt_stack *stack,
			     const struct hwt_call_summary *summary);

/* Forgets all frames: the thread ran on outside the trace, or its trace is over. */
void hwt_stack_drop(struct hwt_stack_tracker *tracker, struct hwt_stack *stack);

void hwt_stack_fini(struct hwt_stack *stack);
void hwt_stack_tracker_fini(struct hwt_stack_tracker *tracker);

/* NULL if the stack is empty. */
static inline struct hwt_frame *hwt_stack_top(const struct hwt_stack *stack)
{
	return hwt_vec_last(&stack->frames);
}

static inline enum hwt_status hwt_stack_tracker_check(const struct hwt_stack_tracker *tracker,
						      struct hwt_error *err)
{
	return tracker->out_of_memory ? hwt_no_memory(err) : HWT_OK;
}
