/* Gives the flow's events their public form, for walks and for cursors. */
#pragma once

#include "lib/handle.h"

/* One event, and all that it points to. A zeroed one is ready. */
struct lib_event {
	struct hwtrace_event shown;
	union {
		struct hwtrace_branch branch;
		struct hwtrace_gap gap;
		struct hwtrace_pause pause;
		struct hwtrace_instruction instruction;
	};
	struct hwtrace_context context;
	struct hwtrace_place from, to;
	uint8_t encoding[sizeof(((struct hwt_gap *)NULL)->encoding)];
	struct hwt_buffer description;
};

static inline void lib_event_fini(struct lib_event *event)
{
	hwt_buffer_fini(&event->description);
}

/* Its HWTRACE_EVENT_ bit, or 0 if it has no public form. A run must be of one instruction. */
static inline unsigned lib_event_kind(const struct hwt_flow_event *event)
{
	switch (event->kind) {
	case HWT_FLOW_RUN:
		return HWTRACE_EVENT_INSTRUCTION;
	case HWT_FLOW_BRANCH:
		return HWTRACE_EVENT_BRANCH;
	case HWT_FLOW_GAP:
		return HWTRACE_EVENT_GAP;
	case HWT_FLOW_SIDEBAND:
		return hwt_sideband_event_is_break(event->sideband) ? HWTRACE_EVENT_PAUSE : 0;
	default:
		return 0;
	}
}

/* `from` must have such a kind. */
enum hwt_status lib_event_set(hwtrace *trace, struct lib_event *event,
			      const struct hwt_flow_event *from, struct hwt_error *err);
