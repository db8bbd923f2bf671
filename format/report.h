/* Prints a profile, with the summary of the decode that made it. */
#pragma once

#include "analysis/call_graph.h"
#include "analysis/cycles.h"
#include "analysis/latency.h"
#include "analysis/profile.h"
#include "base/json.h"
#include "format/crash.h"
#include "format/palette.h"

/* The parts of a report that name the caller's options, so the caller must supply them. */
struct hwt_report_advice {
	void (*remedy)(struct hwt_buffer *out, const struct hwt_gap *gap);
	hwt_explain_fn *explain; /* for warnings */

	/* Above the IDs and the ranges of time that select the slowest calls. */
	const char *call_heading, *time_range_heading;
};

/* All borrowed. */
struct hwt_report {
	const struct hwt_profile *profile;
	const struct hwt_flow *flow;
	const struct hwt_call_graph *call_graph; /* NULL without inclusive counts */
	const struct hwt_latency *latency;	 /* NULL unless the report is of one function */
	const struct hwt_cycles *cycles;	 /* NULL unless the trace counts them */
	const struct hwt_crash *crash;		 /* NULL if there was none */
	const struct hwt_backtrace *crash_stack;
	const struct hwt_palette *palette;
	struct hwt_report_advice advice;
	size_t top;	    /* limits the functions listed */
	bool lists_callers; /* in text; JSON always does */
};

void hwt_report_text(const struct hwt_report *report, struct hwt_buffer *out);
void hwt_report_json(const struct hwt_report *report, struct hwt_buffer *out);

/* Parts of those. */
void hwt_latency_text(const struct hwt_report *report, struct hwt_buffer *out);
void hwt_latency_json(const struct hwt_report *report, struct hwt_json *json);
