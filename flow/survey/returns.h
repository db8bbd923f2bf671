/*
 * A call stack as a debugger needs it: a list of return addresses, innermost first. Stacks share
 * their outer parts, so one pointer stands for a whole stack.
 */
#pragma once

#include "decoders/events.h"
#include "flow/stacks/function_cache.h"

enum hwt_return_kind {
	HWT_RETURN_UNKNOWN, /* the trace does not show the caller, so the list ends here */
	HWT_RETURN_TO_CALLER,
	HWT_RETURN_TO_INTERRUPTED, /* `address` had yet to run */

	/* These have no address, and their outer return is to the interrupted code. */
	HWT_RETURN_FROM_SIGNAL,
	HWT_RETURN_FROM_EXCEPTION,
};

struct hwt_return {
	const struct hwt_return *outer; /* NULL only if the kind is unknown */
	uint64_t address;
	enum hwt_return_kind kind;
	bool is_temporary; /* it belongs to an excerpt, and not to the survey */
};

/*
 * Most branches do the same to any stack, by the two rules below. The survey keeps a checkpoint
 * wherever flow/stacks/tracker.h decides otherwise.
 */

static inline unsigned hwt_branch_kind(const struct hwt_branch *branch)
{
	return branch->flags & ~(unsigned)(HWT_BRANCH | HWT_BRANCH_CONDITIONAL | HWT_BRANCH_IN_TX);
}

/* `next` is the address after the branch. Code may call into itself, as a retpoline does. */
static inline bool hwt_branch_pushes(const struct hwt_branch *branch, uint64_t next,
				     struct hwt_function_cache *functions)
{
	if (hwt_branch_kind(branch) != HWT_BRANCH_CALL || branch->to.address == next)
		return false;

	struct hwt_cached_function to = *hwt_function_cache_find(functions, &branch->to);
	return to.is_entry || !to.function->symbol ||
	       to.function != hwt_function_cache_find(functions, &branch->from)->function;
}

static inline bool hwt_branch_pops(const struct hwt_branch *branch, uint64_t return_address)
{
	return hwt_branch_kind(branch) == HWT_BRANCH_RETURN && branch->to.address == return_address;
}
