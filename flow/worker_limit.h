/*
 * Decides how many workers may decode at once. Each builds its own block graph, and how large that
 * gets depends on the traced program. So decoding starts with few workers, adds more while their
 * caches stay small, and retires some when the caches would outgrow the memory budget.
 */
#pragma once

#include "decoders/walker.h"

struct hwt_worker_limit {
	unsigned active;     /* the workers with lower numbers may start a segment */
	unsigned affordable; /* those from this number on should free their caches */
};

struct hwt_worker_limit hwt_worker_limit_initial(void);

/* Takes account of a worker that has just finished a segment. */
void hwt_worker_limit_update(struct hwt_worker_limit *limit, const struct hwt_walker *walker);
