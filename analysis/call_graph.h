/*
 * The call graph: each function's inclusive cost, its callers and its callees. Work inside a
 * recursion counts once. Memory grows with the functions and edges, and not with the stacks.
 */
#pragma once

#include "flow/aggregator.h"

struct hwt_call_edge {
	const struct hwt_call_graph_node *caller, *callee;
	uint64_t calls;
	struct hwt_cost inclusive;
};

/* The most instructions first. */
struct hwt_call_edges {
	struct hwt_call_edge **items;
	size_t count, capacity;
};

struct hwt_call_graph_node {
	const struct hwt_function *function;
	size_t number; /* in the order in which the functions first ran */
	struct hwt_cost self, inclusive;
	struct hwt_call_edges callers, callees;
};

/* A zeroed one is ready. */
struct hwt_call_graph {
	HWT_VEC(struct hwt_call_graph_node *) nodes; /* by number */
	struct hwt_map by_function, edges;
	struct hwt_arena arena;
	HWT_VEC(struct hwt_call_graph_visit) visits; /* scratch: one for each node of a summary */
};

struct hwt_aggregator hwt_call_graph_aggregator(struct hwt_call_graph *graph);
void hwt_call_graph_fini(struct hwt_call_graph *graph);

/* NULL if the function was on no stack. A cold part never is: stacks show its parent. */
static inline const struct hwt_call_graph_node *
hwt_call_graph_node_of(const struct hwt_call_graph *graph, const struct hwt_function *function)
{
	return hwt_map_get(&graph->by_function, function->id, 0);
}
