/*
 * Finds a thread's call stack at any of its instructions. A stack depends on all the trace before
 * it, so this follows the flow from its start, only as far as it is asked to. It remembers the
 * latest changes to the stacks, and starts again only to go further back than those.
 */
#pragma once

#include "flow/cursor.h"
#include "flow/stacks/backtrace.h"

/* Each takes 40 bytes. At this many, the older half of each thread's is forgotten. */
#define HWT_MOST_STACK_CHANGES (1 << 19)

struct hwt_stack_history;

/* `flow` is borrowed, and its selection plays no part. NULL if memory ran out. */
struct hwt_stack_history *hwt_stack_history_create(struct hwt_flow *flow);
void hwt_stack_history_destroy(struct hwt_stack_history **handle);

/* Lists the instruction and its callers, until the next call. No pass may be running. */
enum hwt_status hwt_stack_history_find(struct hwt_stack_history *history,
				       struct hwt_position position,
				       const struct hwt_callers **stack, struct hwt_error *err);
