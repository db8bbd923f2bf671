/* Decides whether a question succeeded, so that no empty result has exit status 0. */
#include "base/causes.h"
#include "format/gaps.h"
#include "session/state.h"

static bool has_result(const struct hwt_session *session)
{
	const struct hwt_summary *summary = &session->flow.summary;

	return summary->totals.instructions || summary->totals.hw_events ||
	       (summary->samples && !session->recording.metadata.protocol);
}

/* For a caller that is not told of the gaps. */
static enum hwt_status blame_problem(const struct hwt_problem *problem, struct hwt_error *err)
{
	struct hwt_buffer text HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	hwt_describe_gap(&text, &problem->first, problem->stream);
	return hwt_fail(err, HWT_ERR_CORRUPT, "nothing could be decoded: %s",
			hwt_buffer_string(&text));
}

static enum hwt_status explain_no_result(const struct hwt_session *session, struct hwt_error *err)
{
	const struct hwt_summary *summary = &session->flow.summary;

	if (summary->problems.count && !session->observer.gaps)
		return blame_problem(summary->problems.items[0], err);
	if (summary->gaps)
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"nothing could be decoded, for the reasons above");
	if (hwt_options_given(session->options) & HWT_OPTIONS_OF_SELECTION)
		return hwt_fail_for(err, HWT_ERR_CORRUPT, HWT_CAUSE_NOTHING_SELECTED,
				    "no trace matches the selection");
	if (summary->totals.unsynced_bytes)
		return hwt_fail(
			err, HWT_ERR_CORRUPT,
			"nothing could be decoded: there is no sync point in %s",
			session->recording.perf.events.count
				? "the snapshots or samples; take larger ones"
				: "the buffer; check the protocol, and whether it is formatted");
	return hwt_fail(err, HWT_ERR_CORRUPT,
			"nothing could be decoded: the trace shows no instruction running; "
			"`hwtrace dump` lists what it holds");
}

enum hwt_status hwt_session_judge(struct hwt_session *session, enum hwt_status status,
				  struct hwt_error *err)
{
	const struct hwt_observer *observer = &session->observer;
	const struct hwt_summary *summary = &session->flow.summary;

	if (summary->totals.has_guest && session->recording.history.given_serves_guests)
		hwt_note(&session->recording.notes, HWT_NOTE_NOTICE,
			 "some of the trace is from inside a virtual machine; the images are taken "
			 "to be its code too");
	if (observer->notes)
		observer->notes(observer->context, &session->recording.notes);
	HWT_TRY(hwt_images_check(&session->recording.history.images, err));
	HWT_TRY(status);
	if (observer->gaps)
		observer->gaps(observer->context, summary);
	if (session->flow.recording && !has_result(session) && !session->accepts_no_result)
		return explain_no_result(session, err);
	if (session->options->strict && (summary->gaps || session->recording.notes.has_warning))
		return hwt_fail_for(err, HWT_ERR_CORRUPT, HWT_CAUSE_STRICT,
				    "failing in strict mode because of the %s",
				    summary->gaps ? "gaps" : "warning");
	return HWT_OK;
}
