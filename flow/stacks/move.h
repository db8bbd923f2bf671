/* The state in which call stacks are tracked, and the simplest moves on it. Each is logged. */
#pragma once

#include "flow/flow.h"
#include "flow/stacks/changes.h"
#include "flow/stacks/function_cache.h"

/* One address space. */
struct hwt_tracked_process {
	struct hwt_suspended suspended;
	bool has_run; /* its own code, and not just the kernel's */
	bool has_unseen_threads;
	HWT_VEC(struct hwt_tracked_thread *) threads;
};

/* A zeroed one is empty, but for the thread's number. */
struct hwt_tracked_thread {
	struct hwt_stack stack;

	/* If set, the first frame is one that was resumed, and its callers are not known yet. */
	struct hwt_resumption *base;
	bool has_switched; /* since its stack was last dropped */

	const struct hwt_space *space;
	struct hwt_tracked_process *process; /* NULL if it is not known to have its own memory */
	uint64_t at;			     /* the next instruction, as far as is known */
	uint64_t time, time_before;	     /* its last two */
	enum hwt_mode mode;		     /* of the last run */

	/* Why the thread is not in the trace at present, and where it should come back. */
	enum hwt_absence {
		HWT_PRESENT,
		HWT_IN_KERNEL,
		HWT_IN_UNSEEN_CODE, /* that was filtered out, or is missing */
		HWT_JUST_STOPPED,
	} absence;
	struct hwt_location left_at;
	const struct hwt_function *last_handler; /* that it came back in at the start of */
	bool changed_function; /* with the last branch, and nothing has run since */

	/* A thread that runs a virtual machine has a stack on each side, and one of them waits. */
	bool is_in_guest;
	struct hwt_frames other_side;

	struct hwt_map setjmps; /* the frames that called setjmp, by the address it returned to */
};

/* What all threads share. Set `flow` and the store's observer, and zero the rest. */
struct hwt_tracker {
	const struct hwt_flow *flow; /* borrowed */
	struct hwt_buffer log;	     /* for the caller to empty */
	bool has_resumption;	     /* in the log; the same */

	struct hwt_function_cache functions;
	struct hwt_suspended_store store;
	struct hwt_map processes; /* by space */
	struct hwt_map landings;  /* the set of processes and addresses that switches have led to */
	struct hwt_map leavers;	  /* the set of functions that make their calls on another stack */
	struct hwt_arena arena;
	bool out_of_memory;
};

/* One event's work on one stack: the flow is about to be at `to`. */
struct hwt_move {
	struct hwt_tracker *tracker;
	struct hwt_tracked_thread *thread;
	struct hwt_frames *frames; /* the thread's */
	const struct hwt_location *to;
	const struct hwt_function *function;
	bool is_entry;
};

/* One that leads to no new code. */
static inline struct hwt_move hwt_move_in_place(struct hwt_tracker *tracker,
						struct hwt_tracked_thread *thread)
{
	return (struct hwt_move){ tracker, thread, &thread->stack.frames, &thread->left_at,
				  .function = NULL };
}

static inline struct hwt_frame *hwt_move_top(const struct hwt_move *m)
{
	return &m->frames->items[m->frames->count - 1];
}

HWT_INLINE void hwt_move_log(const struct hwt_move *m, struct hwt_stack_change change,
			     const void *body)
{
	change.thread = (uint32_t)m->thread->stack.thread;
	hwt_changes_log(&m->tracker->log, change, body);
}

HWT_INLINE void hwt_move_push(const struct hwt_move *m, struct hwt_frame frame,
			      enum hwt_visibility how)
{
	const struct hwt_logged_frame logged = { frame.function, frame.return_address,
						 frame.caller };

	m->tracker->out_of_memory |= !hwt_stack_push(&m->thread->stack, frame);
	hwt_move_log(
		m, (struct hwt_stack_change){ HWT_STACK_ENTER, how, frame.kind, sizeof(logged), 0 },
		&logged);
}

/* The trace shows that all but `count` frames have been left. */
HWT_INLINE void hwt_move_pop_to(const struct hwt_move *m, size_t count)
{
	for (; m->frames->count > count; m->frames->count--)
		hwt_move_log(m, (struct hwt_stack_change){ HWT_STACK_LEAVE, .how = HWT_SEEN },
			     NULL);
}

/* Enters the function that now runs, without knowing where it will return to. */
void hwt_move_infer(const struct hwt_move *m, enum hwt_visibility how);

/* Makes the top frame that of the function that now runs. */
void hwt_move_sync_top(const struct hwt_move *m);

/* Forgets all frames. */
void hwt_move_drop(const struct hwt_move *m);

/* These give the index of the innermost such frame, or HWT_NO_FRAME. */
size_t hwt_move_find_return(const struct hwt_move *m); /* it returns to the address */
size_t hwt_move_find_setjmp(const struct hwt_move *m); /* setjmp has returned to it there */
size_t hwt_move_find_function(const struct hwt_move *m, size_t skipped); /* but not so many */

/* Notes that setjmp has just returned to the top frame. */
void hwt_move_note_setjmp(const struct hwt_move *m);
