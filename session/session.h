/*
 * The one way to read trace: options go in, and answers come out. A session opens the inputs,
 * checks that each option applies, decodes the selected part, and merges. In the end it decides
 * whether the result is good enough to count as a success.
 *
 * A question is one of the calls below, such as hwt_session_report(). Create a session, ask it one
 * question, and pass that call's status to hwt_session_finish(). A session prints nothing:
 * warnings, gaps and progress go to the caller's observer.
 */
#pragma once

#include "flow/cursor.h"
#include "format/diff.h"
#include "format/exports.h"
#include "format/report.h"
#include "format/script/lines.h"
#include "replay/observer.h"
#include "session/options.h"

struct hwt_session;

/* Each function is called on the caller's thread, and may be NULL. */
struct hwt_observer {
	void *context;

	/* Once for each recording that was read, and for each message about a merge. */
	void (*notes)(void *context, struct hwt_notes *notes);

	/* What could not be decoded of a recording, after its notes. */
	void (*gaps)(void *context, const struct hwt_summary *summary);

	/* In bytes of trace, or in inputs if there are several. */
	void (*progress)(uint64_t done, uint64_t total);
};

/*
 * `options` must outlive the session. `observer` is copied, and may be NULL. Returns NULL if memory
 * runs out.
 */
struct hwt_session *hwt_session_create(const struct hwt_session_options *options,
				       const struct hwt_observer *observer);

/*
 * Gives the observer the remaining notes and gaps, and judges the answer: it fails if nothing
 * could be decoded, or if `strict` is not met. Files appear under their names only if it succeeds.
 */
enum hwt_status hwt_session_finish(struct hwt_session *session, enum hwt_status status,
				   struct hwt_error *err);

/* Discards any file that hwt_session_finish() did not publish. */
void hwt_session_destroy(struct hwt_session **handle);

/* ---- Questions that need no decoding ---- */

enum hwt_status hwt_session_info(struct hwt_session *session, struct hwt_output *out,
				 struct hwt_error *err);

/* The records and packets, or with `counts_only`, how many packets there are of each kind. */
enum hwt_status hwt_session_dump(struct hwt_session *session, bool counts_only,
				 struct hwt_output *out, struct hwt_error *err);

/* ---- The flow, as lines of text or JSON ---- */

struct hwt_decode_request {
	struct hwt_line_options lines;	   /* the session fills in its `itrace` and fields */
	const char *itrace;		   /* perf's letters; NULL for branches and gaps */
	HWT_VEC(const char *) field_lists; /* each changes the recording's default fields */
};

enum hwt_status hwt_session_decode(struct hwt_session *session,
				   const struct hwt_decode_request *request, struct hwt_output *out,
				   struct hwt_error *err);

/* ---- The flow, as events ---- */

/* Opens the one recording, so that hwt_session_recording() describes it. */
enum hwt_status hwt_session_open(struct hwt_session *session, struct hwt_error *err);

/* Opens it if need be, and fails unless its trace can be decoded. */
enum hwt_status hwt_session_prepare_walk(struct hwt_session *session, struct hwt_error *err);

/*
 * A walk starts at the beginning of the trace, and returns events until HWT_FLOW_END: see
 * flow/cursor.h. A prepared session can make any number of walks, one at a time.
 */
enum hwt_status hwt_session_start_walk(struct hwt_session *session,
				       const struct hwt_flow_cursor_options *wanted,
				       struct hwt_error *err);
enum hwt_status hwt_session_next(struct hwt_session *session, struct hwt_flow_event *event,
				 struct hwt_error *err);

/* Stops the workers. Starting another walk or destroying the session does that too. */
void hwt_session_stop_walk(struct hwt_session *session);

const struct hwt_recording *hwt_session_recording(const struct hwt_session *session);

/* The totals and gaps of the latest decoding. */
const struct hwt_summary *hwt_session_summary(const struct hwt_session *session);

/* ---- Counts for each function ---- */

struct hwt_report_request {
	bool wants_call_graph;
	const char *function; /* only this one, with its latency and call graph; may be NULL */
	size_t most_slowest;  /* how many of its slowest calls to keep */
	enum hwt_sort sort;
	bool wants_median;
};

/* Sets the data in `report`, which the session owns, and leaves its other members alone. */
enum hwt_status hwt_session_report(struct hwt_session *session,
				   const struct hwt_report_request *request,
				   struct hwt_report *report, struct hwt_error *err);

/* ---- What differs between two inputs, or between two calls ---- */

struct hwt_diff_request {
	const char *function; /* its median and slowest calls; NULL for what the options name */
	enum hwt_sort sort;
};

/* The session owns `*diff`. */
enum hwt_status hwt_session_diff(struct hwt_session *session,
				 const struct hwt_diff_request *request,
				 const struct hwt_diff **diff, struct hwt_error *err);

/* ---- Counts for each line and instruction of one function ---- */

struct hwt_annotate_request {
	const char *function;
	const char *source_folder; /* searched first; may be NULL */
	bool is_json;
	const struct hwt_palette *palette;
};

enum hwt_status hwt_session_annotate(struct hwt_session *session,
				     const struct hwt_annotate_request *request,
				     struct hwt_output *out, struct hwt_error *err);

/* ---- A debugger's questions ---- */

struct hwt_replay_request {
	int in, out; /* descriptors that lead to GDB; borrowed */
	struct hwt_replay_observer observer;
	const char *greeting; /* is said once all is ready; may be NULL */
};

/* Serves GDB's remote protocol until the debugger leaves. The options' call is where it starts. */
enum hwt_status hwt_session_replay(struct hwt_session *session,
				   const struct hwt_replay_request *request, struct hwt_error *err);

/* ---- Files. A path may be "-". No output replaces a file that the session reads. ---- */

struct hwt_export_request {
	const struct hwt_export *format;
	const char *path;
	struct hwt_export_options options;
};

/* `*files_in_folder` stays 0 unless `path` became a folder, with a file for each binary. */
enum hwt_status hwt_session_export(struct hwt_session *session,
				   const struct hwt_export_request *request,
				   size_t *files_in_folder, struct hwt_error *err);

struct hwt_inject_request {
	const char *path;
	const char *itrace; /* as for decoding */
	bool strip;	    /* leave the trace out */
};

struct hwt_inject_result {
	uint64_t samples;  /* made from the trace */
	uint64_t added_to; /* recorded samples that gained a stack or last branches */
};

enum hwt_status hwt_session_inject(struct hwt_session *session,
				   const struct hwt_inject_request *request,
				   struct hwt_inject_result *result, struct hwt_error *err);

struct hwt_archive_request {
	const char *path;
	bool with_debug_files;
};

struct hwt_archive_result {
	const char *name; /* of the output, for messages */
	uint64_t bytes;
	size_t files, debug_files_left_out;
};

enum hwt_status hwt_session_archive(struct hwt_session *session,
				    const struct hwt_archive_request *request,
				    struct hwt_archive_result *result, struct hwt_error *err);
