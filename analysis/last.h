/* Finds the last branches or instructions of a trace, and the call stack at its end. */
#pragma once

#include "flow/cursor.h"

struct hwt_last_options {
	uint64_t count;
	bool of_instructions; /* and not of branches */
	/* Decode all of the trace for the stack. Selecting times or CPUs implies this. */
	bool full_stack;

	/*
	 * If set: only the thread of `origin`; and with `until`, only up to that branch at the
	 * origin's time, which leaves out a crash's handler and the kernel's work. Both are
	 * borrowed.
	 */
	const struct hwt_origin *origin;
	const struct hwt_branch *until;
};

/* A run, branch, gap or pause that has been kept. */
struct hwt_saved_event {
	struct hwt_origin origin; /* of a pause, without a stream */
	enum hwt_flow_event_kind kind;
	union {
		struct hwt_run run;
		struct hwt_branch branch;
		struct hwt_gap gap;
		const struct hwt_sideband_event *pause;
	};
};

/* The end of the trace, or of one thread's trace. It is valid until the next call. */
struct hwt_ending {
	const struct hwt_saved_event *events;
	size_t event_count;

	/* Among instructions, the last is the one that an interrupt or fault left unfinished. */
	const struct hwt_saved_event *interrupt; /* NULL if there is none to show */
	enum hwt_mode mode;			 /* of that instruction */

	const struct hwt_origin *thread;   /* that ran last */
	const struct hwt_location *frames; /* innermost first; a caller's is its call */
	size_t frame_count;
	enum hwt_stack_extent {
		HWT_STACK_WHOLE,       /* it reaches the thread's start */
		HWT_STACK_NOT_DECODED, /* `full_stack` may find more */
		HWT_STACK_NOT_TRACED,
	} extent;
};

struct hwt_last;

/* Destroy it even if this fails. */
enum hwt_status hwt_last_create(struct hwt_flow *flow, const struct hwt_last_options *options,
				struct hwt_last **handle, struct hwt_error *err);
void hwt_last_destroy(struct hwt_last **handle);

/* There is one ending, or with the flow's `per_thread` one for each thread. NULL after the last. */
enum hwt_status hwt_last_next(struct hwt_last *last, const struct hwt_ending **ending,
			      struct hwt_error *err);
