/*
 * One worker's execution counts. Running a block only bumps a counter in it. The counters become
 * the sink's counts of runs, branches and ranges when they are flushed, mostly once for a pass.
 */
#pragma once

#include "decoders/graph.h"
#include "decoders/selection.h"
#include "decoders/sink.h"

#define HWT_COUNTED_EDGES 8192
#define HWT_COUNTED_RANGES 65536

/* Zero it, and set the first two members, which are borrowed. */
struct hwt_counters {
	struct hwt_graph *graph;
	struct hwt_worker_sink *sink;

	HWT_VEC(struct hwt_block *) touched; /* the blocks whose counters are not 0 */

	/*
	 * A thread is charged only these totals, so a context switch need not flush the blocks.
	 * With ten busy threads that makes counting about 1.5 times as fast.
	 */
	uint64_t thread_instructions, thread_branches;
	uint64_t excluded_instructions; /* of the segment so far */

	/* How many more instructions, from the last charge on, bring a change in the selection. */
	uint64_t boundary;

	/* Indirect calls and jumps, by hash. A collision flushes the older edge. */
	struct hwt_edge {
		const struct hwt_block *from, *to;
		uint64_t times;
	} edges[HWT_COUNTED_EDGES];
	uint16_t used_edges[HWT_COUNTED_EDGES];
	size_t used_edge_count;

	/* The range since the last taken branch. Its size stays 0 unless the sink counts ranges. */
	bool counts_ranges;
	uint64_t range_size, range_end;

	/* Closed ranges, by hash, as the edges are. NULL until there is one. */
	struct hwt_counted_range {
		const struct hwt_block *last;
		uint32_t size, times;
	} * ranges;
	HWT_VEC(struct hwt_counted_range *) used_ranges;
};

void hwt_counters_fini(struct hwt_counters *counters);

/* Charges the current thread, and the segment's totals, with what ran since the last call. */
void hwt_counters_charge_thread(struct hwt_counters *counters);

/* Gives the sink the counts of blocks and edges, or drops them if the origin is excluded. */
void hwt_counters_flush(struct hwt_counters *counters);

/* These three give the sink a count at once, unless the origin is excluded. */
void hwt_count_run(struct hwt_counters *counters, const struct hwt_run *run, uint64_t times);
void hwt_count_branch(struct hwt_counters *counters, const struct hwt_branch *branch,
		      uint64_t times);
void hwt_count_range(struct hwt_counters *counters, const struct hwt_range *range, uint64_t times);

/* The same for the branch that ends `from`. */
void hwt_count_edge(struct hwt_counters *counters, const struct hwt_block *from,
		    const struct hwt_block *to, uint64_t times);

/*
 * The whole block ran so many times, and the thread has been charged for that. `*range_size` is
 * that of the range that was open each time, and becomes that of the one open after the block.
 */
void hwt_count_block_times(struct hwt_counters *counters, struct hwt_block *block, bool taken,
			   uint64_t times, uint64_t *range_size);

/* Adds code to the open range, and closes that if the code ends in a taken branch. */
void hwt_counters_extend_range(struct hwt_counters *counters, uint64_t address, uint64_t size,
			       bool taken);
void hwt_counters_close_range(struct hwt_counters *counters);

/* Leaves the open range in the segment's result, since it goes on in the next segment. */
void hwt_counters_end_segment(struct hwt_counters *counters);

/* For the inline functions below. */
void hwt_counters_touch(struct hwt_counters *counters, struct hwt_block *block);
void hwt_counters_replace_edge(struct hwt_counters *counters, struct hwt_edge *edge,
			       const struct hwt_block *from, const struct hwt_block *to);
void hwt_counters_replace_range(struct hwt_counters *counters, const struct hwt_block *last);

HWT_INLINE struct hwt_counted_range *hwt_counters_range_slot(const struct hwt_counters *counters,
							     const struct hwt_block *last)
{
	uintptr_t slot = (uintptr_t)last / sizeof(*last) + counters->range_size * 1021;

	return &counters->ranges[slot % HWT_COUNTED_RANGES];
}

/* Closes the open range, which ends with that block. */
HWT_INLINE void hwt_counters_close_range_at(struct hwt_counters *counters,
					    const struct hwt_block *last)
{
	if (hwt_likely(counters->ranges && counters->sink->result->has_first_range)) {
		struct hwt_counted_range *range = hwt_counters_range_slot(counters, last);

		if (hwt_likely(range->last == last && range->size == counters->range_size &&
			       range->times < UINT32_MAX)) {
			range->times++;
			counters->range_size = 0;
			return;
		}
	}
	hwt_counters_replace_range(counters, last);
}

HWT_INLINE void hwt_counters_add_to_range(struct hwt_counters *counters, struct hwt_block_ref ref,
					  bool taken)
{
	if (hwt_unlikely(counters->range_size && counters->range_end != hwt_block_start(ref)))
		hwt_counters_close_range(counters);
	counters->range_size += ref.block->size;
	counters->range_end = hwt_block_end(ref);
	if (taken)
		hwt_counters_close_range_at(counters, ref.block);
}

/* The whole block ran. */
HWT_INLINE void hwt_count_block(struct hwt_counters *counters, struct hwt_block_ref ref, bool taken)
{
	if (hwt_unlikely(!ref.block->hits[taken]++))
		hwt_counters_touch(counters, ref.block);
	counters->thread_instructions += ref.block->insns;
	counters->thread_branches += taken;
	if (hwt_unlikely(counters->counts_ranges))
		hwt_counters_add_to_range(counters, ref, taken);
}

HWT_INLINE void hwt_count_indirect(struct hwt_counters *counters, const struct hwt_block *from,
				   const struct hwt_block *to)
{
	if ((from->last.flags & HWT_BRANCH_RETURN) && !counters->counts_ranges)
		return;

	uintptr_t slot = ((uintptr_t)from * 5 + (uintptr_t)to) / sizeof(struct hwt_block);
	struct hwt_edge *edge = &counters->edges[slot % HWT_COUNTED_EDGES];

	if (hwt_unlikely(edge->from != from || edge->to != to))
		hwt_counters_replace_edge(counters, edge, from, to);
	edge->times++;
}
