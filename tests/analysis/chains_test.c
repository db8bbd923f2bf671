/* The order of blocks, on graphs whose best order can be seen at a glance. */
#include "analysis/pgo/chains.h"
#include "tests/support/unit.h"

/* `expected` has a digit for each node. The edges end with one of no weight. */
static void expect_order(const char *expected, const struct hwt_chain_edge *edges)
{
	struct hwt_chains chains HWT_CLEANUP(hwt_chains_fini) = { 0 };
	struct hwt_error err;
	char order[10] = "";

	for (; edges->weight; edges++)
		assert_true(hwt_vec_push(&chains.edges, *edges));
	assert_int_equal(hwt_chains_order(&chains, strlen(expected), &err), HWT_OK);
	for (size_t i = 0, node = 0; expected[i]; i++, node = chains.nodes.items[node].next)
		order[i] = (char)('0' + node);
	assert_string_equal(order, expected);
}

#define EDGES(...) ((const struct hwt_chain_edge[]){ __VA_ARGS__, { 0 } })

TEST(the_likely_side_of_a_diamond_falls_through)
{
	expect_order("0231", EDGES({ 0, 1, 1, true }, { 0, 2, 9, true }, { 1, 3, 1, true },
				   { 2, 3, 9, true }));
}

TEST(the_entry_stays_first_though_a_loop_leads_back_to_it)
{
	expect_order("012", EDGES({ 1, 0, 9, true }, { 0, 1, 8, true }, { 1, 2, 1, true }));
}

TEST(an_indirect_branch_takes_no_place_from_an_edge_that_can_fall_through)
{
	expect_order("021", EDGES({ 0, 1, 9, false }, { 2, 1, 2, true }, { 0, 2, 1, false }));
}

TEST(an_order_that_was_better_is_kept)
{
	expect_order("012", EDGES({ 0, 2, 5, true }, { 0, 1, 4, true }, { 1, 2, 4, true }));
}

TEST(nodes_without_edges_come_last)
{
	expect_order("0312", EDGES({ 0, 3, 1, false }));
}
