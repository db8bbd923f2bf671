/* The totals of one decoding: how many instructions and branches ran, and what gaps there were. */
#pragma once

#include "decoders/segment.h"
#include "flow/stacks/resolution.h"

/* All the gaps with one cause, in one image. */
struct hwt_problem {
	struct hwt_gap first; /* but `bytes` is their sum */
	const struct hwt_stream *stream;
	uint64_t gaps;	   /* that it opened; 0 if it only prolonged others */
	uint64_t rank;	   /* of its first gap's segment: see hwt_summary_add() */
	size_t gap_number; /* of that gap, among the segment's */
};

struct hwt_last_departure {
	struct hwt_departure departure;
	uint64_t rank; /* of its segment */
};

/* A zeroed one is empty. */
struct hwt_summary {
	struct hwt_totals totals;
	uint64_t gaps, samples;
	struct hwt_resolution resolution;	/* measured only where aggregators follow calls */
	HWT_VEC(uint64_t) stream_instructions;	/* by stream index */
	HWT_VEC(struct hwt_problem *) problems; /* in the order met */
	struct hwt_map problem_by_cause;
	struct hwt_map departures; /* each thread's last, in a trace of user space only */
	struct hwt_arena arena;
};

static inline bool hwt_summary_is_empty(const struct hwt_summary *summary)
{
	return !summary->stream_instructions.count;
}

/*
 * With `continues_gap`, the segment's first gap has been counted already. Segments may finish in
 * another order than they began, so `rank` says which counts as earlier.
 */
enum hwt_status hwt_summary_add(struct hwt_summary *summary, const struct hwt_stream *stream,
				const struct hwt_segment_result *result, bool continues_gap,
				uint64_t rank, struct hwt_error *err);

/* Puts the problems in order, after the last segment. */
void hwt_summary_sort(struct hwt_summary *summary);
void hwt_summary_fini(struct hwt_summary *summary);
