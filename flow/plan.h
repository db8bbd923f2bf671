/* Cuts streams into segments. The cuts depend on the input and the size asked for, never on -j. */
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
	bool follows_dropped; /* the plan once had segments of its stream before it */
	bool continues_gap;   /* its opening gap touches an earlier one; found by the first pass */
};

/* A zeroed one is empty. */
struct hwt_plan {
	const struct hwt_protocol_ops *protocol;
	struct hwt_streams streams;
	HWT_VEC(struct hwt_cut) cuts;	       /* by stream, and in order within each */
	struct hwt_attributions *attributions; /* owned; one for each share, or NULL */
};

/* Cuts at the first sync point after each `segment_size` bytes; nowhere if that is 0, or over half
 * of a share. */
enum hwt_status hwt_plan_make(struct hwt_plan *plan, struct hwt_recording *recording,
			      uint64_t segment_size, unsigned jobs, struct hwt_error *err);
void hwt_plan_fini(struct hwt_plan *plan);

/* Loads a segment into `window`. */
enum hwt_status hwt_cut_load(const struct hwt_cut *cut, const struct hwt_file *file,
			     struct hwt_window *window, struct hwt_segment *segment,
			     struct hwt_error *err);
