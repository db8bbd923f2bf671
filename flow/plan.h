/* Cuts streams into segments. The cuts depend on the input and the size asked for, never on -j. */
#pragma once

#include "flow/cut.h"

/* A zeroed one is empty. */
struct hwt_plan {
	const struct hwt_protocol_ops *protocol;
	struct hwt_streams streams;
	HWT_VEC(struct hwt_cut) cuts;	       /* by stream, and in order within each */
	struct hwt_attributions *attributions; /* owned; one for each share, or NULL */
};

/*
 * Cuts at the first sync point after each `segment_size` bytes; nowhere if that is 0, or over half
 * of a share.
 */
enum hwt_status hwt_plan_make(struct hwt_plan *plan, struct hwt_recording *recording,
			      uint64_t segment_size, unsigned jobs, struct hwt_error *err);
void hwt_plan_fini(struct hwt_plan *plan);
