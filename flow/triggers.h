/* Whether the snapshot that a trigger called for still shows the moment of its hit. */
#pragma once

#include "flow/pool.h"

struct hwt_hit {
	const struct hwt_sideband_event *sideband_event;
	uint64_t first_time; /* of the flow saved after it; UINT64_MAX while there is none */
	bool lost_start;     /* that flow has lost its beginning */
};

/* A zeroed one is empty. */
struct hwt_hits {
	HWT_VEC(struct hwt_hit) list;
};

enum hwt_status hwt_hits_init(struct hwt_hits *hits, const struct hwt_recording *recording,
			      struct hwt_error *err);
void hwt_hits_fini(struct hwt_hits *hits);

/* For every job, in its stream's order. */
void hwt_hits_observe(struct hwt_hits *hits, const struct hwt_job *job);

/* Adds a warning for each that was overwritten. */
void hwt_hits_judge(const struct hwt_hits *hits, struct hwt_recording *recording);
