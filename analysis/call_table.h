/*
 * Every call that ran a selected instruction, with its caller and its depth, as it ends. It is what
 * a call's ID selects: whole across its suspensions, and with the function that it tail-called.
 *
 * A return may reveal the caller of calls that ended long before. So a first pass finds those
 * callers, and only they are kept in memory.
 */
#pragma once

#include "flow/aggregator.h"
#include "flow/measured_call.h"

struct hwt_call_row {
	struct hwt_measured_call call; /* its start is 0 if the trace had given no time yet */
	uint64_t self_instructions;
	size_t depth; /* from 0 */

	/* Its function is NULL if there is none. Only what makes up its ID is set. */
	struct hwt_measured_call caller;
};

typedef enum hwt_status hwt_call_row_taker(void *context, const struct hwt_call_row *row,
					   struct hwt_error *err);

/* The functions have their labels by the first row. */
enum hwt_status hwt_list_calls(struct hwt_flow *flow, hwt_call_row_taker *take, void *context,
			       struct hwt_error *err);
