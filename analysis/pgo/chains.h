/*
 * Orders the nodes of a graph so that those joined by heavy edges are neighbours, in the manner of
 * Pettis and Hansen: each node starts as a chain of its own, and edges join them, heaviest first.
 */
#pragma once

#include "base/vec.h"

struct hwt_chain_edge {
	size_t from, to;
	uint64_t weight;
	bool can_fall_through; /* it costs nothing if `to` comes straight after `from` */
};

struct hwt_chain_node {
	size_t next;   /* in the order */
	size_t parent; /* leads to the first node of its chain */
	size_t last;   /* of the chain, if this is its first */
};

/* A zeroed one is empty. */
struct hwt_chains {
	HWT_VEC(struct hwt_chain_edge) edges;
	HWT_VEC(struct hwt_chain_node) nodes;
};

/*
 * Orders so many nodes, and uses up the edges. Node 0 comes first, and `next` leads on from it.
 * They stay in the order of their numbers if more weight falls through that way.
 */
enum hwt_status hwt_chains_order(struct hwt_chains *chains, size_t count, struct hwt_error *err);

void hwt_chains_fini(struct hwt_chains *chains);
