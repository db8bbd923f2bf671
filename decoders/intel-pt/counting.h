/*
 * The loop that counts a large program, whose paths seldom come again and so are not cached. It
 * takes only blocks that are linked and have been counted before, and leaves all else to the fast
 * engine. So its state stays in registers, which makes counting GCC a fifth faster.
 */
#pragma once

#include "decoders/intel-pt/period.h"

/* Whether the sink wants nothing but counts of blocks and edges. */
static inline bool hwt_pt_only_counts(const struct hwt_walker *walker)
{
	return !walker->timed && !walker->counters.counts_ranges;
}

/*
 * Consumes packets from `*ref` on, for as long as it can. Returns the unused bits of the last TNT,
 * as hwt_pt_align_bits() does.
 */
uint64_t hwt_pt_count_packets(struct hwt_pt_period *period, struct hwt_block_ref *ref,
			      struct hwt_return_stack *returns);

/* A short TNT's bits, with the oldest highest, and followed by a set bit that is only a marker. */
static inline uint64_t hwt_pt_align_bits(uint8_t tnt)
{
	return (uint64_t)(tnt | 1) << __builtin_clzll(tnt) << 1;
}

static inline void hwt_pt_push_return(struct hwt_return_stack *returns, struct hwt_graph *graph,
				      struct hwt_block_ref call)
{
	hwt_return_stack_push(returns, hwt_block_end(call));
	hwt_graph_expect_return(graph, call);
}
