/*
 * The call tree behind a flame graph: one node for each distinct stack, with a weight.
 *
 * A return may reveal a caller of all that a thread has done so far. So while the tree grows, each
 * thread's calls hang from a base node that has no function, and can still be given one. Compacting
 * merges the bases that no thread uses any more into the root.
 */
#pragma once

#include "base/vec.h"
#include "symbols/symbolizer.h"

/* A deeper stack keeps this many of its outermost frames, and its innermost. */
#define HWT_TREE_DEEPEST 4096
#define HWT_TOO_DEEP "stacks of more than %d frames show only so many, and their innermost"

/* Node 0 is the root, which has no function. As a child or a sibling, 0 means none. */
struct hwt_node {
	const struct hwt_function *function;
	uint64_t weight; /* its own while the tree grows; inclusive once the tree is complete */
	uint32_t parent, depth;
	uint32_t first_child, next_sibling; /* in order of name, once the tree is complete */
};

/* The nodes of one thread's base and open calls. Compacting keeps them, and updates the numbers. */
struct hwt_tree_path {
	HWT_VEC(uint32_t) nodes; /* empty after a drop */
	bool is_in_tree;
};

static inline uint32_t hwt_tree_path_innermost(const struct hwt_tree_path *path)
{
	return path->nodes.items[path->nodes.count - 1];
}

/* Two callbacks for an analysis whose state for each thread is a path. */
void hwt_tree_path_fini(void *path);
enum hwt_status hwt_tree_path_drop(void *context, void *path, struct hwt_error *err);

struct hwt_call_tree {
	HWT_VEC(struct hwt_node) nodes;
	HWT_VEC(struct hwt_tree_path *) paths; /* borrowed; the threads add their own */

	uint32_t *slots; /* the nodes by parent and function; open addressing */
	size_t slot_count;

	size_t most_stacks; /* past so many, the lightest are counted in their callers */
	size_t compact_at;  /* a number of nodes */
	bool was_too_deep, was_too_large;
};

/* `tree` must be zeroed, and needs hwt_call_tree_fini() even if this fails. */
enum hwt_status hwt_call_tree_init(struct hwt_call_tree *tree, size_t most_stacks,
				   struct hwt_error *err);
void hwt_call_tree_fini(struct hwt_call_tree *tree);

/* Call it before adding up to `count` nodes. It may compact the tree, which renumbers them. */
enum hwt_status hwt_call_tree_reserve(struct hwt_call_tree *tree, size_t count,
				      struct hwt_error *err);

/* Each of these adds a node at most, and returns the number of the one asked for. */
uint32_t hwt_call_tree_add_base(struct hwt_call_tree *tree);
uint32_t hwt_call_tree_child(struct hwt_call_tree *tree, uint32_t parent,
			     const struct hwt_function *function);

/* Makes a base the node of `function`, and returns the new base that is its parent. */
uint32_t hwt_call_tree_reveal(struct hwt_call_tree *tree, uint32_t base,
			      const struct hwt_function *function);

/* Ends the growth. The paths are not used again. */
enum hwt_status hwt_call_tree_complete(struct hwt_call_tree *tree, struct hwt_error *err);

/* Declares `child`, and runs it through the children of a node. */
#define hwt_tree_each_child(child, tree, node)                                           \
	for (const struct hwt_node *(child) = &(tree)->nodes.items[(node)->first_child]; \
	     (child) != (tree)->nodes.items;                                             \
	     (child) = &(tree)->nodes.items[(child)->next_sibling])

/* In a complete tree: the part of a node's weight that is in none of its children. */
uint64_t hwt_node_self_weight(const struct hwt_call_tree *tree, const struct hwt_node *node);
