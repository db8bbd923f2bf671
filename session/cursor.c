#include "session/cursor.h"

#include "session/state.h"

struct hwt_session_cursor {
	struct hwt_session *session;
	struct hwt_flow_cursor *inner;
	bool wants_instructions;
	bool has_met_code; /* so the trace is not empty */
	bool has_event;	   /* the last move was a step over one from the trace */

	/* While it stands in a run or at its edge, which `inner` has just stepped over: */
	struct hwt_flow_event run;
	HWT_VEC(uint64_t) offsets; /* of each instruction in the run, and of its end; else empty */
	size_t next, returned;	   /* among those */
	bool is_inner_ahead;
};

static void forget_event(struct hwt_session_cursor *cursor)
{
	cursor->offsets.count = 0;
	cursor->has_event = false;
}

enum hwt_status hwt_session_cursor_create(struct hwt_session *session, bool wants_instructions,
					  struct hwt_session_cursor **handle, struct hwt_error *err)
{
	struct hwt_session_cursor *cursor = *handle = calloc(1, sizeof(*cursor));

	if (!cursor)
		return hwt_no_memory(err);
	cursor->session = session;
	cursor->wants_instructions = wants_instructions;
	HWT_TRY(hwt_session_check_seekable(session, err));
	return hwt_session_cursor_seek_start(cursor, err);
}

void hwt_session_cursor_destroy(struct hwt_session_cursor **handle)
{
	struct hwt_session_cursor *cursor = *handle;

	if (!cursor)
		return;
	hwt_flow_cursor_destroy(&cursor->inner);
	hwt_vec_fini(&cursor->offsets);
	free(cursor);
	*handle = NULL;
}

/* ---- Stepping ---- */

/* Instructions can be told apart only from the start of a run, so all are listed at once. */
static enum hwt_status enter_run(struct hwt_session_cursor *cursor,
				 const struct hwt_flow_event *event, bool is_forward,
				 struct hwt_error *err)
{
	struct hwt_run rest = event->run;

	if (!hwt_vec_reserve(&cursor->offsets, rest.insns + 1))
		return hwt_no_memory(err);
	for (cursor->offsets.count = 0; cursor->offsets.count <= event->run.insns;
	     hwt_run_advance(&rest, 1))
		cursor->offsets.items[cursor->offsets.count++] = event->run.size - rest.size;
	cursor->run = *event;
	cursor->next = is_forward ? 0 : event->run.insns;
	cursor->is_inner_ahead = is_forward;
	return HWT_OK;
}

static bool has_instruction(const struct hwt_session_cursor *cursor, bool is_forward)
{
	return cursor->offsets.count && cursor->next != (is_forward ? cursor->run.run.insns : 0);
}

static struct hwt_flow_event take_instruction(struct hwt_session_cursor *cursor, bool is_forward)
{
	struct hwt_flow_event event = cursor->run;

	cursor->returned = is_forward ? cursor->next++ : --cursor->next;

	const uint64_t *offset = &cursor->offsets.items[cursor->returned];
	event.run.start.address += *offset;
	event.run.start.offset += *offset;
	event.run.size = offset[1] - *offset;
	event.run.insns = 1;
	return event;
}

static enum hwt_status step_inner(struct hwt_session_cursor *cursor, bool is_forward,
				  struct hwt_flow_event *event, struct hwt_error *err)
{
	return (is_forward ? hwt_flow_cursor_next : hwt_flow_cursor_prev)(cursor->inner, event,
									  err);
}

/* Moves to the next event that is not in the current run. */
static enum hwt_status leave_run(struct hwt_session_cursor *cursor, bool is_forward,
				 struct hwt_flow_event *event, struct hwt_error *err)
{
	bool must_pass_it = cursor->offsets.count && cursor->is_inner_ahead != is_forward;

	forget_event(cursor);
	if (must_pass_it)
		HWT_TRY(step_inner(cursor, is_forward, event, err));
	do {
		HWT_TRY(step_inner(cursor, is_forward, event, err));
		cursor->has_met_code |= event->kind == HWT_FLOW_RUN;
	} while (event->kind == HWT_FLOW_RUN && !(cursor->wants_instructions && event->run.insns));
	return event->kind == HWT_FLOW_RUN ? enter_run(cursor, event, is_forward, err) : HWT_OK;
}

enum hwt_status hwt_session_cursor_step(struct hwt_session_cursor *cursor, bool is_forward,
					struct hwt_flow_event *event, struct hwt_error *err)
{
	if (!has_instruction(cursor, is_forward))
		HWT_TRY(leave_run(cursor, is_forward, event, err));
	if (cursor->offsets.count)
		*event = take_instruction(cursor, is_forward);
	if (event->kind == HWT_FLOW_END && !cursor->has_met_code)
		return hwt_session_judge_whole(cursor->session, err);
	cursor->has_event = event->kind != HWT_FLOW_END && event->kind != HWT_FLOW_SIDEBAND;
	return hwt_images_check(&cursor->session->recording.history.images, err);
}

enum hwt_status hwt_session_cursor_position(struct hwt_session_cursor *cursor,
					    struct hwt_instruction_id *id, struct hwt_error *err)
{
	struct hwt_position position;

	if (!cursor->has_event)
		return hwt_fail(err, HWT_ERR_USAGE,
				"there is a position only just after a step over an instruction, a "
				"branch or a gap");
	HWT_TRY(hwt_flow_cursor_position(cursor->inner, &position, err));
	if (cursor->offsets.count)
		position.instruction += cursor->returned;
	*id = hwt_session_id_of(cursor->session, position);
	return HWT_OK;
}

/* ---- Seeking ---- */

enum hwt_status hwt_session_cursor_seek(struct hwt_session_cursor *cursor,
					struct hwt_instruction_id id, struct hwt_error *err)
{
	struct hwt_position position, start;
	struct hwt_flow_event run;

	HWT_TRY(hwt_session_position_of(cursor->session, id, &position, err));
	forget_event(cursor);
	HWT_TRY(hwt_flow_cursor_seek(cursor->inner, position, err));
	cursor->has_met_code = true;
	if (!cursor->wants_instructions)
		return HWT_OK;
	HWT_TRY(hwt_flow_cursor_next(cursor->inner, &run, err));
	HWT_TRY(hwt_flow_cursor_position(cursor->inner, &start, err));
	HWT_TRY(enter_run(cursor, &run, true, err));
	cursor->next = position.instruction - start.instruction;
	return HWT_OK;
}

enum hwt_status hwt_session_cursor_seek_time(struct hwt_session_cursor *cursor, uint64_t time,
					     struct hwt_error *err)
{
	if (hwt_time_unit(&cursor->session->recording.metadata.timebase) == HWT_TIME_NONE)
		return hwt_fail(err, HWT_ERR_USAGE, "%s has no times to seek by",
				cursor->session->input.path);
	forget_event(cursor);
	return hwt_flow_cursor_seek_time(cursor->inner, time, err);
}

/* A new cursor is at the start without reading the recording, as a seek by time would. */
enum hwt_status hwt_session_cursor_seek_start(struct hwt_session_cursor *cursor,
					      struct hwt_error *err)
{
	const struct hwt_flow_cursor_options options = { .wants_runs = true, .is_seekable = true };
	struct hwt_flow_cursor *spare HWT_CLEANUP(hwt_flow_cursor_destroy) = NULL;

	HWT_TRY(hwt_flow_cursor_create(&cursor->session->flow, &options, &spare, err));
	forget_event(cursor);
	hwt_flow_cursor_destroy(&cursor->inner);
	cursor->inner = spare;
	spare = NULL;
	return HWT_OK;
}

void hwt_session_cursor_seek_end(struct hwt_session_cursor *cursor)
{
	forget_event(cursor);
	hwt_flow_cursor_seek_end(cursor->inner);
}
