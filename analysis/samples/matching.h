/*
 * Matches recorded samples with points in the flow. A trace's clock is too coarse to name an
 * instruction. But a sample is taken during an interrupt or system call, which the trace shows. So
 * it is matched with the one that was under way at its time, and that will return to its address.
 */
#pragma once

#include "analysis/samples/itrace.h"
#include "flow/flow.h"

struct hwt_matched_sample {
	uint64_t file_offset, thread_key, time;
	struct hwt_location ip;
	uint64_t wanted; /* bits of a sample_type */
	int cpu;
	bool is_selected;

	/* The result. */
	bool is_placed;
	size_t start, call_chain_size, branch_stack_size; /* in `fields` */
};

/* A zeroed one is empty. */
struct hwt_matches {
	HWT_VEC(struct hwt_matched_sample) samples;
	struct hwt_buffer fields; /* as sample records have them */
};

/* Decodes the whole flow, and gives each sample its result. It reorders the samples. */
enum hwt_status hwt_match_samples(struct hwt_matches *matches, struct hwt_flow *flow,
				  const struct hwt_itrace *itrace, struct hwt_error *err);
