/* This is the iterative algorithm of Cooper, Harvey and Kennedy. */
#include "base/dominators.h"

#define NONE UINT32_MAX

struct node {
	size_t first_edge, next_edge, end_of_edges;
	uint32_t dominator; /* NONE until the search reaches it */
	uint32_t number;    /* in postorder, so a dominator's is higher */
};

static int by_source(const void *a, const void *b)
{
	return hwt_compare(((const struct hwt_digraph_edge *)a)->from,
			   ((const struct hwt_digraph_edge *)b)->from);
}

static void link_edges(struct node *nodes, size_t node_count, struct hwt_digraph_edges *edges)
{
	hwt_vec_sort(edges, by_source);
	for (size_t i = 0, edge = 0; i < node_count; i++) {
		nodes[i] = (struct node){ edge, edge, .dominator = i ? NONE : 0 };
		while (edge < edges->count && edges->items[edge].from == i)
			edge++;
		nodes[i].end_of_edges = edge;
	}
}

/*
 * Searches depth first, lists the nodes in postorder, and returns their count. Each node's parent
 * in the search is the first guess at its dominator, and also the way back.
 */
static size_t search(struct node *nodes, const struct hwt_digraph_edges *edges, uint32_t *postorder)
{
	uint32_t count = 0;

	for (uint32_t at = 0;;) {
		struct node *node = &nodes[at];

		if (node->next_edge < node->end_of_edges) {
			uint32_t to = edges->items[node->next_edge++].to;

			if (nodes[to].dominator == NONE) {
				nodes[to].dominator = at;
				at = to;
			}
			continue;
		}
		node->number = count;
		postorder[count++] = at;
		if (!at)
			return count;
		at = node->dominator;
	}
}

static uint32_t common_dominator(const struct node *nodes, uint32_t a, uint32_t b)
{
	while (a != b) {
		if (nodes[a].number < nodes[b].number)
			a = nodes[a].dominator;
		else
			b = nodes[b].dominator;
	}
	return a;
}

/* A node's dominator must dominate all that lead to it. Returns whether any guess changed. */
static bool improve(struct node *nodes, const struct hwt_digraph_edges *edges,
		    const uint32_t *postorder, size_t count)
{
	bool has_changed = false;

	while (count--) {
		uint32_t from = postorder[count];

		for (size_t i = nodes[from].first_edge; i < nodes[from].end_of_edges; i++) {
			struct node *to = &nodes[edges->items[i].to];
			uint32_t common = common_dominator(nodes, from, to->dominator);

			has_changed |= common != to->dominator;
			to->dominator = common;
		}
	}
	return has_changed;
}

uint32_t *hwt_find_dominators(struct hwt_digraph_edges *edges, size_t node_count)
{
	struct node *nodes = calloc(node_count, sizeof(*nodes));
	uint32_t *list = nodes ? calloc(node_count, sizeof(*list)) : NULL;

	if (list) {
		link_edges(nodes, node_count, edges);

		size_t reached = search(nodes, edges, list);
		while (improve(nodes, edges, list, reached))
			continue;
		for (size_t i = 0; i < node_count; i++)
			list[i] = nodes[i].dominator == NONE ? 0 : nodes[i].dominator;
	}
	free(nodes);
	return list;
}
