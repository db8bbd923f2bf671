/*
 * The call tree by lines: a node for each distinct stack of sites. Inlined calls have no nodes of
 * their own, since a site knows where it is inlined.
 *
 * A large program has more such stacks than fit in memory, or in a viewer. The lightest then lose
 * the frames between their last heavy caller and their innermost. So each site's own cost stays
 * exact, which it would not if they were counted in their callers, as a flame graph's are.
 */
#pragma once

#include "analysis/lines/follow.h"

#define HWT_MOST_LINE_STACKS 1000000

/* In place of the number of a site. */
#define HWT_NO_SITE UINT32_MAX	    /* the root; see also the bases in analysis/call_tree.h */
#define HWT_ELIDED (UINT32_MAX - 1) /* some frames that are left out */

/* Node 0 is the root. Once the tree is complete, no other lacks a site. */
struct hwt_line_node {
	uint32_t parent, site, depth;
	struct hwt_line_cost self;
};

struct hwt_line_nodes {
	HWT_VEC(struct hwt_line_node) list;
	uint32_t *slots; /* the nodes by parent and site; open addressing */
	size_t slot_count;
	bool was_too_deep, was_too_large;
};

/* Set `most_stacks`, and zero the rest. */
struct hwt_line_tree {
	size_t most_stacks;
	struct hwt_sites sites;
	struct hwt_line_nodes nodes;

	size_t compact_at; /* a number of nodes */
	float least_share; /* of the cost, that a stack must have to keep all its frames */
	HWT_VEC(struct hwt_tree_path *) paths; /* the threads' */
};

/* It adds a note if it had to leave frames out. */
enum hwt_status hwt_line_tree_collect(struct hwt_line_tree *tree, struct hwt_flow *flow,
				      struct hwt_error *err);
void hwt_line_tree_fini(struct hwt_line_tree *tree);
