/*
 * The part of a survey that watches the call stacks (flow/stacks/lookahead.h), and keeps a
 * checkpoint wherever the rules of flow/survey/returns.h would go wrong.
 */
#pragma once

#include "flow/stacks/lookahead.h"
#include "flow/survey/survey.h"

/* One thread's. A zeroed one is ready. */
struct hwt_watched_stack {
	HWT_VEC(struct hwt_return *) returns; /* of its outermost frames, as far as they are made */
	uint64_t next_address;
	bool needs_checkpoint;
	bool is_in_kernel; /* as opposed to in code that is filtered out or missing */
};

/* Set `survey` and the focus, and zero the rest. */
struct hwt_checkpointer {
	struct hwt_survey *survey;
	const struct hwt_slice *focus; /* whose stacks must be kept; NULL to keep the last ones */
	uint64_t focus_instruction;

	struct hwt_lookahead *lookahead;
	HWT_VEC(struct hwt_watched_stack) stacks; /* by the thread's number */
	struct hwt_function_cache functions;
	struct hwt_map shared; /* returns, by their outer one and their address */
	size_t checkpoints;
	bool has_reached_focus, is_full;

	/* What the current event has done. */
	struct hwt_stack_effect {
		unsigned entered, left;
		bool has_revealed, has_resumed, has_dropped;
	} effect;
};

/* Makes the look-ahead, and forgets the survey's stacks. */
enum hwt_status hwt_checkpointer_start(struct hwt_checkpointer *c, struct hwt_error *err);
void hwt_checkpointer_fini(struct hwt_checkpointer *c);

/*
 * Applies the item that the look-ahead has just given back. `instruction` is the next that its
 * thread runs. `thread` is NULL until that has run its first.
 */
enum hwt_status hwt_checkpointer_take(struct hwt_checkpointer *c,
				      const struct hwt_stack_event *item,
				      struct hwt_surveyed_thread *thread, uint64_t instruction,
				      struct hwt_error *err);
