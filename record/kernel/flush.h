/*
 * Empties CoreSight's shared sinks before they fill. They have no interrupt, and hand over their
 * trace only when the last CPU that feeds them stops.
 *
 * Where one CPU feeds a sink, the kernel can stop and restart it within one interrupt, and nothing
 * runs untraced. Where several may, all but one must pause. So that is put off until the sink is
 * likely to need it, judging by how long its CPUs have been busy and by the rate seen so far.
 */
#pragma once

#include "record/kernel/drain.h"

/* Times are in nanoseconds of one busy CPU. */
struct hwt_sink_estimate {
	double rate;	      /* bytes per nanosecond; 0 until it has been measured */
	uint64_t filling_for; /* since the sink was last emptied */
	uint64_t emptied_at;  /* by hwt_now() */

	uint64_t sampled_bytes, sampled_time; /* towards the next measurement */
};

/* Set the first member, and zero the rest. */
struct hwt_flush {
	struct hwt_drain *drain;
	HWT_VEC(struct hwt_sink_estimate) estimates; /* one for each of the plan's sinks */
	uint64_t checked_at, check_at;		     /* by hwt_now() */
};

void hwt_flush_fini(struct hwt_flush *flush);

/* The trace has just gone on, and the sinks are empty. */
void hwt_flush_start(struct hwt_flush *flush);

/*
 * With the trace on and the rings drained: flushes what needs it. Lowers `*due` to the time of
 * the next check.
 */
enum hwt_status hwt_flush_run(struct hwt_flush *flush, uint64_t *due, struct hwt_error *err);
