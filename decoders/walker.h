/*
 * The walker follows one worker's way through the code, and tells the sink of it. The protocols
 * say which way each branch went; the walker knows the thread, the time and the code.
 *
 * The fast engines move from spot to spot and bump counters in the graph. The libraries, and all
 * rare events, speak in plain addresses.
 */
#pragma once

#include "base/idset.h"
#include "decoders/graph.h"
#include "decoders/path_cache.h"
#include "decoders/segment.h"

/* What the user wants to see. A zeroed one selects everything. */
struct hwt_selection {
	struct hwt_idset cpus, pids, tids;
	bool by_time, by_thread;
	uint64_t from, until; /* nanoseconds, inclusive */
	uint64_t thread_key;
};

bool hwt_selection_admits(const struct hwt_selection *wanted, const struct hwt_origin *origin);

#define HWT_WALKER_EDGES 1024

struct hwt_walker {
	struct hwt_graph graph;
	struct hwt_path_cache paths;
	HWT_VEC(struct hwt_block *) touched; /* blocks with hits */

	/* Only these go to the thread's account, so the blocks keep their hits across switches. */
	struct {
		uint64_t instructions, branches;
	} unsettled;

	/* Counts of indirect calls and jumps. A collision sends the older edge to the sink. */
	struct hwt_edge {
		const struct hwt_block *from, *to;
		uint64_t times;
	} edges[HWT_WALKER_EDGES];
	uint16_t used_edges[HWT_WALKER_EDGES];
	size_t used_edge_count;

	struct hwt_branch batch[HWT_MOST_BRANCHES_AT_ONCE]; /* not yet given to the sink */
	size_t batch_size;

	/* All borrowed. */
	const struct hwt_history *history;
	const struct hwt_metadata *metadata;
	const struct hwt_selection *selection;
	const struct hwt_sink_ops *ops;
	void *sink;
	const struct hwt_segment *segment;
	struct hwt_segment_result *result;

	struct hwt_origin origin;
	struct hwt_run pending;		     /* not yet given to the sink */
	const struct hwt_region *pending_in; /* NULL unless a fast engine can add to it */
	uint64_t range_size, range_end; /* of the open range; 0 and anything if there is none */
	const struct hwt_aux_range *mark;
	const struct hwt_attribution *attribution; /* NULL if the segment has none */
	uint64_t order;	     /* of the current output, in the merge of streams */
	uint32_t generation; /* of a guest's code; the protocol sets it */
	bool stamp_is_exact;
	unsigned in_tx; /* HWT_BRANCH_IN_TX or 0 */
	bool running;	/* between a trace start and an end or gap */
	bool muted;	/* going over ground that has been reported already */
	bool timed;	/* every branch needs its time */
	bool batches, lists_runs, joins_runs, counts_ranges;
	bool selected;
	bool out_of_memory;
};

void hwt_walker_init(struct hwt_walker *walker, const struct hwt_history *history,
		     const struct hwt_metadata *metadata);
void hwt_walker_fini(struct hwt_walker *walker);

void hwt_walker_aim(struct hwt_walker *walker, const struct hwt_selection *selection,
		    const struct hwt_sink_ops *ops, void *sink);

/* Decodes a segment into `yield`, whose memory is reused. */
enum hwt_status hwt_walker_decode(struct hwt_walker *walker,
				  const struct hwt_protocol_ops *protocol,
				  const struct hwt_segment *segment, enum hwt_engine engine,
				  struct hwt_segment_result *result, struct hwt_error *err);

/* After the last segment: gives the sink the counts that are still held. False without memory. */
bool hwt_walker_finish(struct hwt_walker *walker);

void hwt_segment_result_fini(struct hwt_segment_result *result);

/* ---- For the protocols ---- */

/* `ticks` is 0 if the trace has not said. `at` points into the segment. */
void hwt_walker_set_time(struct hwt_walker *walker, uint64_t ticks, const uint8_t *at);

/*
 * Looks up thread and address space for the current time. `tid` is the trace's word, or HWT_NONE.
 * `address` is about to run, unless it is 0.
 */
void hwt_walker_locate(struct hwt_walker *walker, int tid, enum hwt_mode mode, uint64_t address);

/* Where the segment's next attribution after `at` begins; at the latest, where its bytes end. */
const uint8_t *hwt_walker_next_attribution(const struct hwt_walker *walker, const uint8_t *at);

/* The time from which hwt_walker_locate() would give a new answer; UINT64_MAX if that is not known
 * to happen. */
uint64_t hwt_walker_next_change(const struct hwt_walker *walker);

/* Execution is known to be at `address`: starts the trace, or if there is no code, a gap. */
bool hwt_walker_enter(struct hwt_walker *walker, uint64_t address);

/* `taken` says that the last of the instructions was a taken branch or a system call. */
void hwt_walker_run(struct hwt_walker *walker, uint64_t address, uint64_t size, uint64_t insns,
		    bool taken);

/* The same, said afterwards of the last instruction run. */
void hwt_walker_count_taken(struct hwt_walker *walker);

/* Runs the part of a block before `address`. False if no instruction of the block starts there. */
bool hwt_walker_run_until(struct hwt_walker *walker, struct hwt_block_ref ref, uint64_t address);

void hwt_walker_branch(struct hwt_walker *walker, unsigned flags, uint64_t from, uint64_t to);

/* Tracing ends. `flags` describe the branch or interrupt that ended it; `to` may be 0. */
void hwt_walker_stop(struct hwt_walker *walker, unsigned flags, uint64_t from, uint64_t to);

void hwt_walker_gap(struct hwt_walker *walker, enum hwt_gap_cause cause, uint64_t address,
		    uint64_t bytes);

static inline bool hwt_walker_wants(const struct hwt_walker *walker, unsigned hw_events)
{
	return walker->ops->hw_events & hw_events;
}

/* Only the address of its place need be set. */
void hwt_walker_hw_event(struct hwt_walker *walker, struct hwt_hw_event hw_event);

/* So many instructions ran from `address` on, by a path that the trace does not give. */
void hwt_walker_pathless(struct hwt_walker *walker, uint64_t address, uint64_t insns);

/* A fragment starts with `bytes` of trace that no sync point precedes. */
void hwt_walker_unsynced(struct hwt_walker *walker, uint64_t bytes);

/* A gap because the instruction at `address` cannot be read, with the reason for that. */
void hwt_walker_no_code(struct hwt_walker *walker, uint64_t address);

/* A gap because the trace cannot be followed from `spot`, unless there is no code there at all. */
void hwt_walker_stuck(struct hwt_walker *walker, struct hwt_block_ref ref);

/* ---- The hot path of the fast engines ---- */

/* The first and last instructions of a block that has code. */
static inline struct hwt_location hwt_block_location(struct hwt_block_ref ref)
{
	return (struct hwt_location){ hwt_block_start(ref), ref.block->region->image,
				      ref.block->offset };
}

static inline struct hwt_location hwt_block_last_location(struct hwt_block_ref ref)
{
	return (struct hwt_location){ hwt_block_last(ref), ref.block->region->image,
				      hwt_block_last(ref) - ref.bias };
}

/* How a block lies among the functions. Marks are set only for sinks that go by function. */
enum hwt_block_mark {
	HWT_MARKED = 1,
	HWT_JUMPS_WITHIN = 2,
	HWT_FALLS_OUT = 4,
};

void hwt_walker_list_block(struct hwt_walker *walker, struct hwt_block_ref ref);
void hwt_walker_touch(struct hwt_walker *walker, struct hwt_block *block);
void hwt_walker_replace_edge(struct hwt_walker *walker, struct hwt_edge *edge,
			     const struct hwt_block *from, const struct hwt_block *to);
struct hwt_block_ref hwt_walker_step_unlinked(struct hwt_walker *walker, struct hwt_block_ref from,
					      bool taken);
void hwt_walker_report_now(struct hwt_walker *walker, struct hwt_block_ref from,
			   struct hwt_block_ref to);

void hwt_walker_start_run(struct hwt_walker *walker, struct hwt_block_ref ref);
void hwt_walker_extend_range(struct hwt_walker *walker, uint64_t address, uint64_t size,
			     bool taken);
void hwt_walker_close_range(struct hwt_walker *walker);

/* The whole block ran. Here and below, `timed` must equal walker->timed. */
HWT_INLINE void hwt_walker_count(struct hwt_walker *walker, struct hwt_block_ref ref, bool taken,
				 bool timed)
{
	if (hwt_unlikely(!ref.block->hits[taken]++))
		hwt_walker_touch(walker, ref.block);
	walker->unsettled.instructions += ref.block->insns;
	walker->unsettled.branches += taken;
	if (hwt_unlikely(walker->counts_ranges))
		hwt_walker_extend_range(walker, hwt_block_start(ref), ref.block->size, taken);
	if (timed && hwt_unlikely(ref.block->last.marks & HWT_FALLS_OUT)) {
		hwt_walker_list_block(walker, ref);
	} else if (timed && walker->lists_runs) {
		if (ref.block->region != walker->pending_in)
			hwt_walker_start_run(walker, ref);
		walker->pending.size += ref.block->size;
		walker->pending.insns += ref.block->insns;
	}
}

HWT_INLINE void hwt_walker_report(struct hwt_walker *walker, struct hwt_block_ref from,
				  struct hwt_block_ref to)
{
	if (!walker->batches ||
	    hwt_unlikely(walker->batch_size == HWT_COUNT(walker->batch) || !to.block->region)) {
		hwt_walker_report_now(walker, from, to);
		return;
	}

	struct hwt_branch *branch = &walker->batch[walker->batch_size++];
	branch->flags = from.block->last.flags | walker->in_tx;
	branch->from = hwt_block_last_location(from);
	branch->to = hwt_block_location(to);
}

/* Runs a block whose exit is direct, and moves on. */
HWT_INLINE struct hwt_block_ref hwt_walker_step(struct hwt_walker *walker,
						struct hwt_block_ref from, bool taken, bool timed)
{
	struct hwt_block_ref to = { from.block->next[taken], from.bias };

	if (hwt_unlikely(!to.block))
		to = hwt_walker_step_unlinked(walker, from, taken);
	hwt_walker_count(walker, from, taken, timed);
	if (timed && taken && (from.block->last.marks & HWT_JUMPS_WITHIN) && walker->joins_runs)
		walker->pending.size += (uint64_t)from.block->last.displacement;
	else if (timed && taken)
		hwt_walker_report(walker, from, to);
	return to;
}

/* Completes the indirect branch that ends `from`, which has been counted. */
HWT_INLINE struct hwt_block_ref
hwt_walker_leap(struct hwt_walker *walker, struct hwt_block_ref from, uint64_t target, bool timed)
{
	struct hwt_block_ref to = hwt_graph_find(&walker->graph, target);

	if (!(from.block->last.flags & HWT_BRANCH_RETURN) || walker->counts_ranges) {
		uintptr_t slot = ((uintptr_t)from.block * 5 + (uintptr_t)to.block) /
				 sizeof(struct hwt_block);
		struct hwt_edge *edge = &walker->edges[slot % HWT_WALKER_EDGES];

		if (hwt_unlikely(edge->from != from.block || edge->to != to.block))
			hwt_walker_replace_edge(walker, edge, from.block, to.block);
		edge->times++;
	}
	if (timed)
		hwt_walker_report(walker, from, to);
	return to;
}
