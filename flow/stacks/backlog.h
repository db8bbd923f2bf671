/*
 * A queue of events, each with its changes to the stacks, in the compact form of flow/encoding.h.
 */
#pragma once

#include "flow/encoding.h"
#include "flow/stacks/stack.h"

/* A zeroed one is empty. */
struct hwt_backlog {
	struct hwt_event_writer writer;
	size_t written_thread;
	struct hwt_backlog_chunk *first, *last;
	size_t size; /* in bytes */

	size_t offset; /* of the next event, in the first chunk */
	struct hwt_encoding_state read_state;
	size_t read_thread;
	struct hwt_origin read_origin;
};

void hwt_backlog_fini(struct hwt_backlog *backlog);

/* Copies the item's origin and summary too. False if memory ran out. */
bool hwt_backlog_put(struct hwt_backlog *backlog, const struct hwt_stack_event *item,
		     struct hwt_cursor changes);

/* The oldest event's changes, which may be none. False if there is no event. */
bool hwt_backlog_peek(struct hwt_backlog *backlog, struct hwt_cursor *changes);

/* Removes that event. It and its changes stay valid until the next call. */
void hwt_backlog_take(struct hwt_backlog *backlog, struct hwt_stack_event *item);
