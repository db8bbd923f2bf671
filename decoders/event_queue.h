/*
 * Buffers one worker's runs of instructions and branches, so that the sink is called less often:
 * blocks that follow one another become one run, and branches go out in batches.
 */
#pragma once

#include "decoders/graph.h"
#include "decoders/sink.h"

/* Zero it, and set `sink`, which is borrowed. It holds a run or a batch, never both. */
struct hwt_event_queue {
	struct hwt_worker_sink *sink;

	/* From the sink's callbacks. They are copied here because every block tests them. */
	bool has_runs, has_batches, by_function;

	struct hwt_run run;
	const struct hwt_region *run_region; /* NULL unless a fast engine can add to the run */

	struct hwt_branch branches[HWT_MOST_BRANCHES_AT_ONCE];
	size_t branch_count;

	struct hwt_transfer_batch transfers; /* empty, except while the path cache is in use */
};

/* Call it whenever the sink's callbacks have been replaced. */
void hwt_event_queue_configure(struct hwt_event_queue *queue);

/* Gives the sink the branches that are held, but lets the run grow on. */
void hwt_event_queue_flush_branches(struct hwt_event_queue *queue);
void hwt_event_queue_flush(struct hwt_event_queue *queue);

void hwt_event_queue_add_run(struct hwt_event_queue *queue, const struct hwt_run *run);

/* Gives the sink a branch at once, after what is held. */
void hwt_event_queue_send(struct hwt_event_queue *queue, const struct hwt_branch *branch);

/* The path cache is about to add transfers, from `start` on. Its instruction count begins at 0. */
void hwt_event_queue_begin_transfers(struct hwt_event_queue *queue, struct hwt_location start,
				     enum hwt_mode mode);
void hwt_event_queue_flush_transfers(struct hwt_event_queue *queue);

/* It stopped at the address `end`, after `insns` instructions in all. */
void hwt_event_queue_end_transfers(struct hwt_event_queue *queue, uint64_t end, uint32_t insns);

/* For the inline function below. */
void hwt_event_queue_start_run(struct hwt_event_queue *queue, struct hwt_block_ref ref);
void hwt_event_queue_split_block(struct hwt_event_queue *queue, struct hwt_block_ref ref);

/* The whole block ran. */
HWT_INLINE void hwt_event_queue_add_block(struct hwt_event_queue *queue, struct hwt_block_ref ref)
{
	if (!queue->has_runs)
		return;
	if (hwt_unlikely(ref.block->last.marks & HWT_BLOCK_FALLS_OUT)) {
		hwt_event_queue_split_block(queue, ref);
		return;
	}
	if (ref.block->region != queue->run_region)
		hwt_event_queue_start_run(queue, ref);
	queue->run.size += ref.block->size;
	queue->run.insns += ref.block->insns;
}
