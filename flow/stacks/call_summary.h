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

/* A summary is sent when it reaches any of these sizes. */
#define HWT_SUMMARY_NODES 8192
#define HWT_SUMMARY_CALLS 2048
#define HWT_SUMMARY_FRAMES 512

/* An amount of execution. If the trace has no timestamps, `running` counts instructions too. */
struct hwt_work {
	uint64_t instructions, running;
	uint64_t cycles; /* as in struct hwt_cost */
};

/* One distinct stack. Node 0 is the frame that the stretch began in, and parents come first. */
struct hwt_summary_node {
	const struct hwt_function *function;
	uint16_t parent;
	uint8_t watchers; /* the aggregators that want each call of the function, as a bit set */
	bool outlives_tail_call; /* it is watched, and its frame then stays under its callee's */
	uint32_t calls;		 /* that ended within the stretch */
	struct hwt_work self;
};

/* A call of a watched function. Its start and end are counted from the start of the stretch. */
struct hwt_summary_call {
	uint32_t node;
	bool is_continued; /* as in struct hwt_source_frame */
	struct hwt_work start, end;
};

/* A call that had not ended when the stretch did. Its work so far is in its node. */
struct hwt_summary_frame {
	uint64_t return_address; /* 0 if in memory it has replaced the frame before it */
	struct hwt_location caller;
	struct hwt_work start;
	size_t node;
};

/* What a frame of the source has beside its function: see flow/stacks/source_stack.h. */
struct hwt_source_frame {
	const struct hwt_scope *inlined; /* the copy of its function, if that is inlined */
	size_t first;			 /* of the frames that lie in the same one in memory */
	bool is_continued;		 /* its call started earlier, and has been left since */
	bool outlives_tail_call;
};

/* The three arrays follow it in memory, in the order of their counts. */
struct hwt_call_summary {
	struct hwt_work total;
	uint64_t end_time;
	uint64_t next_address; /* these two as in struct hwt_tracked_thread */
	bool changed_function;
	bool has_every_call; /* as if all functions were watched, to be reported one by one */
	bool has_source;     /* the same stretch follows, with the frames of the source */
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

/* The one for the observers. Its open frames have no addresses if it is not `s` itself. */
static inline const struct hwt_call_summary *hwt_summary_of_source(const struct hwt_call_summary *s)
{
	return s->has_source ? (const void *)(hwt_summary_frames(s) + s->frame_count) : s;
}

/* What follows a summary of the source. */
struct hwt_summary_scopes {
	struct hwt_location start;
	struct hwt_source_frame frames[]; /* `first` counts them from 1; 0 is the one it began in */
};

static inline const struct hwt_summary_scopes *hwt_summary_scopes(const struct hwt_call_summary *s)
{
	const struct hwt_call_summary *source = hwt_summary_of_source(s);

	return (const void *)(hwt_summary_frames(source) + source->frame_count);
}

static inline const void *hwt_summary_end(const struct hwt_call_summary *s)
{
	if (hwt_unlikely(s->has_source))
		return hwt_summary_scopes(s)->frames + hwt_summary_of_source(s)->frame_count;
	return hwt_summary_frames(s) + s->frame_count;
}
