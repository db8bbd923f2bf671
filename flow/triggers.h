/*
 * A trigger is an event that makes the recorder save a snapshot of the trace buffer. This warns if
 * the buffer wrapped before that was done, so that the snapshot no longer shows the event.
 */
#pragma once

#include "flow/plan.h"
#include "input/recording.h"

struct hwt_trigger_hit {
	const struct hwt_sideband_event *sideband_event;
	uint64_t first_time; /* of the flow saved after it; UINT64_MAX while there is none */
	bool lost_start;     /* that flow has lost its beginning */
};

/* A zeroed one is empty. */
struct hwt_trigger_hits {
	HWT_VEC(struct hwt_trigger_hit) list;
};

enum hwt_status hwt_trigger_hits_init(struct hwt_trigger_hits *hits,
				      const struct hwt_recording *recording, struct hwt_error *err);
void hwt_trigger_hits_fini(struct hwt_trigger_hits *hits);

/*
 * Keeps the hits whose snapshots start in the plan's shard. The first shard gets those without one.
 */
void hwt_trigger_hits_keep_shard(struct hwt_trigger_hits *hits, const struct hwt_plan *plan,
				 struct hwt_shard shard);

/* For every segment, in its stream's order. */
void hwt_trigger_hits_observe(struct hwt_trigger_hits *hits,
			      const struct hwt_planned_segment *planned,
			      const struct hwt_segment_result *result);

/* Adds a warning for each that was overwritten. */
void hwt_trigger_hits_check(const struct hwt_trigger_hits *hits, struct hwt_recording *recording);
