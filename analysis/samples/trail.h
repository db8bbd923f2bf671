/* A thread's call stack and last branches, kept up as its flow goes by, for samples to show. */
#pragma once

#include "analysis/samples/sample.h"
#include "flow/stacks/stack.h"

/* What all threads share. Set the first two members, of which 0 keeps none, and zero the rest. */
struct hwt_trail_keeper {
	unsigned stack_depth, branch_count;
	struct hwt_stack_keeper stacks;
};

/* A zeroed one is empty. */
struct hwt_trail {
	struct hwt_stack stack;
	HWT_VEC(struct hwt_last_branch) last_branches; /* a ring */
	size_t branch_total;
	uint64_t next_address;
};

/* These three follow the events of the same names. */
void hwt_trail_run(struct hwt_trail_keeper *keeper, struct hwt_trail *trail,
		   const struct hwt_origin *origin, const struct hwt_run *run);
enum hwt_status hwt_trail_branch(struct hwt_trail_keeper *keeper, struct hwt_trail *trail,
				 const struct hwt_origin *origin, const struct hwt_branch *branch,
				 struct hwt_error *err);
void hwt_trail_gap(struct hwt_trail_keeper *keeper, struct hwt_trail *trail,
		   const struct hwt_gap *gap);

/* The thread ran out of sight. */
void hwt_trail_drop(struct hwt_trail_keeper *keeper, struct hwt_trail *trail);
void hwt_trail_fini(struct hwt_trail *trail);

/* Appends the callers of the outermost `frames` frames, while the sample's stack has room. */
enum hwt_status hwt_trail_add_callers(const struct hwt_trail_keeper *keeper,
				      const struct hwt_trail *trail, size_t frames,
				      struct hwt_sample *sample, struct hwt_error *err);
enum hwt_status hwt_trail_add_branches(const struct hwt_trail_keeper *keeper,
				       const struct hwt_trail *trail, struct hwt_sample *sample,
				       struct hwt_error *err);
