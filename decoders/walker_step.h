/*
 * The hot path of the fast engines: moving the walker from one block of the graph to the next.
 *
 * Each function is inlined twice, with `timed` as a constant, so that counting pays nothing for the
 * ordered events. `timed` must equal walker->timed.
 */
#pragma once

#include "decoders/walker.h"

/* The rare cases of the functions below. */
struct hwt_block_ref hwt_walker_step_unlinked(struct hwt_walker *walker, struct hwt_block_ref from,
					      bool taken);
void hwt_walker_count_at_boundary(struct hwt_walker *walker, struct hwt_block_ref ref, bool taken);
void hwt_walker_charge_block(struct hwt_walker *walker, struct hwt_block_ref ref);
void hwt_walker_report_now(struct hwt_walker *walker, struct hwt_block_ref from,
			   struct hwt_block_ref to);

/* The whole block ran. */
HWT_INLINE void hwt_walker_count(struct hwt_walker *walker, struct hwt_block_ref ref, bool taken,
				 bool timed)
{
	if (timed && hwt_unlikely(walker->counters.thread_instructions + ref.block->insns >=
				  walker->counters.boundary)) {
		hwt_walker_count_at_boundary(walker, ref, taken);
		return;
	}
	hwt_count_block(&walker->counters, ref, taken);
	if (timed)
		hwt_event_queue_add_block(&walker->queue, ref);
	if (timed && hwt_unlikely(walker->due_cycles))
		hwt_walker_charge_block(walker, ref);
}

/* Reports the taken branch that ends `from`. */
HWT_INLINE void hwt_walker_report(struct hwt_walker *walker, struct hwt_block_ref from,
				  struct hwt_block_ref to)
{
	struct hwt_event_queue *queue = &walker->queue;

	if (!queue->has_batches ||
	    hwt_unlikely(queue->branch_count == HWT_COUNT(queue->branches) || !to.block->region)) {
		hwt_walker_report_now(walker, from, to);
		return;
	}

	struct hwt_branch *branch = &queue->branches[queue->branch_count++];
	branch->flags = from.block->last.flags | walker->in_tx;
	branch->from = hwt_block_last_location(from);
	branch->to = hwt_block_location(to);
}

/* Runs a block that ends in a direct branch or in none, and returns the next. */
HWT_INLINE struct hwt_block_ref hwt_walker_step(struct hwt_walker *walker,
						struct hwt_block_ref from, bool taken, bool timed)
{
	struct hwt_block_ref to = { from.block->next[taken], from.bias };

	if (hwt_unlikely(!to.block))
		to = hwt_walker_step_unlinked(walker, from, taken);
	hwt_walker_count(walker, from, taken, timed);
	if (timed && taken && (from.block->last.marks & HWT_BLOCK_JUMPS_WITHIN) &&
	    walker->queue.by_function)
		walker->queue.run.size += (uint64_t)from.block->last.displacement;
	else if (timed && taken)
		hwt_walker_report(walker, from, to);
	return to;
}

/* Follows the indirect branch that ends `from`, which hwt_walker_count() has been given. */
HWT_INLINE struct hwt_block_ref hwt_walker_step_indirect(struct hwt_walker *walker,
							 struct hwt_block_ref from, uint64_t target,
							 bool timed)
{
	struct hwt_block_ref to = hwt_graph_find(&walker->graph, target);

	hwt_count_indirect(&walker->counters, from.block, to.block);
	if (timed)
		hwt_walker_report(walker, from, to);
	return to;
}
