/*
 * Decodes segments on worker threads, a little ahead of the one thread that takes the results.
 * What is decoded ahead is bounded in bytes, but the segment being waited for is always admitted.
 */
#pragma once

#include "decoders/walker.h"
#include "flow/plan.h"

/* One worker's own memory, which lasts from pass to pass so that its graph stays warm. */
struct hwt_decoder {
	struct hwt_walker walker;
	struct hwt_window window;
};

struct hwt_job {
	struct hwt_cut *cut;
	struct hwt_segment_result *result; /* owned by the pool; set once decoded */
};

/* The jobs of one stream, in order. */
struct hwt_lane {
	struct hwt_job *jobs;
	size_t count;
	size_t taken, started; /* the pool's own */
};

struct hwt_pool_setup {
	const struct hwt_file *file;
	const struct hwt_protocol_ops *protocol;
	enum hwt_engine engine;
	struct hwt_decoder *decoders; /* already aimed at a sink */
	unsigned decoder_count;	      /* with one, no thread is started */
	struct hwt_lane *lanes;
	size_t lane_count;
};

struct hwt_pool;

enum hwt_status hwt_pool_create(const struct hwt_pool_setup *setup, struct hwt_pool **pool,
				struct hwt_error *err);

/* After the last job: has each worker give its sink the counts that it still holds. */
enum hwt_status hwt_pool_finish(struct hwt_pool *pool, struct hwt_error *err);

/* Takes the address of the pointer, which may be NULL, so as to serve as a cleanup function. */
void hwt_pool_destroy(struct hwt_pool **handle);

/* Releases the lane's previous job and waits for its next; NULL after the last. */
enum hwt_status hwt_pool_take(struct hwt_pool *pool, struct hwt_lane *lane, struct hwt_job **job,
			      struct hwt_error *err);
