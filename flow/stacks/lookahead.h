/*
 * Gives each event of the flow along with what it does to the call stacks. After a switch between
 * coroutines only later returns show which stack it was, so the events wait here until they have,
 * or until too many do. Otherwise an event comes straight through.
 */
#pragma once

#include "flow/cursor.h"
#include "flow/stacks/stack.h"

struct hwt_lookahead;

/* `flow` is borrowed. NULL without memory. */
struct hwt_lookahead *hwt_lookahead_create(const struct hwt_flow *flow,
					   struct hwt_stack_observer observer);
void hwt_lookahead_destroy(struct hwt_lookahead **handle);

/*
 * Takes the next event, which it borrows until hwt_lookahead_next() gives NULL. After HWT_FLOW_END
 * all come out. A thread's leaving the trace drops its stack.
 */
enum hwt_status hwt_lookahead_put(struct hwt_lookahead *lookahead,
				  const struct hwt_stack_event *item, struct hwt_error *err);

/*
 * The next event that is ready, or NULL. It is valid until the next call or put. Call
 * hwt_lookahead_apply() once for each.
 */
const struct hwt_stack_event *hwt_lookahead_next(struct hwt_lookahead *lookahead);

/*
 * Makes that event's changes to the stacks, of which the observer is told. A summary's open frames
 * are left for the caller to push.
 */
enum hwt_status hwt_lookahead_apply(struct hwt_lookahead *lookahead, struct hwt_error *err);

/* For a caller that reads a cursor: puts its events until one is ready. */
enum hwt_status hwt_lookahead_pull(struct hwt_lookahead *lookahead, struct hwt_flow_cursor *cursor,
				   struct hwt_flow_event *event, struct hwt_error *err);

/* The stack of a thread that has had an event. Its address does not change. */
struct hwt_stack *hwt_lookahead_stack(const struct hwt_lookahead *lookahead, size_t thread);

/* After the end: drops all stacks, those that are suspended too. */
void hwt_lookahead_drop_all(struct hwt_lookahead *lookahead);
