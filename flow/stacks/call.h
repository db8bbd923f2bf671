/*
 * A function call with its cost in instructions and time, and the callbacks through which an
 * analysis hears of each call (see flow/aggregator.h).
 *
 * Stacks are followed through the whole trace, but only what is selected is reported. So a window
 * of time knows its outer frames: they are entered, as HWT_UNSEEN, when its first code runs.
 *
 * A coroutine's calls are left as HWT_SUSPENDED and entered again as HWT_RESUMED, so they come in
 * parts. So may those of an inlined function. Only `watched` gets such a call whole, and a watched
 * function keeps its frame if it ends in a tail call.
 */
#pragma once

#include "base/map.h"
#include "flow/stacks/call_summary.h"
#include "flow/stacks/stack.h"
#include "symbols/scope.h"

/* If the trace has no timestamps, `running` counts instructions too, and the other times are 0. */
struct hwt_cost {
	uint64_t instructions;
	uint64_t running, switched_out, untraced;
	uint64_t cycles; /* only in the cost of a whole call, and with HWT_HW_EVENTS_CYCLES */
};

static inline struct hwt_cost hwt_cost_of(struct hwt_work work)
{
	return (struct hwt_cost){ work.instructions, work.running, 0, 0, work.cycles };
}

static inline struct hwt_cost hwt_cost_plus(struct hwt_cost a, struct hwt_cost b)
{
	return (struct hwt_cost){ a.instructions + b.instructions, a.running + b.running,
				  a.switched_out + b.switched_out, a.untraced + b.untraced,
				  a.cycles + b.cycles };
}

static inline struct hwt_cost hwt_cost_minus(struct hwt_cost a, struct hwt_cost b)
{
	return (struct hwt_cost){ a.instructions - b.instructions, a.running - b.running,
				  a.switched_out - b.switched_out, a.untraced - b.untraced,
				  a.cycles - b.cycles };
}

static inline uint64_t hwt_cost_time(const struct hwt_cost *cost)
{
	return cost->running + cost->switched_out + cost->untraced;
}

/* The parts of a watched call all have the `first_instruction` and `origin` of the first. */
struct hwt_call {
	const struct hwt_function *function;
	enum hwt_visibility entry;
	uint64_t start;			 /* its time */
	uint64_t first_instruction;	 /* numbered within its thread, as in flow/index.h */
	const struct hwt_origin *origin; /* the latest of that thread */

	const struct hwt_scope *inlined; /* the copy of its function, if that is inlined */
	bool is_continued;		 /* a later part of an inlined or split function's call */
	bool shares_frame; /* with its caller, in memory: it is inlined, or that made a tail call */
	uint32_t repeat;   /* see flow/stacks/repeats.h; 0 unless some calls are watched */
};

/* Its costs count only what is selected. */
struct hwt_ended_call {
	struct hwt_call call;
	enum hwt_visibility exit;
	struct hwt_cost cost;
	bool is_whole; /* all of it is selected, from an entry to an exit that the trace shows */
	bool was_suspended; /* the time between its parts counts as switched out */

	/* The part of `cost` that no summary has reported, and of that, the function's own. */
	struct hwt_cost unreported, unreported_self;

	/* With `wants_every_call`, `watched` gets these, and the `unreported_self` of all parts. */
	size_t depth;		/* how many callers it had */
	struct hwt_call caller; /* the innermost */
};

/* The thread that a callback is about. */
struct hwt_call_thread {
	const struct hwt_origin *origin;
	uint64_t now;
	uint64_t instructions;	      /* so far, selected or not */
	const struct hwt_call *calls; /* those that have been entered, outermost first */
	size_t depth;

	const struct hwt_cost *spent;	   /* so far, on what is selected */
	const struct hwt_stack *in_memory; /* it has a frame for each call that shares none */

	/* While a revealed call is entered: the event that revealed it, or NULL. */
	const struct hwt_flow_event *event;
};

static inline const struct hwt_call *hwt_current_call(const struct hwt_call_thread *thread)
{
	return &thread->calls[thread->depth - 1];
}

/*
 * All but `watches` are called on one thread, in order of time. `state` is the aggregator's own for
 * the traced thread, zeroed at first. Any of them may be NULL.
 */
struct hwt_call_ops {
	size_t state_size;
	void (*state_fini)(void *state);

	/* The call is the current one during both. */
	enum hwt_status (*enter)(void *context, void *state, const struct hwt_call_thread *thread,
				 struct hwt_error *err);
	enum hwt_status (*leave)(void *context, void *state, const struct hwt_call_thread *thread,
				 const struct hwt_ended_call *ended, struct hwt_error *err);

	/*
	 * Most calls are not entered and left one by one, but come in a summary of what the current
	 * call did. The work in the summary's first node is left for that call to report.
	 */
	enum hwt_status (*summary)(void *context, void *state,
				   const struct hwt_call_summary *summary, struct hwt_error *err);

	/* With `wants_every_call`: the current call is about to run these selected instructions. */
	enum hwt_status (*run)(void *context, void *state, const struct hwt_call_thread *thread,
			       const struct hwt_run *run, struct hwt_error *err);

	/*
	 * Each call of a watched function, as it ends, in a summary or not. Workers call `watches`.
	 */
	bool (*watches)(const void *context, const struct hwt_function *function);
	enum hwt_status (*watched)(void *context, const struct hwt_call_thread *thread,
				   const struct hwt_ended_call *ended, struct hwt_error *err);

	/* All calls have been left, and what comes next has nothing to do with them. */
	enum hwt_status (*drop)(void *context, void *state, struct hwt_error *err);

	/* Nothing of the thread is seen from now until then. */
	enum hwt_status (*absence)(void *context, void *state, const struct hwt_call_thread *thread,
				   uint64_t until, bool is_switched_out, struct hwt_error *err);
	enum hwt_status (*gap)(void *context, void *state, const struct hwt_call_thread *thread,
			       const struct hwt_gap *gap, struct hwt_error *err);

	/* `hw_events` is the set of kinds that are wanted. */
	enum hwt_status (*hw_event)(void *context, void *state,
				    const struct hwt_call_thread *thread,
				    const struct hwt_hw_event *event, struct hwt_error *err);
	unsigned hw_events;

	/* Each selected call is entered and left. Nothing after a range of time is reported. */
	bool wants_every_call;

	/* The flow before a selected time range is reported too, though in summaries. */
	bool wants_lead_in;

	/*
	 * Calls are entered and left outside the selection too, at no cost, so that each has its
	 * true first instruction. The start of such a call is 0 until some of it is selected.
	 */
	bool wants_unselected_calls;

	/* `watched` also gets the continued parts that cannot be joined to a call's start. */
	bool wants_continuations;

	/* It uses no times, and hwt_stacks_depend_on_times() is false. That is far faster. */
	bool ignores_times;
};

struct hwt_call_observer {
	const struct hwt_call_ops *ops;
	void *context;
};

#define HWT_MOST_CALL_OBSERVERS 8

struct hwt_call_observers {
	struct hwt_call_observer items[HWT_MOST_CALL_OBSERVERS];
	size_t count;
	bool has_watchers, want_unselected_calls, want_runs;
};

/* The observers that watch a function, as a bit set. `cache` is the calling thread's own. */
unsigned hwt_watchers_of(const struct hwt_call_observers *observers, struct hwt_map *cache,
			 const struct hwt_function *function);
