/*
 * Instructions per cycle, as perf script gives them. A line has them only if a cycle count came
 * with its own instruction, and they then cover all since the last such line of its kind in the
 * thread.
 */
#pragma once

#include "flow/event.h"

/* A line has none if `cycles` is 0. */
struct hwt_ipc {
	uint64_t instructions, cycles;
};

enum hwt_ipc_line {
	HWT_IPC_OF_BRANCH,
	HWT_IPC_OF_INSTRUCTION,
	HWT_IPC_OF_CYCLES,
	HWT_IPC_LINES
};

/* One thread's. A zeroed one is ready. */
struct hwt_ipc_meter {
	struct hwt_ipc total, reported[HWT_IPC_LINES];
	bool is_exact; /* a count came with the last instruction, and its branch has yet to come */
};

static inline bool hwt_flow_event_is_cycles(const struct hwt_flow_event *event)
{
	return event->kind == HWT_FLOW_HW_EVENT && event->hw_event.kind == HWT_HW_EVENT_CYCLES;
}

/* Takes each of the thread's events. */
void hwt_ipc_meter_update(struct hwt_ipc_meter *meter, const struct hwt_flow_event *event);

/* What has passed since the last line of that kind. `more` cycles are about to be added. */
struct hwt_ipc hwt_ipc_meter_read(struct hwt_ipc_meter *meter, enum hwt_ipc_line line,
				  uint64_t more);
