/*
 * Follows one call's path from where it parted from another's, and adds up what it does meanwhile.
 */
#pragma once

#include "analysis/diff/call_path.h"

struct hwt_detour {
	struct hwt_cost cost;	   /* all of its time counts as running */
	struct hwt_location start; /* 0 if the call ended instead */

	const struct hwt_function *callee; /* of the longest call that it made; may be NULL */
	struct hwt_run before_callee;	   /* ends with that call's instruction */
};

struct hwt_detour_reader {
	struct hwt_detour detour;
	bool is_at_call; /* it stopped on the way, just before a callee's first instruction */

	struct hwt_call_path *path;	 /* borrowed */
	size_t depth;			 /* of the frame that they parted in, */
	const struct hwt_function *home; /* and its function */

	/* The call from there that is under way. Lengths are in instructions. */
	const struct hwt_function *callee;
	struct hwt_run last_at_home;
	uint64_t callee_length, longest;
};

/* The path must be just past the branch. */
struct hwt_detour_reader hwt_detour_start(struct hwt_call_path *path);

/* Goes on until the frame gets to the code address `join`, makes a call, or is left. */
enum hwt_status hwt_detour_step(struct hwt_detour_reader *reader, uint64_t join,
				struct hwt_error *err);

/* Goes on until the frame has been left, and so many of its callers. */
enum hwt_status hwt_detour_leave(struct hwt_detour_reader *reader, size_t callers,
				 struct hwt_error *err);

static inline struct hwt_location hwt_last_instruction(struct hwt_run run)
{
	hwt_run_advance(&run, run.insns - 1);
	return run.start;
}
