/* Describes the holes in a trace: gaps that could not be decoded, and pauses in tracing. */
#pragma once

#include "base/json.h"
#include "flow/event.h"
#include "flow/summary.h"

/* A fixed name for scripts, such as "missing_code". */
const char *hwt_gap_cause_key(enum hwt_gap_cause cause);

/* The nearest of perf's trace error codes. */
unsigned hwt_gap_perf_code(enum hwt_gap_cause cause);

struct hwt_gap_encoding {
	char text[3 * sizeof(((struct hwt_gap *)NULL)->encoding)];
};

/* The first bytes of an unknown instruction or packet, such as "02 d3"; empty for other gaps. */
struct hwt_gap_encoding hwt_gap_encoding(const struct hwt_gap *gap);

/* Adds those as the member "encoding", if there are any. */
void hwt_json_gap_encoding(struct hwt_json *json, const struct hwt_gap *gap);

/* What is wrong, and where. The text may hold any bytes from the recording, so escape it. */
void hwt_describe_gap(struct hwt_buffer *out, const struct hwt_gap *gap,
		      const struct hwt_stream *stream);

/* How much of the trace was lost to a problem, such as "3 gaps, 120 bytes". */
void hwt_describe_extent(struct hwt_buffer *out, const struct hwt_problem *problem);

/* Why the trace paused, or stopped following a thread. */
struct hwt_pause_reason {
	const char *key; /* a fixed name for scripts */
	const char *message;
};

struct hwt_pause_reason hwt_pause_reason(const struct hwt_sideband_event *event);
