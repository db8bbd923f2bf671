/*
 * A flow is a recording made ready to decode: its segments, the workers' memory, and the selection.
 * Aggregators (flow/aggregator.h) and cursors (flow/cursor.h) read it, with the same result for any
 * number of workers and any size of segments.
 */
#pragma once

#include "decoders/walker.h"
#include "flow/budget.h"
#include "flow/index.h"
#include "flow/plan.h"
#include "flow/summary.h"
#include "flow/worker_limit.h"

#define HWT_MOST_JOBS 1024

struct hwt_flow_options {
	enum hwt_engine engine;
	unsigned jobs;	       /* the flow lowers it to what its memory allows */
	uint64_t segment_size; /* see hwt_plan_make(); 0 for the largest */
	struct hwt_selection selection;
	struct hwt_shard shard;	   /* only for the aggregators that ask for it */
	bool wants_samples;	   /* so a recording with no trace will do */
	bool wants_only_hw_events; /* and so will one that does not show the flow */
	bool per_thread;	   /* thread after thread, and not merged by time */
	bool has_inline;	   /* call stacks are the source's: flow/stacks/source_stack.h */

	/* Called with how many bytes of trace are done, of how many. May be NULL. */
	void (*progress)(uint64_t done, uint64_t total);
};

/* Text is a hundred times the size of its trace, so its segments are as small as can be. */
#define HWT_SEGMENT_SIZE_FOR_TEXT HWT_KIB(3)
#define HWT_SEGMENT_SIZE_FOR_CALLS HWT_KIB(16)
#define HWT_SEGMENT_SIZE_FOR_COUNTS HWT_KIB(256)

/* One worker's own memory. It lasts from pass to pass, so that its block graph is built once. */
struct hwt_flow_worker {
	struct hwt_walker walker;
	struct hwt_window window;
};

/* A zeroed one is ready for hwt_flow_init(). */
struct hwt_flow {
	struct hwt_recording *recording; /* borrowed */
	struct hwt_flow_options options; /* its selection is borrowed */
	struct hwt_plan plan;
	struct hwt_flow_worker *workers; /* `options.jobs` of them */
	struct hwt_worker_limit limit;
	struct hwt_summary summary; /* of the last pass; complete once that has ended */
	struct hwt_index index;	    /* see hwt_flow_index() */
	bool has_index;
};

enum hwt_status hwt_flow_init(struct hwt_flow *flow, struct hwt_recording *recording,
			      const struct hwt_flow_options *options, struct hwt_error *err);
void hwt_flow_fini(struct hwt_flow *flow);

/* One worker's part of the memory for caches. */
static inline size_t hwt_flow_worker_memory(const struct hwt_flow *flow)
{
	return HWT_BUDGET_CACHES / hwt_max(flow->options.jobs, 2);
}

/* Within flow/: decodes a segment of the plan, into that worker's current sink. */
enum hwt_status hwt_flow_decode_segment(struct hwt_flow *flow, unsigned worker, size_t segment,
					struct hwt_segment_result *result, struct hwt_error *err);
