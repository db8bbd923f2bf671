/*
 * The call graph by lines: the work of each site, and the calls that it made of each function.
 * Memory grows with the code that ran, and not with the stacks.
 */
#pragma once

#include "analysis/lines/follow.h"

/*
 * A call has a cost only if no outer call on its stack is of the same function. So recursion counts
 * once, and the edges into a function add up to its inclusive cost.
 */
struct hwt_line_edge {
	const struct hwt_site *from; /* NULL for the calls that were outermost */
	const struct hwt_site_function *callee;
	uint64_t calls; /* whose entry the trace shows */
	struct hwt_line_cost inclusive;
};

/* A zeroed one is ready. */
struct hwt_line_graph {
	struct hwt_sites sites;
	HWT_VEC(struct hwt_line_cost) self; /* by site; the last ones may be missing */
	HWT_VEC(struct hwt_line_edge *) edges;

	struct hwt_map by_ends;
	struct hwt_arena arena;
};

enum hwt_status hwt_line_graph_collect(struct hwt_line_graph *graph, struct hwt_flow *flow,
				       struct hwt_error *err);
void hwt_line_graph_fini(struct hwt_line_graph *graph);
