/* The inside of a session, and the steps that its questions share. Only session/ includes this. */
#pragma once

#include "analysis/stack_history.h"
#include "session/outputs.h"
#include "session/rules.h"
#include "session/session.h"

/* The data behind a report. */
struct hwt_report_data {
	struct hwt_profile profile;
	struct hwt_call_graph call_graph;
	struct hwt_latency latency;
	struct hwt_cycles cycles;
	struct hwt_crash crash;
	struct hwt_backtrace crash_stack;
	struct hwt_flow merged; /* holds only the totals of merged counts */
};

struct hwt_session {
	const struct hwt_session_options *options; /* borrowed */
	struct hwt_observer observer;
	struct hwt_paths paths; /* of the inputs, with lists expanded */
	struct hwt_arena strings;
	bool has_begun, writes_files;

	/* The options as the question adjusted them. Both borrow from `options`. */
	struct hwt_input input; /* its path is that of the input being read */
	struct hwt_flow_options decoding;
	bool accepts_no_result; /* trace that cannot be decoded is reported, but is no failure */

	/* After a merge, `recording` has only notes and the store of images. */
	struct hwt_recording recording;
	struct hwt_flow flow;
	struct hwt_flow_cursor *cursor; /* owned; NULL except during a walk */
	struct hwt_counts counts;
	struct hwt_bundle *merged_code; /* owned; from the archives whose counts were merged */

	struct hwt_report_data report;
	struct hwt_diff_data *diff; /* owned; may be NULL */
	struct hwt_outputs outputs;

	/* Only for session/prepared.h. */
	struct hwt_stack_history *stacks; /* owned; may be NULL */
	struct hwt_error why_no_trace;	  /* if it has only counts */
	bool has_passed;		  /* the judgement of all the selected trace */
};

/* Every question starts here: it lists the inputs, and refuses options that cannot apply. */
enum hwt_status hwt_session_begin(struct hwt_session *session, const struct hwt_question *question,
				  struct hwt_error *err);

/* These work on the input at `session->input.path`. Opening the flow does the first two. */
enum hwt_status hwt_session_open_recording(struct hwt_session *session, struct hwt_error *err);
enum hwt_status hwt_session_init_flow(struct hwt_session *session, struct hwt_error *err);
enum hwt_status hwt_session_open_flow(struct hwt_session *session, struct hwt_error *err);
void hwt_session_close_recording(struct hwt_session *session);

/* Passes the open recording's notes and gaps to the observer, and judges its result. */
enum hwt_status hwt_session_judge(struct hwt_session *session, enum hwt_status status,
				  struct hwt_error *err);

/* Reads all inputs into `session->counts`. */
enum hwt_status hwt_session_merge(struct hwt_session *session, struct hwt_error *err);

/* Whether the input is a counts file, or there are several, so that only counts can be had. */
bool hwt_session_reads_counts(const struct hwt_session *session);

/* Merges, and opens the binaries that are found, so that their instructions can be counted. */
enum hwt_status hwt_session_open_counts(struct hwt_session *session, struct hwt_error *err);

/* The part of hwt_session_report() that comes after opening the flow or the counts. */
enum hwt_status hwt_session_make_report(struct hwt_session *session,
					const struct hwt_report_request *request,
					struct hwt_report *report, struct hwt_error *err);

/* The part of hwt_session_export() for formats that are made from counts. */
enum hwt_status hwt_session_export_counts(struct hwt_session *session,
					  const struct hwt_export_request *request,
					  size_t *files_in_folder, struct hwt_error *err);

/* The part of that for compilers' profiles, which are a file for each binary. */
enum hwt_status hwt_session_export_profiles(struct hwt_session *session,
					    const struct hwt_export_request *request,
					    struct hwt_export_data *data, size_t *files_in_folder,
					    struct hwt_error *err);

/* The part of that for coverage. `data` has the counts. */
enum hwt_status hwt_session_export_coverage(struct hwt_session *session,
					    const struct hwt_export *format,
					    struct hwt_export_data *data, struct hwt_error *err);

/* Marks in `counts`, which are the open recording's, why they may not be of the whole run. */
void hwt_session_mark_partial(const struct hwt_session *session, struct hwt_counts *counts);

void hwt_report_data_fini(struct hwt_report_data *data);
void hwt_diff_data_destroy(struct hwt_diff_data *data);
