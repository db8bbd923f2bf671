/*
 * The walker follows the flow through the code for one worker, and reports it to the worker's sink.
 * A protocol's decoder says which way each branch went. The walker knows the thread, the time and
 * the code, applies the selection, and keeps the counts.
 *
 * The functions here take plain addresses, and serve the reference engines and all rare events.
 * The fast engines mostly move from block to block: see decoders/walker_step.h.
 */
#pragma once

#include "decoders/context.h"
#include "decoders/path_cache.h"
#include "decoders/selection.h"
#include "decoders/superblocks.h"

/* Must not be moved after hwt_walker_init(), since its parts point to one another. */
struct hwt_walker {
	struct hwt_graph graph;
	struct hwt_path_cache paths;
	struct hwt_superblocks superblocks;
	struct hwt_counters counters;
	struct hwt_event_queue queue;
	struct hwt_context context;
	struct hwt_worker_sink sink;

	/* All borrowed. */
	const struct hwt_metadata *metadata;
	const struct hwt_selection *selection;
	const struct hwt_segment *segment;
	const struct hwt_segment_range *range; /* of selected instructions in it; may be NULL */

	size_t graph_limit; /* at that size, the graph is cleared before the next segment */
	bool wants_times;   /* every branch needs its time */
	bool counts_cycles; /* the trace has cycle counts, and the sink wants them */
	bool timed; /* either of those, so the engines must know where each block is in the trace */
	bool is_in_range;
	bool running;  /* between a start of tracing and an end or a gap */
	bool in_guest; /* a virtual machine has the CPU, so the host's mappings do not apply */
	struct hwt_memory_map host_map; /* what hwt_walker_locate() last found */

	uint64_t due_cycles;	       /* that await their instruction; may be HWT_UNKNOWN_CYCLES */
	uint64_t counted_instructions; /* of the segment, up to the last cycle count */

	/* The protocol sets these. */
	uint32_t generation; /* of a whole machine's code */
	unsigned in_tx;	     /* HWT_BRANCH_IN_TX or 0 */
	bool muted;	     /* it is going over trace again that has been reported already */
};

/* The two limits are in bytes. */
void hwt_walker_init(struct hwt_walker *walker, const struct hwt_history *history,
		     const struct hwt_metadata *metadata, size_t graph_limit,
		     size_t path_cache_limit);
void hwt_walker_fini(struct hwt_walker *walker);

/* Starts a pass. Whatever an earlier one left unreported is dropped. */
void hwt_walker_set_sink(struct hwt_walker *walker, const struct hwt_selection *selection,
			 const struct hwt_sink_ops *ops, void *sink);

/* Decodes a segment into `result`, whose memory is reused. */
enum hwt_status hwt_walker_decode(struct hwt_walker *walker,
				  const struct hwt_protocol_ops *protocol,
				  const struct hwt_segment *segment, enum hwt_engine engine,
				  struct hwt_segment_result *result, struct hwt_error *err);

/* Ends a pass: gives the sink the counts that are still held. False if memory ran out. */
bool hwt_walker_finish(struct hwt_walker *walker);

/* Between segments: gives the sink its counts, and frees all that it keeps about code. */
void hwt_walker_clear_caches(struct hwt_walker *walker);

/* ---- For the protocols ---- */

/* `at` points into the segment. `ticks` is the trace's clock there, or 0 if it is not known. */
void hwt_walker_set_time(struct hwt_walker *walker, uint64_t ticks, const uint8_t *at);

/*
 * Looks up the thread and its mappings for the current time. `tid` is the thread that the trace
 * names, or HWT_NONE. `address` is about to run, unless it is 0.
 */
void hwt_walker_locate(struct hwt_walker *walker, int tid, enum hwt_mode mode, uint64_t address);

/*
 * Says whether addresses are a virtual machine's from now on. Each segment starts in the host.
 * Report the instructions that ran before the change first, and look blocks up again after it.
 */
void hwt_walker_set_guest(struct hwt_walker *walker, bool in_guest);

/* The time from which hwt_walker_locate() would give a new answer, or UINT64_MAX if unknown. */
uint64_t hwt_walker_next_change(const struct hwt_walker *walker);

/* Execution is known to be at `address`: starts the trace, or if there is no code, a gap. */
bool hwt_walker_enter(struct hwt_walker *walker, uint64_t address);

/* Some instructions ran. `taken` says that the last was a taken branch or a system call. */
void hwt_walker_run(struct hwt_walker *walker, uint64_t address, uint64_t size, uint64_t insns,
		    bool taken);

/* The last instruction that ran turns out to have been a taken branch or a system call. */
void hwt_walker_count_taken(struct hwt_walker *walker);

/* Runs the part of a block before `address`. False if no instruction of the block starts there. */
bool hwt_walker_run_until(struct hwt_walker *walker, struct hwt_block_ref ref, uint64_t address);

void hwt_walker_branch(struct hwt_walker *walker, unsigned flags, uint64_t from, uint64_t to);

/* A VM entry or exit: `from` is on the current side, and `to` on the side that `to_guest` names. */
void hwt_walker_branch_across(struct hwt_walker *walker, unsigned flags, uint64_t from, uint64_t to,
			      bool to_guest);

/* Tracing ends. `flags` describe the branch or interrupt that ended it; `to` may be 0. */
void hwt_walker_stop(struct hwt_walker *walker, unsigned flags, uint64_t from, uint64_t to);

/* Before the branch of an exception. It does nothing for HWT_FAULT_NONE. */
void hwt_walker_fault(struct hwt_walker *walker, enum hwt_fault fault, uint64_t address);

void hwt_walker_gap(struct hwt_walker *walker, enum hwt_gap_cause cause, uint64_t address,
		    uint64_t bytes);

/*
 * A gap at a packet that no specification known to us defines. `skipped` bytes of trace are lost.
 */
void hwt_walker_unknown_packet(struct hwt_walker *walker, struct hwt_cursor packet,
			       uint64_t skipped);

/* A gap at an instruction whose effect on the flow is not known. */
void hwt_walker_unknown_insn(struct hwt_walker *walker, uint64_t address);

/*
 * A gap because the installed libipt or OpenCSD is known to go wrong here. `defect` is a string
 * constant that says so, such as "libipt before 2.1 does not know event trace".
 */
void hwt_walker_library_defect(struct hwt_walker *walker, const char *defect, uint64_t address,
			       uint64_t skipped);

/* Whether the sink wants any of that set of hardware events. */
static inline bool hwt_walker_wants(const struct hwt_walker *walker, unsigned hw_events)
{
	return walker->sink.ops->hw_events & hw_events;
}

/* Of the event's location, only the address need be set. */
void hwt_walker_hw_event(struct hwt_walker *walker, struct hwt_hw_event hw_event);

/* So many instructions ran from `address` on, by a path that the trace does not give. */
void hwt_walker_pathless(struct hwt_walker *walker, uint64_t address, uint64_t insns);

/* A fragment starts with `bytes` of trace that no sync point precedes. */
void hwt_walker_unsynced(struct hwt_walker *walker, uint64_t bytes);

/* A gap because the instruction at `address` cannot be read, with the reason for that. */
void hwt_walker_no_code(struct hwt_walker *walker, uint64_t address);

/* A gap because the trace does not fit the block, or because there is no code there at all. */
void hwt_walker_stuck(struct hwt_walker *walker, struct hwt_block_ref ref);

#define HWT_UNKNOWN_CYCLES UINT64_MAX

/*
 * A cycle count, which goes to the last instruction of the next run or block, or to the next branch
 * if that comes first. Cycles that pass with tracing off or in a gap are dropped.
 */
static inline void hwt_walker_add_cycles(struct hwt_walker *walker, uint64_t cycles)
{
	if (walker->counts_cycles && walker->running)
		walker->due_cycles += hwt_min(cycles, HWT_UNKNOWN_CYCLES - walker->due_cycles);
}

/* Gives them to `address` instead. `ends_there` is false if that instruction has yet to run. */
void hwt_walker_charge_cycles(struct hwt_walker *walker, uint64_t address, bool ends_there);

/* Gives them to the end of a block that a path cursor is at, after `replayed` instructions. */
void hwt_walker_charge_path(struct hwt_walker *walker, struct hwt_block_ref ref, uint64_t replayed);

/* In the segment so far, selected or not. */
static inline uint64_t hwt_walker_instructions_passed(const struct hwt_walker *walker)
{
	return walker->sink.result->totals.instructions + walker->counters.excluded_instructions +
	       walker->counters.thread_instructions;
}

/* The next count covers only what runs from now on. */
void hwt_walker_forget_cycles(struct hwt_walker *walker);

/* ---- For the walker's own files ---- */

/* Gives the cycles that are due to the last instruction of a run. */
void hwt_walker_charge_run(struct hwt_walker *walker, uint64_t address, uint64_t size,
			   uint64_t insns);

static inline bool hwt_walker_is_counted(const struct hwt_walker *walker)
{
	return !walker->sink.origin.is_excluded && !walker->muted;
}

static inline bool hwt_walker_is_reported(const struct hwt_walker *walker)
{
	return walker->sink.gets_events && !walker->muted;
}

static inline void hwt_walker_close_range(struct hwt_walker *walker)
{
	if (!walker->muted)
		hwt_counters_close_range(&walker->counters);
}
