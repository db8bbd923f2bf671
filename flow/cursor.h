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
 *
 * A seekable cursor returns the same events, and can also step back and jump. It stands between two
 * events, so a step back after a step forward returns the same event again.
 */
#pragma once

#include "flow/event.h"
#include "flow/flow.h"

/* Turns branches and gaps into text in the workers, which is much faster than on one thread. */
struct hwt_formatter {
	void (*branches)(void *state, const struct hwt_origin *origin,
			 const struct hwt_branch *branches, size_t count, struct hwt_buffer *out);
	void (*transfers)(void *state, const struct hwt_origin *origin,
			  const struct hwt_transfer_batch *batch, struct hwt_buffer *out);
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

	/*
	 * For callers that follow call stacks: also return what the selected threads did at other
	 * times and on other CPUs, with `origin->is_excluded` set.
	 */
	bool wants_context;

	/* If set, its text takes the place of all events but those of the side-band. Borrowed. */
	const struct hwt_formatter *formatter;

	/*
	 * It then decodes on the caller's thread, one segment at a time. It cannot have context, a
	 * formatter, or the flow's `per_thread`: to follow one thread, select it.
	 */
	bool is_seekable;

	const struct hwt_selection *selection; /* borrowed; NULL for the flow's own */
};

struct hwt_flow_cursor;

/*
 * A flow can have one plain cursor at a time, or else any number of seekable ones. Destroy the
 * cursor even if this fails.
 */
enum hwt_status hwt_flow_cursor_create(struct hwt_flow *flow,
				       const struct hwt_flow_cursor_options *options,
				       struct hwt_flow_cursor **handle, struct hwt_error *err);

/* Takes the address of the pointer, which may be NULL, for HWT_CLEANUP. */
void hwt_flow_cursor_destroy(struct hwt_flow_cursor **handle);

/* At HWT_FLOW_END, the flow's summary covers all that the cursor has decoded. */
enum hwt_status hwt_flow_cursor_next(struct hwt_flow_cursor *cursor, struct hwt_flow_event *event,
				     struct hwt_error *err);

/* ---- Only for a seekable cursor ---- */

/* Steps back. Before the first event it returns HWT_FLOW_END. */
enum hwt_status hwt_flow_cursor_prev(struct hwt_flow_cursor *cursor, struct hwt_flow_event *event,
				     struct hwt_error *err);

/*
 * Moves to just before the run that holds an instruction. It fails, and moves to the start, if
 * there is no such instruction or it is not selected. The first seek reads the whole recording.
 */
enum hwt_status hwt_flow_cursor_seek(struct hwt_flow_cursor *cursor, struct hwt_position position,
				     struct hwt_error *err);

/*
 * Moves to just before the first event from the trace at `time` or later, or else after the last.
 * Of the side-band events at that point, it passes those that are earlier than `time`.
 */
enum hwt_status hwt_flow_cursor_seek_time(struct hwt_flow_cursor *cursor, uint64_t time,
					  struct hwt_error *err);

/*
 * Moves to the end without reading the recording. So if a stream's clock ran backwards in a part
 * that is not decoded, the streams may interleave differently than when read from the start.
 */
void hwt_flow_cursor_seek_end(struct hwt_flow_cursor *cursor);

/*
 * The position of the first instruction of the run just returned, or of a branch's instruction.
 * Another event of the trace has its thread's last instruction in that stream, and a start of the
 * trace the next. The thread's number is the index's.
 */
enum hwt_status hwt_flow_cursor_position(struct hwt_flow_cursor *cursor,
					 struct hwt_position *position, struct hwt_error *err);

/*
 * If the event just returned is the first of a segment, and its stream has earlier segments: that
 * segment's totals. Otherwise NULL. A caller that steps back can stop there and waste no decoding.
 */
const struct hwt_totals *hwt_flow_cursor_segment_start(const struct hwt_flow_cursor *cursor);
