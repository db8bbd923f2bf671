/* The dominators of a directed graph: the nodes that every path from node 0 to a node must pass. */
#pragma once

#include "base/vec.h"

struct hwt_digraph_edge {
	uint32_t from, to;
};

/* A zeroed one is empty. It may have repeats. */
struct hwt_digraph_edges {
	struct hwt_digraph_edge *items;
	size_t count, capacity;
};

static inline void hwt_digraph_edges_fini(struct hwt_digraph_edges *edges)
{
	hwt_vec_fini(edges);
}

/*
 * Each node's immediate dominator, in an array to free, or NULL if memory ran out. That of node 0
 * is 0, as is that of a node which it does not lead to. This sorts the edges.
 */
uint32_t *hwt_find_dominators(struct hwt_digraph_edges *edges, size_t node_count);
