/*
 * A trace's clock is coarse: many calls can begin and end within one of its steps. So a range of
 * time may also give the numbers of its first and last instructions, and then selects exactly
 * those. This finds the thread that such a range belongs to, and its part of each segment.
 */
#pragma once

#include "flow/flow.h"

/* Adds `count` instructions from `start` on. Call hwt_instruction_range_finish() after the last. */
enum hwt_status hwt_instruction_range_add(struct hwt_instruction_range *range,
					  const struct hwt_index *index, struct hwt_position start,
					  uint64_t count, struct hwt_error *err);
void hwt_instruction_range_finish(struct hwt_instruction_range *range);

/* Completes the flow's selection, which has instruction numbers. This builds the index. */
enum hwt_status hwt_flow_find_instruction_range(struct hwt_flow *flow, struct hwt_error *err);
