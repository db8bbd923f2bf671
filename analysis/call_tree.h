/* The call tree: one node for each distinct stack, over all threads. */
#pragma once

#include "flow/stacks/calls.h"

/* A deeper stack keeps this many of its outermost frames, and its innermost. */
#define HWT_TREE_DEEPEST 4096

/* Node 0 is the root, which has no function and is no one's child or sibling. */
struct hwt_node {
	const struct hwt_function *function;
	uint32_t parent, depth, first_child, next_sibling; /* children are in order of name */
	uint64_t calls;
	struct hwt_cost self, inclusive;
};

struct hwt_nodes {
	HWT_VEC(struct hwt_node) list;
	struct hwt_map children; /* by parent and function: the index, plus one */
};

/* A zeroed one is ready. */
struct hwt_call_tree {
	struct hwt_calls calls;
	struct hwt_nodes nodes;
	bool is_cut; /* some stack was too deep */
};

enum hwt_status hwt_call_tree_grow(struct hwt_call_tree *tree, struct hwt_flow *flow,
				   struct hwt_error *err);
void hwt_call_tree_fini(struct hwt_call_tree *tree);

/* Declares `child`, and runs it through the children of a node. */
#define hwt_tree_each_child(child, tree, node)                                                \
	for (const struct hwt_node *(child) = &(tree)->nodes.list.items[(node)->first_child]; \
	     (child) != (tree)->nodes.list.items;                                             \
	     (child) = &(tree)->nodes.list.items[(child)->next_sibling])

static inline uint64_t hwt_cost_weight(const struct hwt_cost *cost, bool by_time)
{
	return by_time ? cost->running : cost->instructions;
}
