/*
 * A call summary is a small call tree of a stretch of one thread's trace. A decoding worker sends
 * it in place of the single calls and returns, so that call stacks can be built in parallel.
 *
 * A stretch holds only ordinary calls, tail calls, and the returns that match them. These do the
 * same to any stack, so the worker need not know the stack that they ran on. Every other event ends
 * the stretch, and is sent as it is.
 */
#pragma once

#include "decoders/events.h"

/* An amount of execution. If the trace has no timestamps, `running` counts instructions too. */
struct hwt_work {
	uint64_t instructions, running;
};

/* One distinct stack. Node 0 is the frame that the stretch began in, and parents come first. */
struct hwt_summary_node {
	const struct hwt_function *function;
	uint16_t parent;
	uint8_t watchers; /* the aggregators that want each call of the function, as a bit set */
	uint32_t calls;	  /* that ended within the stretch */
	struct hwt_work self;
};

/* A call of a watched function. Its start and end are counted from the start of the stretch. */
struct hwt_summary_call {
	size_t node;
	struct hwt_work start, end;
};

/* A call that had not ended when the stretch did. Its work so far is in its node. */
struct hwt_summary_frame {
	uint64_t return_address;
	struct hwt_location caller;
	struct hwt_work start;
	size_t node;
};

/* The three arrays follow it in memory, in the order of their counts. */
struct hwt_call_summary {
	struct hwt_work total;
	uint64_t end_time;
	uint64_t next_address; /* these two as in struct hwt_tracked_thread */
	bool changed_function;
	uint32_t node_count, call_count, frame_count;
};

static inline const struct hwt_summary_node *hwt_summary_nodes(const struct hwt_call_summary *s)
{
	return (const void *)(s + 1);
}

static inline const struct hwt_summary_call *hwt_summary_calls(const struct hwt_call_summary *s)
{
	return (const void *)(hwt_summary_nodes(s) + s->node_count);
}

static inline const struct hwt_summary_frame *hwt_summary_frames(const struct hwt_call_summary *s)
{
	return (const void *)(hwt_summary_calls(s) + s->call_count);
}

static inline const void *hwt_summary_end(const struct hwt_call_summary *s)
{
	return hwt_summary_frames(s) + s->frame_count;
}
