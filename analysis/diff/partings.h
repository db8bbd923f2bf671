/*
 * Finds where two calls went different ways, and what that cost.
 *
 * The first such branch is often a trifle, such as the length of a string. So the two paths are
 * read side by side, and each time they part, each is followed to where they meet again. The work
 * in between is charged to that branch. Apart from interrupts, this accounts for all of the
 * difference in instructions.
 */
#pragma once

#include "analysis/diff/detour.h"
#include "analysis/diff/sides.h"
#include "analysis/latency.h"

struct hwt_parting {
	struct hwt_location branch; /* the last instruction that both ran */
	enum hwt_path_break cause;  /* HWT_PATH_UNBROKEN if the branch is known to be it */
	uint64_t times;
	struct hwt_detour detours[HWT_SIDES]; /* their costs are sums; the rest is of the largest */

	size_t number;	     /* in the order in which they first parted there */
	uint64_t difference; /* between the detours, in the unit of the sort, without its sign */
	uint64_t largest;    /* of any one time */
};

/* A zeroed one is empty. */
struct hwt_partings {
	bool start_apart;		    /* so there is nothing to compare */
	HWT_VEC(struct hwt_parting *) list; /* the largest difference first */
	const struct hwt_parting *first;    /* that a branch caused; may be NULL */

	struct hwt_map by_branch;
	struct hwt_arena arena;
};

/* No pass may be running. It reads each call twice, and keeps none of its flow. */
enum hwt_status hwt_find_partings(struct hwt_partings *partings,
				  const struct hwt_selected_call calls[HWT_SIDES],
				  enum hwt_sort sort, struct hwt_error *err);
void hwt_partings_fini(struct hwt_partings *partings);
