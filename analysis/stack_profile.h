/* Instructions or running time by call stack, over all threads: the data of a flame graph. */
#pragma once

#include "analysis/call_tree.h"
#include "flow/aggregator.h"

/* A tree of this size, with its index, takes about 130 MiB. */
#define HWT_MOST_STACKS 2200000

/* Set `by_time`, and zero the rest. */
struct hwt_stack_profile {
	bool by_time;
	struct hwt_call_tree tree;
	HWT_VEC(uint32_t) summary_nodes; /* scratch: the tree's node for each of a summary's */
};

enum hwt_status hwt_stack_profile_collect(struct hwt_stack_profile *profile, struct hwt_flow *flow,
					  struct hwt_error *err);
void hwt_stack_profile_fini(struct hwt_stack_profile *profile);
