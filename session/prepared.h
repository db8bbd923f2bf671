/*
 * A prepared session opens its inputs once, and then answers any number of questions, each of which
 * is judged as hwt_session_finish() would. The library is built on it. While a walk is under way,
 * it must be asked nothing else that decodes.
 */
#pragma once

#include "analysis/stack_history.h"
#include "session/session.h"

/* With `accepts_counts`, counts files and several inputs are merged now, for plain reports. */
enum hwt_status hwt_session_prepare(struct hwt_session *session, bool accepts_counts,
				    struct hwt_error *err);

/* Fails if it has only counts, as the program would for such a question. */
enum hwt_status hwt_session_check_has_trace(const struct hwt_session *session,
					    struct hwt_error *err);

/* Gives the observer the notes so far; with `needs_debug_info`, also those on what that lacked. */
void hwt_session_send_notes(struct hwt_session *session, bool needs_debug_info);

/* After a whole walk: fails if nothing could be decoded, or if `strict` is not met. */
enum hwt_status hwt_session_judge_walk(struct hwt_session *session, struct hwt_error *err);

/* The data in `report` lasts until the session next decodes. */
enum hwt_status hwt_session_ask_report(struct hwt_session *session,
				       const struct hwt_report_request *request,
				       struct hwt_report *report, struct hwt_error *err);

/* 0 if the trace does not count them. */
static inline uint64_t hwt_report_cycles(const struct hwt_report *report,
					 const struct hwt_function *function)
{
	return report->cycles ? hwt_cycles_of(report->cycles, function) : 0;
}

/* A position (flow/index.h) whose thread is named by its IDs, and not by its number. */
struct hwt_instruction_id {
	int pid, tid;	/* a `pid` of 0 matches any */
	uint64_t place; /* as in struct hwt_call_id */
	uint64_t number;
};

/* `*stack` lasts until the next such question. */
enum hwt_status hwt_session_ask_stack(struct hwt_session *session, struct hwt_instruction_id id,
				      const struct hwt_callers **stack, struct hwt_error *err);

/* A zeroed one says that there was no crash. */
struct hwt_crash_site {
	const struct hwt_crash *crash; /* lasts until the session next decodes */
	struct hwt_callers stack; /* with every frame; empty unless the trace reaches the crash */
	struct hwt_instruction_id position; /* of the thread's last instruction before it */
	bool has_position;
};

enum hwt_status hwt_session_ask_crash(struct hwt_session *session, struct hwt_crash_site *site,
				      struct hwt_error *err);
void hwt_crash_site_fini(struct hwt_crash_site *site);

/* ---- Within session/ ---- */

/* Fails unless the session can have seekable cursors, and meets `strict`. */
enum hwt_status hwt_session_check_seekable(struct hwt_session *session, struct hwt_error *err);

/* Judges all of the selected trace, for a question that reads only a part. It decodes only once. */
enum hwt_status hwt_session_judge_whole(struct hwt_session *session, struct hwt_error *err);

/* From an ID to a position, which fails if there is no such instruction, and back. */
enum hwt_status hwt_session_position_of(struct hwt_session *session, struct hwt_instruction_id id,
					struct hwt_position *position, struct hwt_error *err);
struct hwt_instruction_id hwt_session_id_of(const struct hwt_session *session,
					    struct hwt_position position);
