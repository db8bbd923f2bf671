#include "session/prepared.h"

#include "flow/indexing.h"
#include "session/state.h"
#include "symbols/debug_info.h"

enum hwt_status hwt_session_prepare(struct hwt_session *session, bool accepts_counts,
				    struct hwt_error *err)
{
	struct hwt_question question = { .kind = HWT_ASK_FLOW,
					 .needs_only_counts = accepts_counts,
					 .segment_size = HWT_SEGMENT_SIZE_FOR_CALLS };

	HWT_TRY(hwt_session_begin(session, &question, err));
	if (!accepts_counts || !hwt_session_reads_counts(session))
		return hwt_session_open_flow(session, err);

	/* This is worded now, since the files may be gone by the time that it is needed. */
	question.needs_only_counts = false;
	hwt_check_options(session->options, &question, &session->paths, &session->why_no_trace);

	session->decoding.segment_size = HWT_SEGMENT_SIZE_FOR_COUNTS;
	HWT_TRY(hwt_session_open_counts(session, err));
	return hwt_session_judge_whole(session, err);
}

enum hwt_status hwt_session_check_has_trace(const struct hwt_session *session,
					    struct hwt_error *err)
{
	if (session->flow.recording)
		return HWT_OK;
	*err = session->why_no_trace;
	return HWT_ERR_USAGE;
}

void hwt_session_send_notes(struct hwt_session *session, bool needs_debug_info)
{
	struct hwt_images *images = &session->recording.history.images;

	/* The workers of a walk may be adding some. */
	pthread_mutex_lock(&images->lock);
	if (needs_debug_info)
		hwt_debug_info_note_problems(images, true);
	session->observer.notes(session->observer.context, &session->recording.notes);
	pthread_mutex_unlock(&images->lock);
}

enum hwt_status hwt_session_judge_walk(struct hwt_session *session, struct hwt_error *err)
{
	const struct hwt_summary *summary = &session->flow.summary;

	if (summary->gaps && !summary->totals.instructions)
		return hwt_fail(err, HWT_ERR_CORRUPT, "nothing could be decoded: the gaps say why");
	return hwt_session_finish(session, HWT_OK, err);
}

/* ---- Reports ---- */

static enum hwt_status check_order(const struct hwt_session *session, struct hwt_error *err)
{
	if (!session->options->per_thread)
		return HWT_OK;
	return hwt_fail(err, HWT_ERR_USAGE,
			"the option per-thread applies only to a walk; select one thread instead");
}

enum hwt_status hwt_session_ask_report(struct hwt_session *session,
				       const struct hwt_report_request *request,
				       struct hwt_report *report, struct hwt_error *err)
{
	HWT_TRY(check_order(session, err));
	if (request->wants_call_graph || request->function)
		HWT_TRY(hwt_session_check_has_trace(session, err));
	hwt_report_data_fini(&session->report);
	memset(&session->report, 0, sizeof(session->report));
	*report = (struct hwt_report){ 0 };
	return hwt_session_finish(session, hwt_session_make_report(session, request, report, err),
				  err);
}

enum hwt_status hwt_session_judge_whole(struct hwt_session *session, struct hwt_error *err)
{
	struct hwt_report unused;

	if (!session->has_passed)
		HWT_TRY(hwt_session_ask_report(session, &(struct hwt_report_request){ 0 }, &unused,
					       err));
	session->has_passed = true;
	return HWT_OK;
}

/* ---- Positions ---- */

enum hwt_status hwt_session_check_seekable(struct hwt_session *session, struct hwt_error *err)
{
	HWT_TRY(hwt_session_check_has_trace(session, err));
	HWT_TRY(check_order(session, err));
	return session->options->strict ? hwt_session_judge_whole(session, err) : HWT_OK;
}

struct hwt_instruction_id hwt_session_id_of(const struct hwt_session *session,
					    struct hwt_position position)
{
	const struct hwt_origin *origin =
		&session->flow.index.numbers.list.items[position.thread]->origin;

	return (struct hwt_instruction_id){ origin->task.pid, origin->task.tid,
					    hwt_thread_place(origin->task.tid, origin->stream),
					    position.instruction };
}

enum hwt_status hwt_session_position_of(struct hwt_session *session, struct hwt_instruction_id id,
					struct hwt_position *position, struct hwt_error *err)
{
	struct hwt_index *index;
	size_t matches = 0;

	HWT_TRY(hwt_flow_index(&session->flow, &index, err));
	for (struct hwt_position at = { 0, id.number }; at.thread < index->threads.count;
	     at.thread++) {
		struct hwt_instruction_id known = hwt_session_id_of(session, at);

		if (known.tid == id.tid && known.place == id.place &&
		    (!id.pid || known.pid == id.pid) && !matches++)
			*position = at;
	}
	if (matches != 1)
		return hwt_fail(err, HWT_ERR_USAGE,
				matches ? "several processes had a thread %d; give the pid too"
					: "the trace has no thread %d with that pid and stream",
				id.tid);

	uint64_t count = index->threads.items[position->thread].instructions;
	if (id.number >= count)
		return hwt_fail(err, HWT_ERR_USAGE,
				"thread %d has no instruction %" PRIu64 "; its last is %" PRIu64,
				id.tid, id.number, count - 1);
	return HWT_OK;
}

enum hwt_status hwt_session_ask_stack(struct hwt_session *session, struct hwt_instruction_id id,
				      const struct hwt_callers **stack, struct hwt_error *err)
{
	struct hwt_position position;

	HWT_TRY(hwt_session_check_seekable(session, err));
	HWT_TRY(hwt_session_position_of(session, id, &position, err));
	if (!session->stacks && !(session->stacks = hwt_stack_history_create(&session->flow)))
		return hwt_no_memory(err);
	return hwt_stack_history_find(session->stacks, position, stack, err);
}

/* ---- The crash ---- */

void hwt_crash_site_fini(struct hwt_crash_site *site)
{
	hwt_callers_fini(&site->stack);
}

/* A handler may have run afterwards, so this steps back from the thread's end. */
static enum hwt_status find_crash_position(struct hwt_session *session, struct hwt_crash_site *site,
					   struct hwt_error *err)
{
	const struct hwt_crash *crash = site->crash;
	const struct hwt_selection thread = { .by_thread = true,
					      .thread_key = hwt_thread_key(&crash->origin) };
	const struct hwt_flow_cursor_options options = { .wants_runs = true,
							 .is_seekable = true,
							 .selection = &thread };
	struct hwt_flow_cursor *cursor HWT_CLEANUP(hwt_flow_cursor_destroy) = NULL;
	struct hwt_flow_event event;
	struct hwt_position position;

	HWT_TRY(hwt_flow_cursor_create(&session->flow, &options, &cursor, err));
	hwt_flow_cursor_seek_end(cursor);
	do {
		HWT_TRY(hwt_flow_cursor_prev(cursor, &event, err));
		if (event.kind == HWT_FLOW_END)
			return HWT_OK;
	} while (event.kind != HWT_FLOW_BRANCH || event.origin->time > crash->origin.time ||
		 !hwt_branch_equal(&event.branch, &crash->event));

	enum hwt_status status = hwt_flow_cursor_position(cursor, &position, err);
	if (status != HWT_OK)
		return status == HWT_ERR_UNSUPPORTED ? HWT_OK : status;
	site->position = hwt_session_id_of(session, position);
	site->has_position = true;
	return HWT_OK;
}

enum hwt_status hwt_session_ask_crash(struct hwt_session *session, struct hwt_crash_site *site,
				      struct hwt_error *err)
{
	struct hwt_report report;

	HWT_TRY(hwt_session_check_has_trace(session, err));
	HWT_TRY(hwt_session_ask_report(session, &(struct hwt_report_request){ 0 }, &report, err));
	site->crash = report.crash;
	if (!site->crash || !site->crash->is_traced)
		return HWT_OK;
	HWT_TRY(hwt_crash_backtrace(&session->flow, site->crash, &site->stack, err));
	return find_crash_position(session, site, err);
}
