/* The account of a whole decode: how much there was, and what could not be decoded. */
#pragma once

#include "decoders/segment.h"

/* All the gaps with one cause, in one image. */
struct hwt_problem {
	struct hwt_gap first; /* but `bytes` is their sum */
	const struct hwt_stream *stream;
	uint64_t gaps; /* that it opened; 0 if it only prolonged others */
};

/* A zeroed one is empty. */
struct hwt_summary {
	struct hwt_totals totals;
	uint64_t gaps, samples;
	HWT_VEC(uint64_t) stream_instructions;	/* by stream index */
	HWT_VEC(struct hwt_problem *) problems; /* in the order met */
	struct hwt_map problem_by_cause;
	struct hwt_arena arena;
};

enum hwt_status hwt_summary_add(struct hwt_summary *summary, const struct hwt_stream *stream,
				const struct hwt_segment_result *result, struct hwt_error *err);
void hwt_summary_fini(struct hwt_summary *summary);
