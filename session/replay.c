/* The question that a debugger asks, over a connection: see replay/server.h. */
#include "base/causes.h"
#include "flow/instruction_range.h"
#include "replay/server.h"
#include "session/state.h"

/* Here a call says only where to start, so it must not narrow the selection. */
static enum hwt_status open_process(struct hwt_session *session, struct hwt_process *process,
				    struct hwt_error *err)
{
	const struct hwt_session_options *options = session->options;
	const struct hwt_question question = { .kind = HWT_ASK_FLOW,
					       .segment_size = HWT_SEGMENT_SIZE_FOR_SURVEYS };

	if (hwt_options_given(options) & HWT_OPTION_CPU)
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_OPTION_REFUSED,
				    "the option %s does not apply to %s: %s", "cpu", "replay",
				    "it follows each thread from CPU to CPU");
	HWT_TRY(hwt_session_begin(session, &question, err));
	if (strcmp(session->input.path, "-") == 0)
		return hwt_fail(err, HWT_ERR_USAGE,
				"a replay cannot read its recording from standard input, which the "
				"debugger uses; save it in a file");
	HWT_TRY(hwt_session_open_recording(session, err));
	HWT_TRY(hwt_flow_init(&session->flow, &session->recording, &session->decoding, err));
	if (options->selection.by_instructions)
		HWT_TRY(hwt_flow_find_instruction_range(&session->flow, err));
	return hwt_process_open(process, &session->flow,
				options->calls.count ? options->calls.items : NULL, err);
}

enum hwt_status hwt_session_replay(struct hwt_session *session,
				   const struct hwt_replay_request *request, struct hwt_error *err)
{
	struct hwt_connection connection HWT_CLEANUP(hwt_connection_close);
	struct hwt_process process HWT_CLEANUP(hwt_process_close) = { 0 };

	HWT_TRY(hwt_connection_open(&connection, request->in, request->out, err));
	HWT_TRY(open_process(session, &process, err));

	/* The user should hear of gaps before the first prompt, and not again after the last. */
	enum hwt_status verdict = hwt_session_judge(session, HWT_OK, err);
	session->observer.gaps = NULL;
	HWT_TRY(verdict);
	if (!process.threads.count)
		return hwt_fail_for(err, HWT_ERR_CORRUPT, HWT_CAUSE_NOTHING_SELECTED,
				    "no trace matches the selection");
	if (request->greeting)
		request->observer.say(request->greeting);
	return hwt_replay_serve(&process, &connection, request->observer, err);
}
