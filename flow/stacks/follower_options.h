/* What a call follower (flow/stacks/follower.h) is made with. */
#pragma once

#include "flow/flow.h"
#include "flow/stacks/call.h"

struct hwt_call_follower_options {
	const struct hwt_flow *flow;
	struct hwt_call_observers observers;
	uint64_t last_time; /* events after it are ignored */
};
