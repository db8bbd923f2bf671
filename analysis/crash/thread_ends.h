/* Steps back from the end of the trace, to where each thread last left its own code. */
#pragma once

#include "flow/cursor.h"

struct hwt_thread_end {
	/* It is neither an exception nor a system call if the thread ran on out of sight. */
	struct hwt_departure departure;

	enum hwt_fault fault;	/* if the trace unit tells faults from interrupts */
	struct hwt_branch jump; /* that led straight to the exception; else its flags are 0 */
	bool has_met_branch;	/* while going back from the departure */

	/*
	 * The thread really ended in a signal handler, or on its return. This is where the signal
	 * came.
	 */
	bool was_handled;
};

/* A zeroed one is empty. */
struct hwt_thread_ends {
	struct hwt_thread_end *items;
	size_t count, capacity;
};

void hwt_thread_ends_fini(struct hwt_thread_ends *ends);

struct hwt_thread_end_search {
	int pid, tid;	      /* either may be HWT_NONE */
	size_t thread_count;  /* stop once so many are known; 0 for no limit */
	uint64_t most_events; /* of those threads; 0 for no limit */
	uint64_t pc; /* if not 0: pass over all that follows the last departure from there */
};

/* The flow must merge its threads by time. */
enum hwt_status hwt_thread_ends_find(struct hwt_flow *flow,
				     const struct hwt_thread_end_search *search,
				     struct hwt_thread_ends *ends, struct hwt_error *err);

/*
 * Two steps of that. The first makes a seekable cursor at the end, which must be destroyed in any
 * case.
 */
enum hwt_status hwt_thread_ends_open(struct hwt_flow *flow, const struct hwt_selection *selection,
				     struct hwt_flow_cursor **cursor, struct hwt_error *err);

/* Takes the thread's events from the departure backwards. True once the end is complete. */
bool hwt_thread_end_add_earlier(struct hwt_thread_end *end, const struct hwt_flow_event *event);

static inline bool hwt_departure_is_exception(const struct hwt_departure *departure)
{
	return departure->branch.flags & HWT_BRANCH_ASYNC;
}

/* INT3 counts as one. */
static inline bool hwt_departure_is_syscall(const struct hwt_departure *departure)
{
	return !hwt_departure_is_exception(departure) &&
	       (departure->branch.flags & (HWT_BRANCH_SYSCALL | HWT_BRANCH_INTERRUPT));
}

/*
 * Whether the thread would go on at `address`, were there no signal. A system call may start over.
 */
static inline bool hwt_departure_resumes_at(const struct hwt_departure *departure, uint64_t address)
{
	const uint64_t longest_system_call = 4;

	return address - departure->branch.from.address <=
	       (hwt_departure_is_syscall(departure) ? longest_system_call : 0);
}
