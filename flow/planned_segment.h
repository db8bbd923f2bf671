/* Says where in the file a segment of trace lies, so that any worker can load and decode it. */
#pragma once

#include "aux/window.h"
#include "decoders/segment.h"
#include "input/streams.h"

/* See struct hwt_segment, which is the same once loaded. */
struct hwt_planned_segment {
	const struct hwt_chunk *chunk;
	const struct hwt_attributions *attributions; /* its chunk's; may be NULL */
	struct hwt_bookmark bookmark;
	uint64_t position, own_size;
	uint32_t overlap; /* bytes of the next segment that it needs; 0 for a chunk's last */
};

/* Loads a segment into `window`. */
enum hwt_status hwt_planned_segment_load(const struct hwt_planned_segment *planned,
					 const struct hwt_file *file, struct hwt_window *window,
					 struct hwt_segment *segment, struct hwt_error *err);
