/* The question whose answer is an archive: the recording, with the code that it ran. */
#include "rewrite/archive.h"

#include <unistd.h>

#include "base/causes.h"
#include "session/state.h"

enum hwt_status hwt_session_archive(struct hwt_session *session,
				    const struct hwt_archive_request *request,
				    struct hwt_archive_result *result, struct hwt_error *err)
{
	const struct hwt_question question = { .kind = HWT_ASK_ARCHIVE,
					       .segment_size = HWT_SEGMENT_SIZE_FOR_COUNTS };
	struct hwt_archiving archiving = { .with_debug_files = request->with_debug_files };
	struct hwt_output *out = &session->outputs.current;

	HWT_TRY(hwt_session_begin(session, &question, err));
	HWT_TRY(hwt_outputs_add(&session->outputs, request->path, 0600, err));
	if (isatty(out->fd))
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_ARCHIVE_TO_TERMINAL,
				    "an archive is not for a terminal");

	/* A recording that does not decode is worth packing too, for a bug report. */
	session->accepts_no_result = true;
	session->decoding.wants_samples = session->decoding.wants_only_hw_events = true;
	session->input.keeps_original = true;
	HWT_TRY(hwt_session_open_flow(session, err));
	HWT_TRY(hwt_archive_write(&session->flow, &archiving, out, err));
	*result = (struct hwt_archive_result){ out->name, hwt_output_position(out), archiving.files,
					       archiving.debug_files_left_out };
	return HWT_OK;
}
