/*
 * A thread's call stack, and the callbacks that tell of each change to it. The function that is
 * running is always on top: a tail call or a PLT stub's jump replaces the frame, as it does in
 * memory. flow/stacks/lookahead.h keeps one for each thread.
 */
#pragma once

#include "flow/event.h"
#include "flow/stacks/call_summary.h"

/* What moves a stack: an event of the flow, or a summary of many. */
struct hwt_stack_event {
	struct hwt_flow_event event;
	const struct hwt_call_summary
		*summary; /* if set, the event has only an origin and thread */
};

enum hwt_frame_kind {
	HWT_FRAME_CALL,
	HWT_FRAME_INFERRED,  /* it was running already, so where it returns to is not known */
	HWT_FRAME_EXCEPTION, /* a system call or interrupt, in a trace of both user and kernel */
	HWT_FRAME_HANDLER,   /* entered from outside the trace: a signal handler, or a callback */
	HWT_FRAME_SIGRETURN, /* the code that a handler returned to, on its way out of the trace */
	HWT_FRAME_UNKNOWN,   /* all the outer frames of a resumed stack that no return has shown */
};

struct hwt_frame {
	const struct hwt_function *function;
	enum hwt_frame_kind kind;
	bool has_no_caller; /* a thread or a coroutine began with it */
	bool has_called;    /* known only of a function that loads the stack pointer */
	bool was_setjmp;    /* before a tail call */
	uint64_t return_address;
	struct hwt_location caller; /* the instruction that it was entered from; 0 if unknown */
	uint64_t setjmp_address;    /* where its latest call of setjmp returned to; else 0 */
	uint64_t serial;	    /* differs from that of every other frame of the stack */
};

struct hwt_frames {
	struct hwt_frame *items; /* outermost first */
	size_t count, capacity;
};

/* A zeroed one is empty. */
struct hwt_stack {
	struct hwt_frames frames;
	uint64_t serial; /* of the latest frame */
	size_t thread;	 /* its number */
};

/* Whether the trace shows a call's entry or its exit. */
enum hwt_visibility {
	HWT_SEEN,
	HWT_UNSEEN,
	HWT_REVEALED,  /* an unseen entry: all since the stack was last dropped ran in this call */
	HWT_SUSPENDED, /* no exit, but a switch to another stack */
	HWT_RESUMED,   /* no entry, but a switch back, perhaps on another thread */
};

/* The frame is on top while it is entered and while it is left. Any function may be NULL. */
struct hwt_stack_observer {
	void *context;
	void (*enter)(void *context, struct hwt_stack *stack, enum hwt_visibility how);
	void (*leave)(void *context, struct hwt_stack *stack, enum hwt_visibility how);

	/* All frames have been left, and what comes next has nothing to do with them. */
	void (*drop)(void *context, struct hwt_stack *stack);

	/*
	 * Once a stack's frames have been left as HWT_SUSPENDED, `suspend` may return state to be
	 * kept with them. `resume` borrows that just before they are entered again, if it is known
	 * that they are the very same calls, and is called with NULL just after. In any case
	 * `release` gets it in the end.
	 */
	void *(*suspend)(void *context, struct hwt_stack *stack);
	void (*resume)(void *context, struct hwt_stack *stack, void *state);
	void (*release)(void *context, void *state);

	/* If set, it gets a frame that has taken the place of another, as in a tail call. */
	void (*replace)(void *context, struct hwt_stack *stack, enum hwt_visibility how);
};

/*
 * Whether a frame that was called from `caller` returns by going to an address in `function`. A
 * signal's handler may go back to another instruction than the one that was interrupted.
 */
static inline bool hwt_frame_returns_to(const struct hwt_frame *frame,
					const struct hwt_frame *caller, uint64_t address,
					const struct hwt_function *function)
{
	return frame->return_address == address ||
	       (frame->kind == HWT_FRAME_HANDLER && caller->function == function &&
		function->symbol);
}

/* Whether a stack that has this frame is whole. */
static inline bool hwt_frame_is_outermost(const struct hwt_frame *frame)
{
	return frame->function->starts_threads || frame->has_no_caller;
}

/* NULL if the stack is empty. */
static inline struct hwt_frame *hwt_stack_top(const struct hwt_stack *stack)
{
	return hwt_vec_last(&stack->frames);
}

/* Gives the frame its serial number. False if memory ran out. */
static inline bool hwt_stack_push(struct hwt_stack *stack, struct hwt_frame frame)
{
	frame.serial = ++stack->serial;
	return hwt_vec_push(&stack->frames, frame);
}

/* Pushes the frames that the summary left open. False if memory ran out. */
bool hwt_stack_push_summary(struct hwt_stack *stack, const struct hwt_call_summary *summary);
