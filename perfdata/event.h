/* An event in a perf.data file: how it was opened, and the ids that its records carry. */
#pragma once

#include "base/vec.h"
#include "perfdata/format.h"

struct hwt_perf_event {
	struct perf_event_attr attr;
	HWT_VEC(uint64_t) ids;
	const char *name; /* borrowed; NULL if the file does not say */
};

/* The fields in the trailer of the event's records. */
static inline uint64_t hwt_perf_event_trailer(const struct hwt_perf_event *event)
{
	return event->attr.sample_id_all ? event->attr.sample_type : 0;
}
