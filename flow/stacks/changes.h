/*
 * A log of changes to call stacks. The tracker writes it as it reads the flow. It is replayed on
 * the stacks that analyses see once it is known which stack each switch in it has resumed.
 */
#pragma once

#include "base/buffer.h"
#include "flow/stacks/resumption.h"

enum hwt_stack_change_kind {
	HWT_STACK_LEAVE,
	HWT_STACK_DROP,

	/* What follows each of these in the log: */
	HWT_STACK_ENTER,   /* a struct hwt_logged_frame */
	HWT_STACK_REPLACE, /* a pointer to the top frame's new function */
	HWT_STACK_SUSPEND, /* a reference to the suspension */
	HWT_STACK_RESUME,  /* a reference to the resumption */
};

struct hwt_stack_change {
	uint8_t kind, how,
		frame_kind; /* enum hwt_stack_change_kind, hwt_visibility and hwt_frame_kind */
	uint8_t size;	    /* of what follows */
	uint32_t thread;
};

struct hwt_logged_frame {
	const struct hwt_function *function;
	uint64_t return_address;
	struct hwt_location caller;
};

HWT_INLINE void hwt_changes_log(struct hwt_buffer *log, struct hwt_stack_change change,
				const void *body)
{
	hwt_buffer_put(log, &change, sizeof(change));
	if (body)
		hwt_buffer_put(log, body, change.size);
}

/* What a log is replayed on. */
struct hwt_stacks {
	HWT_VEC(struct hwt_stack *) by_thread;
	struct hwt_stack_observer observer;
	struct hwt_suspended_store *store; /* borrowed */
	bool out_of_memory;
};

/* The next resumption in the log, or NULL. It moves the cursor past that. */
struct hwt_resumption *hwt_changes_next_resumption(struct hwt_cursor *log);

/* All of its resumptions must be decided. It consumes the log, and drops its references. */
void hwt_changes_replay(struct hwt_stacks *stacks, struct hwt_cursor *log);

/* Only drops its references. */
void hwt_changes_discard(struct hwt_suspended_store *store, struct hwt_cursor log);
