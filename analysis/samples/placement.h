/* Gives recorded samples call stacks and last branches from the trace: itrace's letters G and L. */
#pragma once

#include "analysis/samples/matching.h"

/* A zeroed one is empty. */
struct hwt_placements {
	struct hwt_matches matches; /* by file offset */
	size_t placed;		    /* how many were found */
};

/* Each is the whole field as a sample record has it, with its count. */
struct hwt_placement {
	struct hwt_cursor call_chain, branch_stack; /* empty unless asked for, and not recorded */
	bool is_placed; /* if not, the stack is just the sample's address, with no branches */
};

/* Decodes the whole flow, and notes how many samples were not found. */
enum hwt_status hwt_placements_find(struct hwt_placements *placements, struct hwt_flow *flow,
				    const struct hwt_itrace *itrace, struct hwt_error *err);
void hwt_placements_fini(struct hwt_placements *placements);

/* False if the sample at that offset in the file is to stay as it is. */
bool hwt_placement_of(const struct hwt_placements *placements, uint64_t file_offset,
		      struct hwt_placement *placement);

/* The fields that G and L add to an event's samples, as bits of its sample_type. */
uint64_t hwt_placement_fields(const struct hwt_itrace *itrace,
			      const struct hwt_recording *recording,
			      const struct hwt_perf_event *event);
