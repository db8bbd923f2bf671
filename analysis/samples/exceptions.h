/*
 * A thread's recent interrupts, faults and system calls, each with the call stack and last branches
 * that the thread had just before. A recorded sample is placed by matching it with one of them.
 */
#pragma once

#include "analysis/samples/sample.h"

struct hwt_exception {
	uint64_t address;     /* that it is to return to */
	uint64_t from, until; /* it lay within these times; `until` is UINT64_MAX until known */
	int cpu;
	bool is_over, has_returned;
	struct hwt_buffer frames;   /* addresses, from its own outwards */
	struct hwt_buffer branches; /* as a sample record has them */
};

/* A zeroed one is empty. */
struct hwt_exceptions {
	HWT_VEC(struct hwt_exception) list; /* oldest first */
	uint64_t doubtful_until; /* some exception up to then was dropped for lack of room */
};

void hwt_exceptions_fini(struct hwt_exceptions *exceptions);

/*
 * Adds one that began no earlier than `from`, with the address, stack and branches of `state`.
 * Drops those that ended before `next_sample`, the time of the next sample to be placed.
 */
enum hwt_status hwt_exceptions_begin(struct hwt_exceptions *exceptions,
				     const struct hwt_sample *state, int cpu, uint64_t from,
				     uint64_t next_sample, struct hwt_error *err);

/*
 * Ends the innermost that is open, or all. The flow goes on at `address`, which is 0 if it is lost.
 * `until` is UINT64_MAX if only a later timestamp can say. True if one returned to its address.
 */
bool hwt_exceptions_end(struct hwt_exceptions *exceptions, bool all, uint64_t address,
			uint64_t until);

/* Gives such a later timestamp. */
void hwt_exceptions_set_time(struct hwt_exceptions *exceptions, uint64_t time);
