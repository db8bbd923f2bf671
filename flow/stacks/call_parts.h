/*
 * A coroutine's call runs in parts, between its suspensions. This carries the parts of watched
 * calls from one to the next, so that each call is reported once, with its whole cost.
 */
#pragma once

#include "flow/stacks/call.h"

/* A call, as far as it had come at its last suspension. */
struct hwt_call_so_far {
	struct hwt_ended_call ended;
	size_t depth;
	uint64_t suspended_at;
	bool is_resumed;
};

/* A zeroed one is empty. */
struct hwt_calls_so_far {
	HWT_VEC(struct hwt_call_so_far) list;
};

/*
 * The current call is being resumed. If it is one of the suspended, it takes that one's entry, and
 * its earlier parts go to `running`. False if memory ran out.
 */
bool hwt_call_resume(struct hwt_calls_so_far *suspended, struct hwt_calls_so_far *running,
		     const struct hwt_call_thread *thread, struct hwt_call *call, bool has_times);

/* Makes `call` start with the earlier part, and adds that one's costs. It leaves `is_whole`. */
void hwt_call_add_earlier_part(struct hwt_ended_call *call, const struct hwt_ended_call *earlier);

/* The current call with its earlier parts, which are taken from `running`. */
struct hwt_call_so_far hwt_call_join_parts(struct hwt_calls_so_far *running,
					   const struct hwt_call_thread *thread,
					   const struct hwt_ended_call *last, bool is_unbroken);
