/* Follows every thread's calls, and keeps account of what each one cost. */
#pragma once

#include "flow/listen.h"
#include "flow/stacks/stack.h"

/* Where the trace has no timestamps, each instruction is one unit of running time. */
struct hwt_cost {
	uint64_t instructions;
	uint64_t running, switched_out, untraced;
};

static inline void hwt_cost_add(struct hwt_cost *sum, const struct hwt_cost *more)
{
	sum->instructions += more->instructions;
	sum->running += more->running;
	sum->switched_out += more->switched_out;
	sum->untraced += more->untraced;
}

static inline struct hwt_cost hwt_cost_less(struct hwt_cost whole, const struct hwt_cost *part)
{
	return (struct hwt_cost){ whole.instructions - part->instructions,
				  whole.running - part->running,
				  whole.switched_out - part->switched_out,
				  whole.untraced - part->untraced };
}

static inline uint64_t hwt_cost_time(const struct hwt_cost *cost)
{
	return cost->running + cost->switched_out + cost->untraced;
}

struct hwt_call {
	const struct hwt_function *function;
	enum hwt_visibility entry;
	uint64_t start;
	struct hwt_cost before; /* the thread's, at the start */
	struct hwt_cost inner;	/* of the calls that it has made */
	uint64_t note;		/* the watcher's own */
};

struct hwt_caller {
	struct hwt_stack stack;		/* first, so that a stack leads back here */
	HWT_VEC(struct hwt_call) calls; /* one for each frame */
	const struct hwt_origin *origin;
	uint64_t now;
	struct hwt_cost spent;

	struct hwt_call outside; /* stands for the unknown frames below the stack */
	bool has_outside, is_away;
	size_t next_off_cpu, end_of_off_cpu;
	_Alignas(8) char own[]; /* the watcher's; zeroed at first */
};

/* Any function may be NULL. The call in question is the last of the thread's. */
struct hwt_call_watcher {
	void *context;
	size_t own_size;
	enum hwt_status (*enter)(void *context, struct hwt_caller *thread, struct hwt_error *err);
	enum hwt_status (*leave)(void *context, struct hwt_caller *thread,
				 const struct hwt_cost *cost, enum hwt_visibility how,
				 struct hwt_error *err);
	/* The stack is empty, and what comes next has nothing to do with it. */
	enum hwt_status (*drop)(void *context, struct hwt_caller *thread, struct hwt_error *err);
	/* Nothing of the thread is seen from now until then. */
	enum hwt_status (*absence)(void *context, struct hwt_caller *thread, uint64_t until,
				   bool is_switched_out, struct hwt_error *err);
	enum hwt_status (*gap)(void *context, struct hwt_caller *thread, const struct hwt_gap *gap,
			       struct hwt_error *err);
	void (*own_fini)(void *own);
};

/* A zeroed one is ready. It owns the functions that calls refer to. */
struct hwt_calls {
	struct hwt_stack_keeper keeper;
	bool has_times, knows_switches;
	/* How often, and how far, time moved while code ran: in all, and by the bits in the step.
	 */
	uint64_t clock_steps;
	struct {
		uint64_t steps, span;
	} by_size[64];
};

enum hwt_status hwt_calls_follow(struct hwt_calls *calls, struct hwt_flow *flow,
				 const struct hwt_call_watcher *watcher, struct hwt_error *err);
void hwt_calls_fini(struct hwt_calls *calls);

/* The usual step of the trace's clock, near the median; 0 if it never moved. */
uint64_t hwt_calls_resolution(const struct hwt_calls *calls);

/* Appends a sentence on how far times can be trusted. */
void hwt_calls_describe_clock(const struct hwt_calls *calls, struct hwt_buffer *out);

static inline struct hwt_call *hwt_current_call(const struct hwt_caller *thread)
{
	return &thread->calls.items[thread->calls.count - 1];
}
