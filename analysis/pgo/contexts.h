/*
 * Counts a binary's ranges and branches apart for each calling context, in one pass over the flow.
 * A context is a list of call sites in that binary. It starts anew wherever other code calls in,
 * since no compiler can inline across that.
 */
#pragma once

#include "analysis/counts.h"

#define HWT_DEEPEST_CONTEXT 64

/* In place of a branch's target: the range ended without one, as at an interrupt. */
#define HWT_NO_BRANCH (HWT_OUTSIDE - 1)

/* Equal contexts are one object. */
struct hwt_calling_context {
	size_t depth;
	uint64_t sites[]; /* the file offsets of calls and tail calls, outermost first */
};

/* A range and the branch that ends it. One that comes from other code has only a target. */
struct hwt_context_count {
	const struct hwt_calling_context *context;
	uint64_t first, last, target; /* file offsets, or HWT_OUTSIDE */
	uint64_t times;
	enum hwt_mode mode;
};

/* A zeroed one is empty. */
struct hwt_contexts {
	HWT_VEC(struct hwt_context_count *) counts; /* sorted by context, and then by offset */
	struct hwt_arena arena;
	size_t depth_limit; /* the innermost so many sites are kept; fewer if memory ran short */
	bool is_cut;	    /* some context had more */
};

/* The binary must be one of the flow's recording, and have been opened. */
enum hwt_status hwt_contexts_collect(struct hwt_contexts *contexts, struct hwt_flow *flow,
				     const struct hwt_binary *binary, struct hwt_error *err);

void hwt_contexts_fini(struct hwt_contexts *contexts);

/*
 * The depth of a list of frames once its last has been added. If that completes a second round of
 * a recursion, the round is dropped, as llvm-profgen does: "a b c b c" becomes "a b c".
 */
size_t hwt_fold_recursion(const uint64_t *frames, size_t depth);
