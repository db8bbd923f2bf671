#include "flow/planned_segment.h"

enum hwt_status hwt_planned_segment_load(const struct hwt_planned_segment *planned,
					 const struct hwt_file *file, struct hwt_window *window,
					 struct hwt_segment *segment, struct hwt_error *err)
{
	*segment = (struct hwt_segment){
		.stream = planned->chunk->stream,
		.fragment = planned->chunk->fragment,
		.attributions = planned->attributions,
		.position = planned->position,
		.own_size = planned->own_size,
		.is_first = !planned->position,
		.is_last = !planned->overlap,
	};
	hwt_window_seek(window, file, segment->fragment, segment->stream->trace_id,
			planned->bookmark);
	HWT_TRY(hwt_window_view(window, planned->position, planned->own_size + planned->overlap,
				&segment->bytes, err));
	if (hwt_cursor_left(&segment->bytes) < planned->own_size)
		return hwt_fail(err, HWT_ERR_CORRUPT, "%s changed while it was being read",
				file->path);
	return HWT_OK;
}
