/*
 * One pass over a recording: workers decode its segments into a sink, and the caller pulls the
 * sink's output merged by time, with the side-band events in between. The aggregator and the
 * cursor are built on this; nothing outside flow/ uses it.
 */
#pragma once

#include "flow/flow.h"

struct hwt_pass_options {
	const struct hwt_sink_ops *ops;

	/*
	 * The sink's states, one for each worker, or NULL. With `count_range` there is one more,
	 * which gets the ranges that cross from one segment into the next.
	 */
	void *states;
	size_t state_size;

	const struct hwt_selection *selection; /* borrowed; NULL for the flow's own */
	bool wants_sideband_events;
	bool wants_absences;	   /* every HWT_SIDEBAND_UNTRACED, even when threads are merged */
	bool has_large_output;	   /* many times the size of the trace */
	bool is_summary_by_stream; /* list its problems stream by stream, and not by time */
	bool is_of_shard;	   /* only the flow's shard is decoded; not with `per_thread` */
};

/* It stays valid until the next call. */
struct hwt_pass_item {
	enum {
		HWT_PASS_END,
		HWT_PASS_OUTPUT,
		HWT_PASS_SIDEBAND_EVENT,
	} kind;

	/* What the sink wrote. It starts at a new serial number of the origin, and may be empty. */
	struct hwt_cursor output;
	size_t segment; /* that it came from, as an index into the plan */

	const struct hwt_sideband_event *sideband_event;
	struct hwt_origin origin; /* of that event */
};

struct hwt_pass;

/* A flow has one pass at a time. Destroy the pass even if this fails. */
enum hwt_status hwt_pass_create(struct hwt_flow *flow, const struct hwt_pass_options *options,
				struct hwt_pass **handle, struct hwt_error *err);

/* Stops the workers. Takes the address of the pointer, which may be NULL, for HWT_CLEANUP. */
void hwt_pass_destroy(struct hwt_pass **handle);

/* At HWT_PASS_END the sink has all its counts, and the flow's summary is complete. */
enum hwt_status hwt_pass_next(struct hwt_pass *pass, struct hwt_pass_item *item,
			      struct hwt_error *err);
