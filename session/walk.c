/* The question whose answer is the flow itself, event by event. */
#include "session/state.h"

enum hwt_status hwt_session_open(struct hwt_session *session, struct hwt_error *err)
{
	const struct hwt_question question = { .kind = HWT_ASK_FLOW,
					       .segment_size = HWT_SEGMENT_SIZE_FOR_CALLS };

	HWT_TRY(hwt_session_begin(session, &question, err));
	return hwt_session_open_recording(session, err);
}

enum hwt_status hwt_session_prepare_walk(struct hwt_session *session, struct hwt_error *err)
{
	if (!session->has_begun)
		HWT_TRY(hwt_session_open(session, err));
	return hwt_session_init_flow(session, err);
}

enum hwt_status hwt_session_start_walk(struct hwt_session *session,
				       const struct hwt_flow_cursor_options *wanted,
				       struct hwt_error *err)
{
	hwt_session_stop_walk(session);
	return hwt_flow_cursor_create(&session->flow, wanted, &session->cursor, err);
}

enum hwt_status hwt_session_next(struct hwt_session *session, struct hwt_flow_event *event,
				 struct hwt_error *err)
{
	HWT_TRY(hwt_images_check(&session->recording.history.images, err));
	return hwt_flow_cursor_next(session->cursor, event, err);
}

void hwt_session_stop_walk(struct hwt_session *session)
{
	hwt_flow_cursor_destroy(&session->cursor);
}
