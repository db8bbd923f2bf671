/* The flame graph's tree, against sums that are kept for each stack in a plain array. */
#include "analysis/call_tree.h"
#include "tests/support/unit.h"

#define DEPTH 12

static const struct hwt_function functions[] = { { .id = 1, .label = "a" },
						 { .id = 2, .label = "b" } };

/* Stacks of those two functions are numbered as in a heap: the callees of n are 2n and 2n + 1. */
struct model {
	uint64_t inclusive[2 << DEPTH];
	struct hwt_call_tree tree;
};

/* Some stacks come far more often than others, as in a real program. */
static void add_random_stack(struct model *m, unsigned *seed)
{
	uint64_t weight = 1 + (unsigned)rand_r(seed) % 100;
	size_t number = 1;

	assert_ok(hwt_call_tree_reserve(&m->tree, DEPTH + 1, err));

	uint32_t node = hwt_call_tree_add_base(&m->tree);
	m->inclusive[number] += weight;
	for (int depth = 1 + rand_r(seed) % DEPTH; depth--;) {
		bool is_rare = rand_r(seed) % 4 == 0;

		node = hwt_call_tree_child(&m->tree, node, &functions[is_rare]);
		number = 2 * number + is_rare;
		m->inclusive[number] += weight;
	}
	m->tree.nodes.items[node].weight += weight;
}

/* Returns the number of stacks. One that was removed and came back may have lost weight. */
static size_t compare(const struct model *m, const struct hwt_node *node, size_t number)
{
	size_t count = 1;

	if (m->tree.was_too_large && number > 15)
		assert_true(node->weight <= m->inclusive[number]);
	else
		assert_int_equal(node->weight, m->inclusive[number]);
	assert_true(hwt_node_self_weight(&m->tree, node) <= node->weight);
	hwt_tree_each_child(child, &m->tree, node)
		count += compare(m, child, 2 * number + (child->function == &functions[1]));
	return count;
}

static size_t count_stacks_kept(size_t most_stacks, bool is_too_large)
{
	static struct model m;
	unsigned seed = 12;

	m = (struct model){ 0 };
	assert_ok(hwt_call_tree_init(&m.tree, most_stacks, err));
	for (int i = 0; i < 20000; i++)
		add_random_stack(&m, &seed);
	assert_ok(hwt_call_tree_complete(&m.tree, err));
	assert_int_equal(m.tree.was_too_large, is_too_large);

	size_t count = compare(&m, m.tree.nodes.items, 1), expected = 0;
	for (size_t i = 0; i < HWT_COUNT(m.inclusive); i++)
		expected += m.inclusive[i] > 0;
	assert_true(is_too_large ? count < expected : count == expected);
	hwt_call_tree_fini(&m.tree);
	return count;
}

TEST(a_tree_within_its_limit_is_exact)
{
	assert_true(count_stacks_kept(9000, false) > 1000);
}

TEST(past_its_limit_the_lightest_stacks_are_counted_in_their_callers)
{
	assert_in_range(count_stacks_kept(600, true), 100, 601);
}

TEST(a_revealed_caller_takes_in_all_that_its_thread_did)
{
	struct hwt_call_tree tree HWT_CLEANUP(hwt_call_tree_fini) = { 0 };

	assert_ok(hwt_call_tree_init(&tree, 100, err));
	assert_ok(hwt_call_tree_reserve(&tree, 3, err));

	uint32_t base = hwt_call_tree_add_base(&tree);
	tree.nodes.items[hwt_call_tree_child(&tree, base, &functions[1])].weight = 5;
	hwt_call_tree_reveal(&tree, base, &functions[0]);
	tree.nodes.items[base].weight = 2;
	assert_ok(hwt_call_tree_complete(&tree, err));

	const struct hwt_node *caller = &tree.nodes.items[tree.nodes.items->first_child];
	assert_ptr_equal(caller->function, &functions[0]);
	assert_int_equal(caller->weight, 7);
	assert_int_equal(caller->next_sibling, 0);
	assert_ptr_equal(tree.nodes.items[caller->first_child].function, &functions[1]);
}
