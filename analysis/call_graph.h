/* What a call tree says of each function: its inclusive cost, its callers and its callees. */
#pragma once

#include "analysis/call_tree.h"

/* In both structures, recursion counts once. */
struct hwt_link {
	const struct hwt_function *caller, *callee;
	size_t caller_number, callee_number; /* in the order met, which settles ties */
	uint64_t calls;
	struct hwt_cost inclusive;
	unsigned open;
};

struct hwt_links {
	struct hwt_link **items; /* the most instructions first */
	size_t count, capacity;
};

struct hwt_call_graph_node {
	struct hwt_cost self, inclusive;
	struct hwt_links callers, callees;
	unsigned open;
};

/* A zeroed one is ready. */
struct hwt_call_graph {
	struct hwt_call_tree tree;
	struct hwt_map by_function, links;
	struct hwt_arena arena;
};

enum hwt_status hwt_call_graph_find(struct hwt_call_graph *call_graph, struct hwt_flow *flow,
				    struct hwt_error *err);
void hwt_call_graph_fini(struct hwt_call_graph *call_graph);

/* NULL if it was never on a stack. */
static inline const struct hwt_call_graph_node *
hwt_call_graph_node_of(const struct hwt_call_graph *call_graph, const struct hwt_function *function)
{
	return hwt_map_get(&call_graph->by_function, function->id, 0);
}
