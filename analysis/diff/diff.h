/* What differs between two runs, or between two calls. */
#pragma once

#include "analysis/diff/changes.h"
#include "analysis/diff/partings.h"

struct hwt_diff_subject {
	const char *input; /* its path; borrowed */
	bool is_emulated, has_times;
	uint64_t instructions, gaps;
	struct hwt_measured_call call; /* has no function if this is a whole run */
};

/* A zeroed one is empty. It refers to the functions and images of both sides' recordings. */
struct hwt_diff {
	struct hwt_diff_subject subjects[HWT_SIDES];
	struct hwt_function_changes changes;

	/* Only of two calls. */
	struct hwt_partings partings;
	enum hwt_sort sort;
	uint64_t chosen_from; /* if they are a function's median and slowest: how many it had */
	bool has_inline;      /* a branch in inlined code belongs to the inlined function */
};

static inline bool hwt_diff_is_of_calls(const struct hwt_diff *diff)
{
	return diff->subjects[HWT_AFTER].call.function;
}

static inline void hwt_diff_fini(struct hwt_diff *diff)
{
	hwt_vec_fini(&diff->changes);
	hwt_partings_fini(&diff->partings);
}
