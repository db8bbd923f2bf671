/* A cut says where in the recording one segment's bytes are, so that any worker can load them. */
#pragma once

#include "aux/window.h"
#include "decoders/segment.h"
#include "input/streams.h"

/* Where to find a segment. See struct hwt_segment. */
struct hwt_cut {
	const struct hwt_chunk *share;
	const struct hwt_attributions *attributions; /* its share's; may be NULL */
	struct hwt_bookmark bookmark;
	uint64_t position, own_size;
	uint32_t overlap;
};

/* Loads a segment into `window`. */
enum hwt_status hwt_cut_load(const struct hwt_cut *cut, const struct hwt_file *file,
			     struct hwt_window *window, struct hwt_segment *segment,
			     struct hwt_error *err);
