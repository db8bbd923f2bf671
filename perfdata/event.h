/* An event in a perf.data file: how it was opened, and the ids that its records carry. */
#pragma once

#include <string.h>

#include "base/vec.h"
#include "perfdata/format.h"

struct hwt_perf_event {
	struct perf_event_attr attr;
	uint64_t config3; /* separate, as the system's header may be older than the kernel */
	HWT_VEC(uint64_t) ids;
	const char *name; /* borrowed; NULL if the file does not say */
};

/* The attr as the kernel and the file take it. perf 6.1 refuses any but the short form. */
#define HWT_ATTR_SIZE_SHORT 128

struct hwt_attr_bytes {
	uint8_t short_form[HWT_ATTR_SIZE_SHORT];
	uint64_t config3;
};

static inline uint32_t hwt_attr_size(const struct hwt_perf_event *event)
{
	return event->config3 ? sizeof(struct hwt_attr_bytes) : HWT_ATTR_SIZE_SHORT;
}

static inline struct hwt_attr_bytes hwt_attr_encode(const struct hwt_perf_event *event,
						    uint32_t size)
{
	struct hwt_attr_bytes bytes = { .config3 = event->config3 };
	struct perf_event_attr attr = event->attr;

	attr.size = size;
	memcpy(bytes.short_form, &attr, hwt_min(sizeof(attr), sizeof(bytes.short_form)));
	return bytes;
}

/* The bits of the attr's aux_action, a word that the system's header may be too old to name. */
enum hwt_aux_action {
	HWT_AUX_START_PAUSED = 1 << 0,
	HWT_AUX_PAUSE = 1 << 1,
	HWT_AUX_RESUME = 1 << 2,
};

#define HWT_AUX_ACTION_AT (offsetof(struct perf_event_attr, aux_sample_size) + sizeof(uint32_t))

static inline uint32_t hwt_attr_aux_action(const struct perf_event_attr *attr)
{
	uint32_t action;

	memcpy(&action, (const char *)attr + HWT_AUX_ACTION_AT, sizeof(action));
	return action;
}

static inline void hwt_attr_set_aux_action(struct perf_event_attr *attr, uint32_t action)
{
	memcpy((char *)attr + HWT_AUX_ACTION_AT, &action, sizeof(action));
}

/* The PERF_SAMPLE_ bits that lay out the sample_id trailer of the event's records. */
static inline uint64_t hwt_perf_event_trailer(const struct hwt_perf_event *event)
{
	return event->attr.sample_id_all ? event->attr.sample_type : 0;
}
