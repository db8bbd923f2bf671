#include "analysis/pgo/chains.h"

static int by_weight(const void *a, const void *b)
{
	const struct hwt_chain_edge *x = a, *y = b;

	if (x->weight != y->weight)
		return hwt_compare(y->weight, x->weight);
	return x->from != y->from ? hwt_compare(x->from, y->from) : hwt_compare(x->to, y->to);
}

static size_t first_of(struct hwt_chain_node *nodes, size_t node)
{
	while (nodes[node].parent != node)
		node = nodes[node].parent = nodes[nodes[node].parent].parent;
	return node;
}

/* Puts the chain that holds `b` after the one that holds `a`, unless it is that of node 0. */
static void join(struct hwt_chain_node *nodes, size_t a, size_t b)
{
	size_t front = first_of(nodes, a), back = first_of(nodes, b);

	if (front == back)
		return;
	if (!back) {
		back = front;
		front = 0;
	}
	nodes[nodes[front].last].next = back;
	nodes[front].last = nodes[back].last;
	nodes[back].parent = front;
}

static bool links_ends(struct hwt_chain_node *nodes, const struct hwt_chain_edge *edge)
{
	return edge->to && nodes[edge->to].parent == edge->to &&
	       nodes[first_of(nodes, edge->from)].last == edge->from;
}

/* To take the heaviest edge first may rule out two that are heavier together. */
static bool was_better_before(const struct hwt_chains *chains)
{
	uint64_t before = 0, now = 0;

	hwt_vec_each(edge, &chains->edges) {
		if (!edge->can_fall_through || !edge->to)
			continue;
		before += edge->to == edge->from + 1 ? edge->weight : 0;
		now += edge->to == chains->nodes.items[edge->from].next ? edge->weight : 0;
	}
	return before > now;
}

enum hwt_status hwt_chains_order(struct hwt_chains *chains, size_t count, struct hwt_error *err)
{
	chains->nodes.count = 0;
	for (size_t i = 0; i < count; i++)
		HWT_TRY(hwt_vec_add(&chains->nodes, ((struct hwt_chain_node){ 0, i, i }), err));

	struct hwt_chain_node *nodes = chains->nodes.items;
	hwt_vec_sort(&chains->edges, by_weight);
	hwt_vec_each(edge, &chains->edges) {
		if (edge->can_fall_through && links_ends(nodes, edge))
			join(nodes, edge->from, edge->to);
	}

	/* The edges that are left will be taken in any order, but they can be short. */
	hwt_vec_each(edge, &chains->edges)
		join(nodes, edge->from, edge->to);
	for (size_t i = 1; i < count; i++)
		join(nodes, 0, i);
	if (was_better_before(chains)) {
		for (size_t i = 0; i < count; i++)
			nodes[i].next = i + 1;
	}
	chains->edges.count = 0;
	return HWT_OK;
}

void hwt_chains_fini(struct hwt_chains *chains)
{
	hwt_vec_fini(&chains->edges);
	hwt_vec_fini(&chains->nodes);
}
