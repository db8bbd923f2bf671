/* Looks up tracepoints in tracefs, and saves their formats in the recording. */
#pragma once

#include "perfdata/features.h"
#include "record/event.h"
#include "record/kernel/host.h"

/* Finds the event `subsystem:name` in tracefs. */
enum hwt_status hwt_tracepoint_id(const struct hwt_host *host, const struct hwt_event_spec *spec,
				  uint64_t *id, struct hwt_error *err);

/* Gives `features` the formats of the tracepoints. perf refuses a file that lacks them. */
enum hwt_status hwt_tracepoints_describe(const struct hwt_host *host,
					 const struct hwt_event_list *events,
					 struct hwt_features *features, struct hwt_error *err);
