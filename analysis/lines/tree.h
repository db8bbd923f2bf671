/*
 * The call tree by lines: a node for each distinct stack of sites. Inlined calls have no nodes of
 * their own, since a site knows where it is inlined.
 *
 * A large program has more such stacks than fit in memory, or in a viewer. A sample of the lightest
 * then stands for them all. Cost moves only between stacks that end in the same site, so a site's
 * own stays exact, which it would not if they were counted in their callers as in a flame graph.
 */
#pragma once

#include "analysis/lines/follow.h"

/* That of the root, and of a thread's base as in analysis/call_tree.h. */
#define HWT_NO_SITE UINT32_MAX

/* Node 0 is the root. Once the tree is complete, no other lacks a site. */
struct hwt_line_node {
	uint32_t parent, site, depth;
	uint32_t successor; /* the node that was last asked for after this one */
	struct hwt_line_cost self;
};

struct hwt_line_nodes {
	HWT_VEC(struct hwt_line_node) list;
	uint32_t *slots; /* the nodes by parent and site; open addressing */
	size_t slot_count;
	uint32_t latest; /* that was asked for */
	bool was_too_deep;
};

/* A zeroed one is ready. */
struct hwt_line_tree {
	struct hwt_sites sites;
	struct hwt_line_nodes nodes;

	size_t compact_at;  /* a number of nodes */
	double least_share; /* of all instructions plus of all time, below which a stack is light */
	uint64_t draws;
	bool was_thinned;
	HWT_VEC(struct hwt_tree_path *) paths; /* the threads' */
};

/* It adds a note if the tree is not exact. */
enum hwt_status hwt_line_tree_collect(struct hwt_line_tree *tree, struct hwt_flow *flow,
				      struct hwt_error *err);
void hwt_line_tree_fini(struct hwt_line_tree *tree);
