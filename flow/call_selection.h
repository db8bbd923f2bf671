/* Finds the call that an ID names, and makes a selection of exactly its instructions. */
#pragma once

#include "flow/flow.h"
#include "flow/measured_call.h"

/* These decode the whole recording, whatever the flow's selection. No pass may be running. */

enum hwt_status hwt_flow_find_call(struct hwt_flow *flow, const struct hwt_call_id *id,
				   struct hwt_measured_call *call, struct hwt_error *err);

/*
 * Narrows `selection`, which must have no range of time, to the call and all that it calls. It
 * then owns memory: see hwt_instruction_range_fini().
 */
enum hwt_status hwt_flow_select_call(struct hwt_flow *flow, const struct hwt_measured_call *call,
				     struct hwt_selection *selection, struct hwt_error *err);

/* Where a call starts, once it has been selected. */
struct hwt_position hwt_call_position(const struct hwt_flow *flow,
				      const struct hwt_measured_call *call);
