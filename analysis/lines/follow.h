/*
 * Follows every call together with the line that made it, and says which line each instruction and
 * each step of the clock belongs to. Summaries of calls have no lines, so one thread does all this.
 */
#pragma once

#include "analysis/lines/sites.h"
#include "flow/aggregator.h"

/* What a profile by lines counts. The time is 0 if the trace has no timestamps. */
struct hwt_line_cost {
	uint64_t instructions, running;
};

static inline void hwt_line_cost_add(struct hwt_line_cost *sum, struct hwt_line_cost more)
{
	sum->instructions += more.instructions;
	sum->running += more.running;
}

static inline bool hwt_has_line_cost(struct hwt_line_cost cost)
{
	return cost.instructions || cost.running;
}

struct hwt_line_call {
	const struct hwt_site_function *function;
	enum hwt_visibility entry;
	bool is_inlined;

	/*
	 * Its call site; NULL if it is outermost. A call that is HWT_REVEALED has no caller, and
	 * this is instead where it made the calls so far, which may be in code that is inlined in
	 * it.
	 */
	const struct hwt_site *from;
};

/*
 * As in struct hwt_call_ops. Work is always in the current call's function: where other code runs
 * in a frame, as a cold part does, it gets a call of its own.
 */
struct hwt_line_ops {
	size_t state_size;
	void (*state_fini)(void *state);

	enum hwt_status (*enter)(void *context, void *state, const struct hwt_line_call *call,
				 struct hwt_error *err);
	void (*leave)(void *state, bool is_inlined, struct hwt_line_cost inclusive);
	enum hwt_status (*work)(void *context, void *state, const struct hwt_site *site,
				struct hwt_line_cost cost, struct hwt_error *err);
	enum hwt_status (*drop)(void *context, void *state, struct hwt_error *err);
};

/* Decodes the flow once. `sites` must be zeroed, and its functions have labels afterwards. */
enum hwt_status hwt_follow_lines(struct hwt_flow *flow, struct hwt_sites *sites,
				 const struct hwt_line_ops *ops, void *context,
				 struct hwt_error *err);
