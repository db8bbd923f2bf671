/* The public cursor: a session's, with the events that the caller chose. */
#include "session/cursor.h"

#include "lib/events.h"
#include "lib/options.h"
#include "lib/places.h"

enum {
	DEFAULT_KINDS = HWTRACE_EVENT_BRANCH | HWTRACE_EVENT_GAP | HWTRACE_EVENT_PAUSE,
	ALL_KINDS = DEFAULT_KINDS | HWTRACE_EVENT_INSTRUCTION,
	ALL_BRANCH_FLAGS = 2 * HWTRACE_IN_TX - 1,
};

struct hwtrace_cursor {
	hwtrace *trace;
	struct hwtrace_cursor_options options;
	struct hwt_session_cursor *inner;
	struct lib_event event;
	struct hwtrace_position position;
};

static enum hwt_status start(hwtrace_cursor *cursor, const struct hwtrace_cursor_options *theirs,
			     struct hwt_error *err)
{
	struct hwtrace_cursor_options *options = &cursor->options;

	HWT_TRY(LIB_COPY(hwtrace_cursor_options, options, theirs, err));
	HWT_TRY(lib_check_bits("kinds", options->kinds, ALL_KINDS, err));
	HWT_TRY(lib_check_bits("branch_flags", options->branch_flags, ALL_BRANCH_FLAGS, err));
	if (!options->kinds)
		options->kinds = DEFAULT_KINDS;
	if (options->branch_flags && !(options->kinds & HWTRACE_EVENT_BRANCH))
		return hwt_fail(err, HWT_ERR_USAGE, "branch_flags goes with a cursor for branches");
	HWT_TRY(hwt_session_cursor_create(cursor->trace->session,
					  options->kinds & HWTRACE_EVENT_INSTRUCTION,
					  &cursor->inner, err));
	return hwt_vec_add(&cursor->trace->cursors, cursor, err);
}

int hwtrace_cursor_open(hwtrace_cursor **cursor, hwtrace *trace,
			const struct hwtrace_cursor_options *options)
{
	*cursor = NULL;
	if (!lib_is_ready(trace))
		return -1;
	if (!(*cursor = calloc(1, sizeof(**cursor))))
		return lib_result(hwt_no_memory(&trace->error));
	(*cursor)->trace = trace;
	if (start(*cursor, options, &trace->error) == HWT_OK)
		return 0;
	hwtrace_cursor_close(*cursor);
	*cursor = NULL;
	return -1;
}

void hwtrace_cursor_close(hwtrace_cursor *cursor)
{
	if (!cursor)
		return;

	hwtrace *trace = cursor->trace;
	hwt_vec_each(open, &trace->cursors) {
		if (*open == cursor)
			*open = trace->cursors.items[--trace->cursors.count];
	}
	hwt_session_cursor_destroy(&cursor->inner);
	lib_event_fini(&cursor->event);
	free(cursor);
}

static bool is_ready(hwtrace_cursor *cursor)
{
	return cursor && lib_is_ready(cursor->trace);
}

/* ---- Stepping ---- */

static bool is_wanted(const struct hwtrace_cursor_options *options,
		      const struct hwt_flow_event *event)
{
	if (event->kind == HWT_FLOW_BRANCH && options->branch_flags)
		return event->branch.flags & options->branch_flags;
	return lib_event_kind(event) & options->kinds;
}

static int step(hwtrace_cursor *cursor, bool is_forward, const struct hwtrace_event **event)
{
	struct hwt_flow_event next;

	*event = NULL;
	if (!is_ready(cursor))
		return -1;

	struct hwt_error *err = &cursor->trace->error;
	do {
		if (hwt_session_cursor_step(cursor->inner, is_forward, &next, err) != HWT_OK)
			return -1;
		if (next.kind == HWT_FLOW_END)
			return 0;
	} while (!is_wanted(&cursor->options, &next));
	if (lib_event_set(cursor->trace, &cursor->event, &next, err) != HWT_OK)
		return -1;
	*event = &cursor->event.shown;
	return 1;
}

int hwtrace_cursor_next(hwtrace_cursor *cursor, const struct hwtrace_event **event)
{
	return step(cursor, true, event);
}

int hwtrace_cursor_prev(hwtrace_cursor *cursor, const struct hwtrace_event **event)
{
	return step(cursor, false, event);
}

/* ---- Seeking ---- */

int hwtrace_cursor_seek(hwtrace_cursor *cursor, const struct hwtrace_position *position)
{
	struct hwt_instruction_id id;

	if (!is_ready(cursor) || lib_take_position(position, &id, &cursor->trace->error) != HWT_OK)
		return -1;
	return lib_result(hwt_session_cursor_seek(cursor->inner, id, &cursor->trace->error));
}

int hwtrace_cursor_seek_time(hwtrace_cursor *cursor, uint64_t time)
{
	if (!is_ready(cursor))
		return -1;
	return lib_result(hwt_session_cursor_seek_time(cursor->inner, time, &cursor->trace->error));
}

int hwtrace_cursor_seek_start(hwtrace_cursor *cursor)
{
	if (!is_ready(cursor))
		return -1;
	return lib_result(hwt_session_cursor_seek_start(cursor->inner, &cursor->trace->error));
}

int hwtrace_cursor_seek_end(hwtrace_cursor *cursor)
{
	if (!is_ready(cursor))
		return -1;
	hwt_session_cursor_seek_end(cursor->inner);
	return 0;
}

int hwtrace_cursor_position(hwtrace_cursor *cursor, const struct hwtrace_position **position)
{
	struct hwt_instruction_id id;

	*position = NULL;
	if (!is_ready(cursor) ||
	    hwt_session_cursor_position(cursor->inner, &id, &cursor->trace->error) != HWT_OK)
		return -1;
	cursor->position = lib_position(id);
	*position = &cursor->position;
	return 0;
}
