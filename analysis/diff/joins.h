/*
 * Says where two paths that part at a branch must meet again: at the branch's immediate
 * post-dominator. The control flow graph has only the edges that the paths took, so it needs no
 * disassembly, and code that neither path ran does not put a join off. A call is one edge to the
 * instruction after it. The graph's size depends on the code that ran, not on how long it ran.
 */
#pragma once

#include "analysis/diff/call_path.h"

/* In place of a code address: the paths meet only once they have left the function. */
#define HWT_FUNCTION_EXIT 0

/* A zeroed one is empty. */
struct hwt_joins {
	/*
	 * As sets: the start and end of each run, and the end of each with where its frame went on.
	 */
	struct hwt_map runs, transfers;

	/* Each of these addresses starts a basic block, and ends the one before. */
	HWT_VEC(struct hwt_join_block {
		uint64_t start;
		uint32_t join; /* a block's index. That of the first, at address 0, is the exit */
	}) blocks;
};

/* Reads the path to its end. */
enum hwt_status hwt_joins_add_path(struct hwt_joins *joins, struct hwt_call_path *path,
				   struct hwt_error *err);
enum hwt_status hwt_joins_finish(struct hwt_joins *joins, struct hwt_error *err);

/* The code address of the join of the branch that ends at `end`, or HWT_FUNCTION_EXIT. */
uint64_t hwt_join_after(const struct hwt_joins *joins, uint64_t end);

void hwt_joins_fini(struct hwt_joins *joins);
