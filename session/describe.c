/* The questions that show a recording as it is, without decoding it. */
#include "format/dump.h"
#include "format/info.h"
#include "session/state.h"

enum hwt_status hwt_session_info(struct hwt_session *session, struct hwt_output *out,
				 struct hwt_error *err)
{
	HWT_TRY(hwt_session_begin(session, &(struct hwt_question){ .kind = HWT_ASK_INFO }, err));
	HWT_TRY(hwt_session_open_recording(session, err));
	hwt_print_info(&session->recording, &out->pending);
	return HWT_OK;
}

enum hwt_status hwt_session_dump(struct hwt_session *session, bool counts_only,
				 struct hwt_output *out, struct hwt_error *err)
{
	struct hwt_packet_dump_options wanted = { &session->options->selection.cpus, counts_only };
	struct hwt_recording *recording = &session->recording;

	HWT_TRY(hwt_session_begin(session, &(struct hwt_question){ .kind = HWT_ASK_DUMP }, err));

	/* The records show where a damaged file goes wrong. */
	enum hwt_status opened = hwt_session_open_recording(session, err);
	if (opened != HWT_ERR_USAGE && !counts_only && recording->perf.events.count &&
	    recording->perf.data.size)
		HWT_TRY(hwt_dump_records(&recording->perf, out, err));
	HWT_TRY(opened);
	if (!recording->fragments.buffers.count)
		hwt_note(&recording->notes, HWT_NOTE_NOTICE,
			 "%s has no trace buffers, and so no packets", session->input.path);
	return hwt_dump_packets(recording, wanted, out, err);
}
