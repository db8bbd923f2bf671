/* What the files of the call follower (flow/stacks/follower.h) share, and no others use. */
#pragma once

#include "flow/encoding.h"
#include "flow/stacks/call_parts.h"
#include "flow/stacks/follower_options.h"
#include "flow/stacks/inlined_calls.h"
#include "flow/stacks/lookahead.h"
#include "flow/stacks/repeats.h"
#include "flow/stacks/resolution.h"
#include "flow/stacks/source_stack.h"
#include "flow/threads.h"

/* What is needed to work out a call's cost when it ends. */
struct hwt_call_account {
	struct hwt_cost before;	    /* the thread's cost when the call began */
	struct hwt_work summarized; /* the call's own, in the summary that it began in */
	struct hwt_cost inner;	    /* that its callees have reported since */
	uint64_t instructions;	    /* the thread's, selected or not, when the call began */
};

struct hwt_followed_thread {
	/* The look-ahead's, and the one that the observers see. NULL before the first event. */
	struct hwt_stack *in_memory, *stack;
	struct hwt_call_thread view;
	struct hwt_origin origin;

	/* One for each frame that the observers know of. Those are the stack's outermost. */
	HWT_VEC(struct hwt_call) calls;
	HWT_VEC(struct hwt_call_account) accounts;

	/* Of watched calls: those that were resumed, and those that are being suspended. */
	struct hwt_calls_so_far resumed, leaving;
	struct hwt_inlined_calls inlined;
	struct hwt_repeats latest_repeats, base_repeats;
	bool has_unstarted_calls; /* the innermost ones, which began outside the selection */

	struct hwt_cost spent; /* on what is selected */
	bool is_away;	       /* it may have run since its last event, but not in the selection */
	size_t next_off_cpu, end_of_off_cpu;

	/* The unknown caller of all calls since the last drop, which a return may yet reveal. */
	bool has_base;
	struct hwt_call base;
	struct hwt_call_account base_account;

	void *states[]; /* by observer */
};

struct hwt_call_follower {
	const struct hwt_call_follower_options *options;
	struct hwt_resolution *resolution;
	struct hwt_lookahead *lookahead;
	struct hwt_source_stacks source;
	bool has_source;      /* those stacks stand between the look-ahead's and the observers */
	bool numbers_repeats; /* which only the IDs of calls need */
	struct hwt_calls_so_far *resuming; /* while those are entered again */
	struct hwt_map watchers;	   /* for hwt_watchers_of() */
	struct hwt_threads numbers;
	HWT_VEC(struct hwt_followed_thread *) threads; /* by number */
	struct hwt_event_reader reader;
	struct hwt_origin origin;    /* of the events being read */
	struct hwt_stack_event item; /* its thread is HWT_NO_THREAD while they are ignored */
	uint64_t serial;
	struct hwt_arena arena;

	/* The stack's callbacks cannot fail, so the first failure is kept here. */
	enum hwt_status status;
	struct hwt_error *err; /* NULL while the follower is being destroyed */
};

/* Calls each observer that has the callback. The arguments may use `i`, its index. */
#define HWT_NOTIFY(f, callback, ...)                                                               \
	for (size_t i = 0; i < (f)->options->observers.count && (f)->status == HWT_OK; i++) {      \
		const struct hwt_call_observer *observer = &(f)->options->observers.items[i];      \
		if (observer->ops->callback)                                                       \
			(f)->status =                                                              \
				observer->ops->callback(observer->context, __VA_ARGS__, (f)->err); \
	}

/* ---- follower_calls.c ---- */

/* These two happen at the thread's present time. */
void hwt_follower_enter(struct hwt_call_follower *f, struct hwt_followed_thread *t,
			const struct hwt_function *function, enum hwt_visibility how);
void hwt_follower_leave(struct hwt_call_follower *f, struct hwt_followed_thread *t,
			enum hwt_visibility how);

void hwt_follower_on_enter(void *context, struct hwt_stack *stack, enum hwt_visibility how);
void hwt_follower_on_leave(void *context, struct hwt_stack *stack, enum hwt_visibility how);
void hwt_follower_on_drop(void *context, struct hwt_stack *stack);
void hwt_follower_report_summary(struct hwt_call_follower *f, struct hwt_followed_thread *t,
				 const struct hwt_call_summary *summary);

/* For a summary outside the selection. */
HWT_COLD void hwt_follower_enter_open_calls(struct hwt_call_follower *f,
					    struct hwt_followed_thread *t,
					    const struct hwt_call_summary *summary);

/* ---- follower_replay.c ---- */

/* For a summary that has every call. */
void hwt_follower_replay(struct hwt_call_follower *f, struct hwt_followed_thread *t,
			 const struct hwt_call_summary *summary);

/* ---- follower_watched.c ---- */

void hwt_follower_report_watched(struct hwt_call_follower *f, const struct hwt_call_thread *thread,
				 const struct hwt_ended_call *ended, unsigned watchers);
bool hwt_follower_is_watched(void *context, const struct hwt_function *function);

/* `is_unbroken` if none of this part of the call lies outside the selection. */
void hwt_follower_leave_watched(struct hwt_call_follower *f, struct hwt_followed_thread *t,
				struct hwt_ended_call *ended, bool is_unbroken);

void *hwt_follower_on_suspend(void *context, struct hwt_stack *stack);
void hwt_follower_on_resume(void *context, struct hwt_stack *stack, void *suspended);

/* The calls that did not go on, or not so that it could be told, are cut short. */
void hwt_follower_on_release(void *context, void *state);

/* ---- follower_clock.c ---- */

HWT_COLD void hwt_follower_advance_clock(struct hwt_call_follower *f, struct hwt_followed_thread *t,
					 uint64_t time);
HWT_COLD void hwt_follower_start_unstarted_calls(struct hwt_followed_thread *t);

/* ---- For all of them ---- */

/* Whether the calls that the thread makes now are entered. */
static inline bool hwt_follower_follows(const struct hwt_call_follower *f,
					const struct hwt_followed_thread *t)
{
	return !t->origin.is_excluded || f->options->observers.want_unselected_calls;
}

/* Enters the outermost frame of the stack that has no call yet. */
static inline void hwt_follower_enter_now(struct hwt_call_follower *f,
					  struct hwt_followed_thread *t, enum hwt_visibility how)
{
	hwt_follower_enter(f, t, t->stack->frames.items[t->calls.count].function, how);
}

/* Enters the calls that began outside the selection, up to a depth. */
HWT_INLINE void hwt_follower_enter_outer(struct hwt_call_follower *f, struct hwt_followed_thread *t,
					 size_t depth)
{
	while (hwt_unlikely(t->calls.count < depth) && f->status == HWT_OK)
		hwt_follower_enter_now(f, t, HWT_UNSEEN);
}
