/* The event that a cursor returns: a run of instructions, a branch, a gap, a sample and so on. */
#pragma once

#include "decoders/events.h"
#include "input/recording.h"

enum hwt_flow_event_kind {
	HWT_FLOW_END, /* there is no further event in that direction */
	HWT_FLOW_RUN, /* it comes before the branch that ends it, perhaps in parts */
	HWT_FLOW_BRANCH,
	HWT_FLOW_GAP,
	HWT_FLOW_HW_EVENT,
	HWT_FLOW_SIDEBAND, /* a sample, a trigger, a pause, or a thread leaving the trace */
	HWT_FLOW_TEXT,	   /* what a formatter wrote; it has no origin or thread */
};

#define HWT_NO_THREAD SIZE_MAX

/* What it points to stays valid until the cursor moves. */
struct hwt_flow_event {
	enum hwt_flow_event_kind kind;
	const struct hwt_origin *origin;

	/*
	 * Threads are numbered from 0 without holes, so this can index an array of state. A
	 * side-band event has HWT_NO_THREAD if its thread has not appeared in the trace.
	 */
	size_t thread;

	union {
		struct hwt_run run;
		struct hwt_branch branch;
		struct hwt_gap gap;
		struct hwt_hw_event hw_event;
		const struct hwt_sideband_event *sideband;
		struct hwt_cursor text;
	};
};

/* Whether flow may be missing at this event: it is a pause, or a thread leaves the trace. */
static inline bool hwt_sideband_event_is_break(const struct hwt_sideband_event *event)
{
	return event->kind == HWT_SIDEBAND_UNTRACED || event->kind == HWT_SIDEBAND_PAUSE;
}

/* Whether the event says that a thread ran on, but out of sight of the trace. */
static inline bool hwt_flow_event_is_absence(const struct hwt_flow_event *event)
{
	return event->kind == HWT_FLOW_SIDEBAND && event->sideband->kind == HWT_SIDEBAND_UNTRACED;
}
