/*
 * The cursor returns the decoded flow one event at a time, for answers that depend on its order.
 * Events come merged by time, or with the flow's `per_thread`, thread after thread. They obey the
 * flow's selection. Branches, gaps and side-band events, which include pauses, are always returned.
 *
 *	for (struct hwt_flow_event event;;) {
 *		HWT_TRY(hwt_flow_cursor_next(cursor, &event, err));
 *		if (event.kind == HWT_FLOW_END)
 *			break;
 *		...
 *	}
 */
#pragma once

#include "flow/event.h"
#include "flow/flow.h"

/* Turns branches and gaps into text in the workers, which is much faster than on one thread. */
struct hwt_formatter {
	void (*branches)(void *state, const struct hwt_origin *origin,
			 const struct hwt_branch *branches, size_t count, struct hwt_buffer *out);
	void (*gap)(void *state, const struct hwt_origin *origin, const struct hwt_gap *gap,
		    struct hwt_buffer *out);
	void *states; /* one for each of the flow's jobs */
	size_t state_size;
};

struct hwt_flow_cursor_options {
	bool wants_runs;
	unsigned hw_events; /* the set that is wanted */

	/*
	 * For callers that keep state for each thread: return every pause, and every move to an
	 * untraced CPU. Otherwise only the first between two stretches of flow is returned, and
	 * moves only when going thread after thread.
	 */
	bool wants_absences;

	/* If set, its text takes the place of all events but those of the side-band. Borrowed. */
	const struct hwt_formatter *formatter;
};

struct hwt_flow_cursor;

/* A flow has one cursor at a time. Destroy the cursor even if this fails. */
enum hwt_status hwt_flow_cursor_create(struct hwt_flow *flow,
				       const struct hwt_flow_cursor_options *options,
				       struct hwt_flow_cursor **cursor, struct hwt_error *err);

/* Takes the address of the pointer, which may be NULL, for HWT_CLEANUP. */
void hwt_flow_cursor_destroy(struct hwt_flow_cursor **handle);

/* At HWT_FLOW_END, the flow's summary is complete. */
enum hwt_status hwt_flow_cursor_next(struct hwt_flow_cursor *cursor, struct hwt_flow_event *event,
				     struct hwt_error *err);

/* The origin of a thread's latest event from the trace. */
const struct hwt_origin *hwt_flow_cursor_thread(const struct hwt_flow_cursor *cursor,
						size_t thread);
