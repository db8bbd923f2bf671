/* The flat profile of `hwtrace report`: exact counts for each function and each thread. */
#pragma once

#include "analysis/call_graph.h"
#include "analysis/counts.h"
#include "analysis/entries.h"
#include "analysis/inlined_share.h"

struct hwt_function_count {
	const struct hwt_function *function;
	uint64_t instructions, calls;
	bool is_inlined; /* an inlined copy of it ran, so its calls are an estimate */
	const struct hwt_call_graph_node *node; /* NULL without a call graph, and for a cold part */
};

struct hwt_thread_count {
	struct hwt_task task; /* as it was last seen */
	uint64_t key;	      /* as hwt_thread_key() gives it */
	uint64_t instructions;
};

/* The two kinds of count while they are gathered: by function ID, and by thread key and process. */
struct hwt_profile_counters {
	struct hwt_map functions, threads;
	struct hwt_run_counts runs; /* only without `has_inline` */
	struct hwt_entries entries;
	struct hwt_arena arena;
};

/* A zeroed one is empty. Both lists have the most instructions first. */
struct hwt_profile {
	bool has_inline; /* set it first, to count the source's functions in place of symbols */
	HWT_VEC(struct hwt_function_count) functions;
	HWT_VEC(struct hwt_thread_count) threads;
	struct hwt_profile_counters sum;
};

struct hwt_aggregator hwt_profile_aggregator(struct hwt_profile *profile);

/* Fills it from counts instead, which have no threads. Only opened binaries are included. */
enum hwt_status hwt_profile_from_counts(struct hwt_profile *profile,
					const struct hwt_counts *counts, struct hwt_totals *totals,
					struct hwt_error *err);

/* Adds the callers of the selected code that ran none of its instructions themselves. */
enum hwt_status hwt_profile_add_outer_frames(struct hwt_profile *profile,
					     const struct hwt_call_graph *graph,
					     struct hwt_error *err);

/* Links each function to its node, and puts those with the most inclusive instructions first. */
void hwt_profile_add_call_graph(struct hwt_profile *profile, const struct hwt_call_graph *graph);

/*
 * Of a profile without `has_inline`: finds a busy function much of which is inlined code, and that
 * share in percent. NULL if there is none, or if it would take long to find out.
 */
const struct hwt_function *hwt_profile_find_inlined(const struct hwt_profile *profile,
						    uint64_t total, unsigned *percent);

/* Drops all functions of another name. */
void hwt_profile_keep_only(struct hwt_profile *profile, const char *name);

void hwt_profile_fini(struct hwt_profile *profile);

static inline uint64_t hwt_inclusive_instructions(const struct hwt_function_count *function)
{
	return function->node ? function->node->inclusive.instructions : function->instructions;
}
