/*
 * A sink is the set of callbacks through which one worker hands on what it decodes. Sinks are
 * internal: flow/ builds its aggregators and its cursor on them, and later layers use those.
 */
#pragma once

#include "decoders/segment.h"

#define HWT_MOST_BRANCHES_AT_ONCE 128
#define HWT_MOST_TRANSFERS_AT_ONCE 512

/*
 * A branch that can change a call stack: a call, a return, or a jump into another function. For a
 * sink that takes batches of branches it is any branch, and has no function.
 */
struct hwt_transfer {
	const struct hwt_function *function; /* of the target, as hwt_symbolize_frame() gives it */
	bool is_entry;			     /* the target is that function's first instruction */
	uint32_t insns; /* in a cached path: those from its start up to and with the branch */
	uint64_t next;	/* the address after the branch instruction */
	struct hwt_branch branch;
	uint64_t memo; /* 0 at first. The sink may keep something here for the next time. */
};

/* Some transfers in the order they ran. The code between two of them lies in one function. */
struct hwt_transfer_batch {
	struct hwt_location start; /* where the flow was before the first */
	enum hwt_mode mode;
	uint32_t start_insns; /* a running count of instructions, as it was there */
	size_t count;
	struct hwt_executed_transfer {
		struct hwt_transfer *transfer;
		uint32_t path_insns; /* the same count, at the start of the transfer's path */
	} items[HWT_MOST_TRANSFERS_AT_ONCE];
};

/* Any member may be NULL. `sink` is the worker's own state. */
struct hwt_sink_ops {
	/* These are called in the order of execution, and append to the segment's output. */
	void (*branch)(void *sink, const struct hwt_origin *origin, const struct hwt_branch *branch,
		       struct hwt_buffer *out);
	void (*gap)(void *sink, const struct hwt_origin *origin, const struct hwt_gap *gap,
		    struct hwt_buffer *out);

	/* If this is set too, and neither of the next two, most branches come here in batches. */
	void (*branches)(void *sink, const struct hwt_origin *origin,
			 const struct hwt_branch *branches, size_t count, struct hwt_buffer *out);

	/* These two need `branch`. A run comes before the branch that ends it, perhaps in parts. */
	void (*run)(void *sink, const struct hwt_origin *origin, const struct hwt_run *run,
		    struct hwt_buffer *out);
	void (*hw_event)(void *sink, const struct hwt_origin *origin,
			 const struct hwt_hw_event *hw_event, struct hwt_buffer *out);
	unsigned hw_events; /* the kinds that are wanted */

	/*
	 * For a sink that follows only functions. No run then leaves its function, and jumps within
	 * one may be left out. The runs around such a jump are joined: start plus size is still
	 * where the flow goes on, but the bytes between are not the code that ran.
	 */
	bool by_function;

	/*
	 * What the path cache replays comes here instead. It must be set with `branches`, and may
	 * be with `by_function`.
	 */
	void (*transfers)(void *sink, const struct hwt_origin *origin,
			  const struct hwt_transfer_batch *batch, struct hwt_buffer *out);

	/*
	 * A last chance to append output under `origin`. If only the time or the selection changes,
	 * `next` is the new origin. It is NULL if the task changes, or the segment ends.
	 */
	void (*origin_ends)(void *sink, const struct hwt_origin *origin,
			    const struct hwt_origin *next, struct hwt_buffer *out);

	/*
	 * The callbacks above also get what the selected threads did at other times and on other
	 * CPUs, marked as excluded. A call stack depends on all that came before it.
	 */
	bool wants_context;

	/*
	 * The sink needs its events in order, but not their times. The origin's time then moves
	 * only where the thread or its code may change, and timing packets do not stop the path
	 * cache.
	 */
	bool ignores_times;

	/* Events make a span even if they append nothing, so that pauses can fall between them. */
	bool keeps_empty_spans;

	/*
	 * Counts come in no order, and cost far less, since one call may stand for many executions.
	 * The addresses in their locations may be 0. They return false if memory ran out.
	 */
	bool (*count_thread)(void *sink, const struct hwt_origin *origin, uint64_t instructions);
	bool counts_threads_by_time; /* call that also before the time changes */
	bool (*count_run)(void *sink, const struct hwt_run *run, uint64_t times);
	/* Taken calls and jumps. With `count_range`, also returns, and branches to unknown code. */
	bool (*count_branch)(void *sink, const struct hwt_branch *branch, uint64_t times);
	bool (*count_range)(void *sink, const struct hwt_range *range, uint64_t times);
	bool (*count_cycles)(void *sink, const struct hwt_location *where,
			     const struct hwt_cycle_sum *sum);
};

/* A sink as one worker uses it. The walker and its parts share one. The pointers are borrowed. */
struct hwt_worker_sink {
	const struct hwt_sink_ops *ops;
	void *state;
	struct hwt_segment_result *result; /* of the segment being decoded */
	struct hwt_origin origin;
	uint64_t order;	  /* of the span being written */
	bool had_event;	  /* in that span */
	bool gets_events; /* the origin is selected, or is context that the sink wants */
	bool out_of_memory;
};

/* Closes the span being written. False if there was nothing to keep. */
bool hwt_sink_end_span(struct hwt_worker_sink *sink);

/* Hands on the output so far. The origin gets a new serial number, so each chunk stands alone. */
void hwt_sink_end_chunk(struct hwt_worker_sink *sink);

static inline struct hwt_buffer *hwt_sink_output(const struct hwt_worker_sink *sink)
{
	return &sink->result->output.data;
}

HWT_INLINE void hwt_sink_check_chunk(struct hwt_worker_sink *sink)
{
	const struct hwt_segment_result *result = sink->result;

	if (hwt_unlikely(hwt_segment_output_size(&result->output) >= result->chunk_limit) &&
	    result->take_chunk)
		hwt_sink_end_chunk(sink);
}

/* To be called after each event that the sink is given. */
HWT_INLINE void hwt_sink_after_event(struct hwt_worker_sink *sink)
{
	sink->had_event = true;
	hwt_sink_check_chunk(sink);
}
