/* The ordered stage: merges the streams' output by time. Ties go by stream, then by position. */
#pragma once

#include "flow/pool.h"

struct hwt_merge_hooks {
	/* Once for each job, in its stream's order, before any of its output. May be NULL. */
	enum hwt_status (*accept)(void *context, struct hwt_job *job, struct hwt_error *err);

	/* `stamp` is that of the first of the bytes. */
	enum hwt_status (*write)(void *context, uint64_t stamp, const uint8_t *bytes, size_t size,
				 struct hwt_error *err);
	bool write_each_piece; /* rather than as many together as possible */
	void *context;
};

enum hwt_status hwt_merge(struct hwt_pool *pool, struct hwt_lane *lanes, size_t lane_count,
			  const struct hwt_merge_hooks *hooks, struct hwt_error *err);
