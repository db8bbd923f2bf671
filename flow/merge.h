/* Merges the streams' output by time. Ties go by stream, and then by position in the stream. */
#pragma once

#include "flow/pool.h"

/* A stream, and how much of its current output has been taken. */
struct hwt_merge_head {
	struct hwt_lane *lane;
	const struct hwt_job *job; /* NULL once the stream is finished */
	size_t piece;
};

/* Set the first three members, and zero the rest. */
struct hwt_merge {
	struct hwt_pool *pool;
	/* Called for each job, in its stream's order, before any of its output. May be NULL. */
	enum hwt_status (*accept)(void *context, struct hwt_job *job, struct hwt_error *err);
	void *context;

	HWT_VEC(struct hwt_merge_head) heap; /* earliest first */
	bool has_taken;			     /* so the heap's first entry is out of date */
};

enum hwt_status hwt_merge_start(struct hwt_merge *merge, struct hwt_lane *lanes, size_t lane_count,
				struct hwt_error *err);
void hwt_merge_fini(struct hwt_merge *merge);

/* Finds the earliest output that has not been taken. `*piece` is NULL at the end. */
enum hwt_status hwt_merge_peek(struct hwt_merge *merge, const struct hwt_piece **piece,
			       struct hwt_error *err);

/*
 * Takes that output, and what follows it while no other stream is earlier and the stamps do not
 * exceed `last_stamp`. It stays valid until the next peek.
 */
struct hwt_cursor hwt_merge_take(struct hwt_merge *merge, uint64_t last_stamp,
				 const struct hwt_cut **cut);
