/*
 * A pool of worker threads that decode segments, a little ahead of the one thread that consumes
 * their output.
 *
 * Output leaves a worker in chunks, and the chunks that wait are bounded in bytes. A worker that
 * reaches the bound sleeps until there is room. But the merge needs the start of every stream, so
 * it may wait for a segment that no worker is free to start. The sleeping workers then finish their
 * segments into a temporary file.
 */
#pragma once

#include "flow/flow.h"

struct hwt_pool_setup {
	struct hwt_flow *flow;	/* its walkers already have their sinks */
	const size_t *segments; /* indexes into the plan, in its order; borrowed */
	size_t segment_count;
	bool has_large_output; /* many times the size of the trace */
};

/* A part of a segment's output, which may be empty. */
struct hwt_pool_chunk {
	struct hwt_segment_output *output; /* NULL after the stream's last */
	size_t segment;
	bool is_first;
	struct hwt_segment_result *result; /* only with the segment's last chunk */
};

struct hwt_pool;

/* Destroy the pool even if this fails. */
enum hwt_status hwt_pool_create(const struct hwt_pool_setup *setup, struct hwt_pool **handle,
				struct hwt_error *err);

/* Takes the address of the pointer, which may be NULL, for HWT_CLEANUP. */
void hwt_pool_destroy(struct hwt_pool **handle);

/* There is one queue for each stream that has any of the segments, in the streams' order. */
size_t hwt_pool_queue_count(const struct hwt_pool *pool);

/* Releases the chunk last taken from the queue at `index`, and waits for the next. */
enum hwt_status hwt_pool_take(struct hwt_pool *pool, size_t index, struct hwt_pool_chunk *chunk,
			      struct hwt_error *err);

/* After the last chunk: has each worker give its sink the counts that it still holds. */
enum hwt_status hwt_pool_finish(struct hwt_pool *pool, struct hwt_error *err);
