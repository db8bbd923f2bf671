/* Dominators, against their definition: a node dominates those that its removal cuts off. */
#include "base/dominators.h"

#include "tests/support/unit.h"

#define NODES 24

/* The nodes that node 0 leads to without passing `removed`, as a bit set. */
static uint32_t reachable(const struct hwt_digraph_edges *edges, uint32_t removed)
{
	uint32_t set = removed != 0;

	for (unsigned round = 0; round < NODES; round++) {
		hwt_vec_each(edge, edges) {
			if (set >> edge->from & 1 && edge->to != removed)
				set |= 1u << edge->to;
		}
	}
	return set;
}

/* Of a node's dominators, the immediate one cuts off the fewest. */
static uint32_t immediate_dominator(const uint32_t *without, uint32_t all, uint32_t node)
{
	uint32_t best = 0;

	for (uint32_t other = 0; other < NODES && all >> node & 1; other++) {
		if (other != node && !(without[other] >> node & 1) &&
		    __builtin_popcount(without[other]) > __builtin_popcount(without[best]))
			best = other;
	}
	return best;
}

TEST(random_graphs_have_the_dominators_of_the_definition)
{
	uint64_t seed = 1;

	for (unsigned round = 0; round < 500; round++) {
		struct hwt_digraph_edges edges HWT_CLEANUP(hwt_digraph_edges_fini) = { 0 };
		uint32_t without[NODES];

		for (uint32_t i = 0; i < NODES + round % 16; i++) {
			uint32_t to = i < NODES ? i : (uint32_t)random_below(&seed, NODES);
			uint32_t from = (to + NODES - 1 -
					 (uint32_t)random_below(&seed, i < NODES ? 2 : NODES)) %
					NODES;

			assert_true(hwt_vec_push(&edges, (struct hwt_digraph_edge){ from, to }));
		}
		for (uint32_t node = 0; node < NODES; node++)
			without[node] = reachable(&edges, node);

		uint32_t all = reachable(&edges, NODES),
			 *found = hwt_find_dominators(&edges, NODES);
		for (uint32_t node = 0; node < NODES; node++)
			assert_int_equal(found[node], immediate_dominator(without, all, node));
		free(found);
	}
}
