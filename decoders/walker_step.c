#include "decoders/walker_step.h"

struct hwt_block_ref hwt_walker_step_unlinked(struct hwt_walker *walker, struct hwt_block_ref from,
					      bool taken)
{
	struct hwt_block_ref to = hwt_graph_link(&walker->graph, from, taken);

	/*
	 * A block's counters do not say where a branch to another mapping went. In a whole machine
	 * each page is a mapping, so there are many.
	 */
	if (taken && !from.block->next[true])
		hwt_count_indirect(&walker->counters, from.block, to.block);
	return to;
}

void hwt_walker_count_at_boundary(struct hwt_walker *walker, struct hwt_block_ref ref, bool taken)
{
	hwt_walker_run(walker, hwt_block_start(ref), ref.block->size, ref.block->insns, taken);
	if (taken && ref.block->next[true])
		hwt_count_edge(&walker->counters, ref.block, ref.block->next[true], 1);
}

void hwt_walker_report_now(struct hwt_walker *walker, struct hwt_block_ref from,
			   struct hwt_block_ref to)
{
	if (!walker->sink.ops->branch || !walker->sink.gets_events)
		return;

	struct hwt_branch branch = {
		from.block->last.flags | walker->in_tx, hwt_block_last_location(from),
		hwt_likely(to.block->region)
			? hwt_block_location(to)
			: hwt_graph_location(&walker->graph, hwt_block_start(to))
	};
	hwt_event_queue_send(&walker->queue, &branch);
}
