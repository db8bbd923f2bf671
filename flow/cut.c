#include "flow/cut.h"

enum hwt_status hwt_cut_load(const struct hwt_cut *cut, const struct hwt_file *file,
			     struct hwt_window *window, struct hwt_segment *segment,
			     struct hwt_error *err)
{
	*segment = (struct hwt_segment){
		.stream = cut->share->stream,
		.fragment = cut->share->fragment,
		.attributions = cut->attributions,
		.position = cut->position,
		.own_size = cut->own_size,
		.is_first = !cut->position,
		.is_last = !cut->overlap,
	};
	hwt_window_seek(window, file, segment->fragment, segment->stream->trace_id, cut->bookmark);
	HWT_TRY(hwt_window_view(window, cut->position, cut->own_size + cut->overlap,
				&segment->bytes, err));
	if (hwt_cursor_left(&segment->bytes) < cut->own_size)
		return hwt_fail(err, HWT_ERR_CORRUPT, "%s changed while it was being read",
				file->path);
	return HWT_OK;
}
