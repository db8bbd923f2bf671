/*
 * Several calls of one name can start at the same instruction: an overload that is inlined at the
 * start of another, or the levels of a recursion that was under way when the trace began. This
 * numbers them, so that each has an ID of its own (base/call_id.h).
 */
#pragma once

#include "flow/stacks/call.h"

/* The calls that started at one instruction. A zeroed one is empty. */
struct hwt_repeats {
	uint64_t first_instruction;
	HWT_VEC(struct hwt_repeated_name {
		const char *name;
		uint32_t calls;
	}) names;
};

/* Sets the call's `repeat`, and forgets the calls that started elsewhere. False without memory. */
bool hwt_repeats_number(struct hwt_repeats *repeats, struct hwt_call *call);
