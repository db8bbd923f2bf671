/*
 * Follows each thread's call stack through its flow, and logs the changes. Trace has no stack
 * pointer, so a return is matched by its address, and all else by the function that it leads into.
 */
#pragma once

#include "flow/stacks/move.h"

/* These follow one event each. Call hwt_tracker_check() before trusting the log. */
void hwt_tracker_run(struct hwt_tracker *tracker, struct hwt_tracked_thread *thread,
		     const struct hwt_origin *origin, const struct hwt_run *run);
void hwt_tracker_branch(struct hwt_tracker *tracker, struct hwt_tracked_thread *thread,
			const struct hwt_origin *origin, const struct hwt_branch *branch);
void hwt_tracker_gap(struct hwt_tracker *tracker, struct hwt_tracked_thread *thread,
		     const struct hwt_gap *gap);

/* The frames that the summary leaves open are not logged. */
void hwt_tracker_summary(struct hwt_tracker *tracker, struct hwt_tracked_thread *thread,
			 const struct hwt_call_summary *summary);

/* Forgets all frames: the thread ran on outside the trace, or its trace is over. */
void hwt_tracker_lose(struct hwt_tracker *tracker, struct hwt_tracked_thread *thread);

void hwt_tracked_thread_fini(struct hwt_tracker *tracker, struct hwt_tracked_thread *thread);
void hwt_tracker_fini(struct hwt_tracker *tracker);

static inline enum hwt_status hwt_tracker_check(const struct hwt_tracker *tracker,
						struct hwt_error *err)
{
	return tracker->out_of_memory || tracker->store.out_of_memory || tracker->log.failed
		       ? hwt_no_memory(err)
		       : HWT_OK;
}
