/*
 * The suspended stacks of each process, by the places at which they wait. flow/stacks/resumption.h
 * finds the one that a switch has resumed.
 */
#pragma once

#include "base/map.h"
#include "flow/stacks/stack.h"

/* A frame of a suspended stack. Equal stacks share theirs, and none ever changes. */
struct hwt_saved_frame {
	struct hwt_frame frame;
	const struct hwt_saved_frame *outer;
	bool is_whole; /* no outer frame is unknown */
};

/* What all processes share. Set `observer`, and zero the rest. */
struct hwt_suspended_store {
	const struct hwt_stack_observer *observer; /* borrowed */
	struct hwt_map frames, points, queues;
	struct hwt_arena arena;
	bool out_of_memory;
};

/* One process's. Its address is its key in the store. */
struct hwt_suspended {
	struct hwt_suspended_store *store;

	/*
	 * Every suspension has been seen. Otherwise any switch may lead to a stack that is not
	 * known, so there are no candidates, and frames are known only as returns reach them.
	 */
	bool is_complete;
	bool has_threads; /* more than one */
};

/* Where a branch leads, and from which function. */
struct hwt_landing {
	struct hwt_location location;
	const struct hwt_function *function, *from;
	enum hwt_mode mode;
	uint64_t time;
};

/* A place at which stacks wait: an address in the innermost function of these frames. */
struct hwt_resume_point {
	const struct hwt_saved_frame *frame;
	uint64_t address;
	const struct hwt_function *callee; /* that they called there; NULL if it is setjmp */
	size_t inner_frames; /* that they have above this one; 1 if the callee is the switch */

	uint64_t waiting; /* at most so many */
	uint64_t epoch;	  /* changes when that falls to 0 */
	bool is_queued;

	/* If just one has come in this epoch: it, and the candidate that it was made from. */
	struct hwt_suspension *only;
	const struct hwt_saved_frame *base;
};

/* One stack being put aside. It is counted by reference. */
struct hwt_suspension {
	size_t references;
	void *state;			     /* the observer's */
	const struct hwt_saved_frame *frame; /* its innermost, if it can be only one stack */
	struct hwt_resumption *base;	     /* its undecided outer frames, or NULL */
	size_t shown_depth;		     /* of the stack that the observer saw */
	bool is_resumed;
	HWT_VEC(struct hwt_visit {
		struct hwt_resume_point *point;
		uint64_t epoch;
	}) visits;
};

/* One switch to a stack, and what is known of that so far. It is counted by reference. */
struct hwt_resumption {
	size_t references;

	/*
	 * Innermost first, as they were at the switch. Until it is decided, these are the frames
	 * that have returned, and the one that they returned to.
	 */
	HWT_VEC(struct hwt_frame) frames;
	HWT_VEC(struct hwt_candidate {
		const struct hwt_saved_frame *frame; /* for the last of those; NULL if unknown */
		struct hwt_visit visit;
		struct hwt_suspension *only; /* these three as the point had them */
		const struct hwt_saved_frame *base;
		size_t inner_frames;
	}) candidates;

	/* The stack that was left for one that nothing waited on. It may be that one after all. */
	struct hwt_suspension *previous;

	/*
	 * Timestamps are coarse, so a suspension on one thread can come after its resumption on
	 * another. With several threads, no candidate is therefore chosen while the stack runs.
	 */
	bool is_tentative;
	bool is_exact, has_had_candidates;
	struct hwt_landing landing;
	size_t landed; /* the index of its frame */
	struct hwt_suspended *suspended;

	enum hwt_visibility entry;
	bool is_new;	   /* the switch started a coroutine, unless a return shows otherwise */
	bool is_late;	   /* it takes over from one that was decided too soon */
	bool is_suspended; /* again */
	bool is_decided;   /* `frames` is final */

	const struct hwt_saved_frame *known; /* the running frame, once only one is possible */
	struct hwt_suspension *suspension;   /* whose calls go on, if that is known too */
	size_t inner_frames;		     /* of that, which are not resumed */
	uint64_t position;		     /* for flow/stacks/lookahead.c */
};

/* The points in one function of a process. */
struct hwt_wait_queue {
	HWT_VEC(struct hwt_resume_point *) points; /* some may have none waiting */

	/*
	 * A stack that may be any of several counts at each of their points, but once here. So when
	 * this falls to 0, all doubt about the points is over.
	 */
	uint64_t waiting;
	bool is_counted; /* for the suspension that is being made */
};

static inline struct hwt_frame hwt_unknown_frame(void)
{
	return (struct hwt_frame){ hwt_symbolize(NULL, 0).function, HWT_FRAME_UNKNOWN,
				   .serial = 0 };
}

/* Copies how a frame was called. Its function may since have changed by a tail call. */
static inline void hwt_frame_take_call(struct hwt_frame *frame, const struct hwt_frame *from)
{
	frame->kind = from->kind;
	frame->has_no_caller = from->has_no_caller;
	frame->return_address = from->return_address;
	frame->caller = from->caller;
}

/* Adds a reference. It may be NULL. */
static inline struct hwt_suspension *hwt_suspension_hold(struct hwt_suspension *suspension)
{
	if (suspension)
		suspension->references++;
	return suspension;
}

/* A stack of which nothing can be resumed at the landing, for hwt_suspend(). */
#define HWT_NO_FRAME SIZE_MAX

/*
 * Puts a stack aside. `base` is NULL, or is settled and stands for the frames outside `frames`. If
 * `landing` might be in the stack itself, `own` is the index of that frame. NULL if memory ran out.
 */
struct hwt_suspension *hwt_suspend(struct hwt_suspended *suspended, const struct hwt_frames *frames,
				   struct hwt_resumption *base, const struct hwt_landing *landing,
				   size_t own);

/*
 * A point at which some stack waits for the landing, or NULL. Unless `is_exact`, a stack that
 * called the same switch from that function will do, as some resume at a label of their own.
 */
const struct hwt_resume_point *hwt_find_waiting(const struct hwt_suspended *suspended,
						const struct hwt_landing *landing, bool is_exact);

/* Whether some stack waits at the point for the landing. `is_exact` is as above. */
bool hwt_resume_point_awaits(const struct hwt_resume_point *point,
			     const struct hwt_landing *landing, bool is_exact);

/* NULL if no stack has ever waited in the function. */
struct hwt_wait_queue *hwt_find_wait_queue(const struct hwt_suspended *suspended,
					   const struct hwt_function *function);

/* One stack fewer waits at the point, unless it has been emptied since the visit. */
void hwt_resume_point_leave(struct hwt_suspended_store *store, struct hwt_visit visit);

/* Removes the points at which none waits. */
void hwt_wait_queue_tidy(struct hwt_suspended_store *store, struct hwt_wait_queue *queue);

/* Drops a resumption's references to suspensions. */
void hwt_resumption_end_search(struct hwt_suspended_store *store,
			       struct hwt_resumption *resumption);

/* These drop a reference, and clear the pointer, which may be NULL. */
void hwt_suspension_release(struct hwt_suspended_store *store, struct hwt_suspension **handle);
void hwt_resumption_release(struct hwt_suspended_store *store, struct hwt_resumption **handle);

/* Releases all that still wait. */
void hwt_suspended_store_fini(struct hwt_suspended_store *store);
