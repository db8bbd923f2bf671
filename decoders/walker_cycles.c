/* Where the walker puts the trace's cycle counts: each on the instruction that ends its stretch. */
#include "decoders/walker_step.h"

void hwt_walker_forget_cycles(struct hwt_walker *walker)
{
	walker->due_cycles = 0;
	walker->counted_instructions = hwt_walker_instructions_passed(walker);
}

static void send_event(struct hwt_walker *walker, const struct hwt_hw_event *event)
{
	struct hwt_worker_sink *sink = &walker->sink;

	/* A joined run must stay whole, and such a sink only needs the count before the branch. */
	if (!walker->queue.by_function)
		hwt_event_queue_flush(&walker->queue);
	sink->ops->hw_event(sink->state, &sink->origin, event, hwt_sink_output(sink));
	hwt_sink_after_event(sink);
}

static void charge(struct hwt_walker *walker, struct hwt_location where, bool ends_there)
{
	struct hwt_worker_sink *sink = &walker->sink;
	struct hwt_cycle_sum count = {
		.counts = 1,
		.cycles = walker->due_cycles == HWT_UNKNOWN_CYCLES ? 0 : walker->due_cycles,
		.instructions =
			hwt_walker_instructions_passed(walker) - walker->counted_instructions,
	};

	hwt_walker_forget_cycles(walker);
	if (!hwt_walker_is_counted(walker))
		return;
	if (count.cycles && sink->ops->count_cycles)
		sink->out_of_memory |= !sink->ops->count_cycles(sink->state, &where, &count);
	if (hwt_walker_wants(walker, HWT_HW_EVENTS_CYCLES))
		send_event(walker, &(struct hwt_hw_event){ HWT_HW_EVENT_CYCLES, ends_there, where,
							   count.cycles });
}

void hwt_walker_charge_cycles(struct hwt_walker *walker, uint64_t address, bool ends_there)
{
	if (walker->due_cycles)
		charge(walker, hwt_graph_location(&walker->graph, address), ends_there);
}

void hwt_walker_charge_run(struct hwt_walker *walker, uint64_t address, uint64_t size,
			   uint64_t insns)
{
	struct hwt_run run = { hwt_graph_location(&walker->graph, address), size, insns,
			       walker->graph.mode };

	hwt_run_advance(&run, insns - 1);
	charge(walker, run.start, true);
}

void hwt_walker_charge_block(struct hwt_walker *walker, struct hwt_block_ref ref)
{
	charge(walker, hwt_block_last_location(ref), true);
}

/* The cursor adds its instructions to the counters only when it stops. */
void hwt_walker_charge_path(struct hwt_walker *walker, struct hwt_block_ref ref, uint64_t replayed)
{
	if (!walker->due_cycles)
		return;
	walker->counters.thread_instructions += replayed;
	hwt_walker_charge_block(walker, ref);
	walker->counters.thread_instructions -= replayed;
}
