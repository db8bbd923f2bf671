/*
 * A call of an inlined function may run in parts, with its caller's instructions between them. This
 * adds up the parts of watched calls. That one has ended shows only when the next call of that copy
 * does, or the function that it is inlined in.
 */
#pragma once

#include "flow/stacks/call.h"

struct hwt_unfinished_call {
	struct hwt_ended_call so_far;
	size_t host_depth; /* of the frame that it is inlined in */
};

/* One thread's. A zeroed one is empty. */
struct hwt_inlined_calls {
	HWT_VEC(struct hwt_unfinished_call) list; /* those of the innermost frames last */
};

/* The latest call of the copy that `part`, at that depth, is of. NULL if there is none. */
struct hwt_ended_call *hwt_inlined_call_find(struct hwt_inlined_calls *calls,
					     const struct hwt_call *part, size_t depth);

/* For a copy that has no call yet. False if memory ran out. */
bool hwt_inlined_call_add(struct hwt_inlined_calls *calls, const struct hwt_ended_call *first,
			  size_t depth);

/* `call` is what hwt_inlined_call_find() gave. */
void hwt_inlined_call_remove(struct hwt_inlined_calls *calls, struct hwt_ended_call *call);

/* Removes one of the calls that are inlined in the frame at `depth`. False if none is left. */
bool hwt_inlined_call_take(struct hwt_inlined_calls *calls, size_t depth,
			   struct hwt_ended_call *ended);
