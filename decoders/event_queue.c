#include "decoders/event_queue.h"

void hwt_event_queue_configure(struct hwt_event_queue *queue)
{
	const struct hwt_sink_ops *ops = queue->sink->ops;

	queue->has_runs = ops->run;
	queue->has_batches = ops->branches;
	queue->by_function = ops->by_function;
}

void hwt_event_queue_flush_branches(struct hwt_event_queue *queue)
{
	struct hwt_worker_sink *sink = queue->sink;

	if (queue->branch_count && sink->gets_events) {
		sink->ops->branches(sink->state, &sink->origin, queue->branches,
				    queue->branch_count, hwt_sink_output(sink));
		hwt_sink_after_event(sink);
	}
	queue->branch_count = 0;
}

void hwt_event_queue_flush(struct hwt_event_queue *queue)
{
	struct hwt_worker_sink *sink = queue->sink;

	hwt_event_queue_flush_branches(queue);
	if (queue->run.insns && sink->gets_events) {
		sink->ops->run(sink->state, &sink->origin, &queue->run, hwt_sink_output(sink));
		hwt_sink_after_event(sink);
	}
	queue->run.size = queue->run.insns = 0;
	queue->run_region = NULL;
}

void hwt_event_queue_send(struct hwt_event_queue *queue, const struct hwt_branch *branch)
{
	struct hwt_worker_sink *sink = queue->sink;

	hwt_event_queue_flush(queue);
	sink->ops->branch(sink->state, &sink->origin, branch, hwt_sink_output(sink));
	hwt_sink_after_event(sink);
}

void hwt_event_queue_start_run(struct hwt_event_queue *queue, struct hwt_block_ref ref)
{
	hwt_event_queue_flush(queue);
	queue->run.start = hwt_block_location(ref);
	queue->run.mode = ref.block->region->mode;
	queue->run_region = ref.block->region;
}

/* Sends one run for each function that the code passes through. */
static void send_by_function(struct hwt_event_queue *queue, struct hwt_run remaining)
{
	for (hwt_event_queue_flush(queue); remaining.insns; hwt_event_queue_flush(queue)) {
		uint64_t until = hwt_symbolize(remaining.start.image, remaining.start.offset).until;

		queue->run = remaining;
		queue->run.insns = hwt_run_advance_to(&remaining, until);
		queue->run.size -= remaining.size;
	}
}

void hwt_event_queue_add_run(struct hwt_event_queue *queue, const struct hwt_run *run)
{
	struct hwt_run *held = &queue->run;

	if (queue->by_function) {
		send_by_function(queue, *run);
	} else if (held->insns && held->start.image == run->start.image &&
		   held->mode == run->mode &&
		   held->start.address + held->size == run->start.address) {
		held->size += run->size;
		held->insns += run->insns;
	} else {
		hwt_event_queue_flush(queue);
		*held = *run;
	}
}

void hwt_event_queue_split_block(struct hwt_event_queue *queue, struct hwt_block_ref ref)
{
	hwt_event_queue_add_run(queue,
				&(struct hwt_run){ hwt_block_location(ref), ref.block->size,
						   ref.block->insns, ref.block->region->mode });
}

void hwt_event_queue_begin_transfers(struct hwt_event_queue *queue, struct hwt_location start,
				     enum hwt_mode mode)
{
	hwt_event_queue_flush(queue);
	queue->transfers.start = start;
	queue->transfers.mode = mode;
	queue->transfers.start_insns = 0;
}

void hwt_event_queue_flush_transfers(struct hwt_event_queue *queue)
{
	struct hwt_transfer_batch *batch = &queue->transfers;
	struct hwt_worker_sink *sink = queue->sink;

	if (!batch->count)
		return;
	if (sink->gets_events) {
		sink->ops->transfers(sink->state, &sink->origin, batch, hwt_sink_output(sink));
		hwt_sink_after_event(sink);
	}

	const struct hwt_executed_transfer *last = &batch->items[batch->count - 1];
	batch->start = last->transfer->branch.to;
	batch->start_insns = last->path_insns + last->transfer->insns;
	batch->count = 0;
}

void hwt_event_queue_end_transfers(struct hwt_event_queue *queue, uint64_t end, uint32_t insns)
{
	const struct hwt_transfer_batch *batch = &queue->transfers;

	hwt_event_queue_flush_transfers(queue);
	if (queue->has_runs)
		queue->run = (struct hwt_run){ batch->start, end - batch->start.address,
					       insns - batch->start_insns, batch->mode };
}
