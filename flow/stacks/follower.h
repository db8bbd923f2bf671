/*
 * Builds each thread's call stack, in order of time, from what the decoding workers send: call
 * summaries, and the single events between them. It keeps each thread's clock too, and reports
 * each call and its cost to the aggregators.
 */
#pragma once

#include "flow/pass.h"
#include "flow/stacks/follower_options.h"
#include "flow/stacks/resolution.h"

struct hwt_call_follower;

/* Both arguments are borrowed. It adds the clock's steps to `resolution`. NULL without memory. */
struct hwt_call_follower *hwt_call_follower_create(const struct hwt_call_follower_options *options,
						   struct hwt_resolution *resolution);
void hwt_call_follower_destroy(struct hwt_call_follower **handle);

/* Takes each item of a pass whose sink is a summarizer. At the end it leaves all open calls. */
enum hwt_status hwt_call_follower_take(struct hwt_call_follower *follower,
				       const struct hwt_pass_item *item, struct hwt_error *err);
