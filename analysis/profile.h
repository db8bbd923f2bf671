/* The sink of `hwtrace report`: exact counts for each function and thread. */
#pragma once

#include "analysis/call_graph.h"
#include "analysis/counts.h"

struct hwt_function_count {
	const struct hwt_function *function;
	uint64_t instructions, calls;
	const struct hwt_call_graph_node *kin; /* NULL unless it has been given some */
};

struct hwt_thread_count {
	struct hwt_task task; /* as it was last seen */
	uint64_t key;
	uint64_t instructions;
};

/* A zeroed one is empty. Both lists have the most instructions first. */
struct hwt_profile {
	HWT_VEC(struct hwt_function_count) functions;
	HWT_VEC(struct hwt_thread_count) threads;
};

enum hwt_status hwt_profile_collect(struct hwt_profile *profile, struct hwt_flow *flow,
				    struct hwt_error *err);
/* The same from counts, which know nothing of threads. Only opened binaries count. */
enum hwt_status hwt_profile_from_counts(struct hwt_profile *profile,
					const struct hwt_counts *counts, struct hwt_totals *totals,
					struct hwt_error *err);

/* Gives each function its kin, and puts those with the most inclusive instructions first. */
void hwt_profile_add_kin(struct hwt_profile *profile, const struct hwt_call_graph *call_graph);

/* Drops all functions of another name. */
void hwt_profile_keep_only(struct hwt_profile *profile, const char *name);

void hwt_profile_fini(struct hwt_profile *profile);

/* A function's cold part has no kin, since stacks count it as the function itself. */
static inline uint64_t hwt_inclusive_instructions(const struct hwt_function_count *function)
{
	return function->kin ? function->kin->inclusive.instructions : function->instructions;
}
