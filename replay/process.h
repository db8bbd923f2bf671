/*
 * The process that is replayed, for as long as it ran one program, and where each of its threads
 * stands. A thread stands before an instruction, as it does when a debugger has stopped it.
 */
#pragma once

#include "analysis/crash/crash.h"
#include "base/call_id.h"
#include "replay/stack.h"

struct hwt_replay_thread {
	const struct hwt_surveyed_thread *trace;
	unsigned id; /* for GDB: its thread ID, unless some are not known */

	uint64_t instruction; /* from the trace's `first` to its `end`, where the thread is over */
	bool is_at_fault;     /* it stands before that, at the instruction that did not finish */
};

/* Where a thread could stand. */
struct hwt_replay_position {
	struct hwt_replay_thread *thread; /* NULL for nowhere */
	uint64_t instruction;
	bool is_at_fault;
};

/* Orders the instructions of different threads: by time, and then as the streams were merged. */
struct hwt_replay_order {
	uint64_t time, slice;
};

static inline int hwt_replay_order_compare(struct hwt_replay_order a, struct hwt_replay_order b)
{
	return a.time != b.time ? hwt_compare(a.time, b.time) : hwt_compare(a.slice, b.slice);
}

/* A zeroed one is closed. Must not be moved once it has been opened. */
struct hwt_process {
	struct hwt_flow *flow; /* borrowed */
	struct hwt_survey survey;
	struct hwt_excerpts excerpts;
	const struct hwt_arch *arch;
	struct hwt_modules modules;

	HWT_VEC(struct hwt_replay_thread) threads; /* in the survey's order */
	struct hwt_replay_thread *current;	   /* the one that last stopped */

	struct hwt_crash crash;			   /* none, unless it is this process's */
	struct hwt_replay_position crash_position; /* nowhere if it is not among what is replayed */

	struct hwt_stack_layout layout;
	struct hwt_replay_position laid_out; /* what that is for */
	struct hwt_surveyed_instruction shown;
};

/*
 * Chooses the process, and stands at the first instruction of `call` if that is not NULL. Otherwise
 * it stands at the crash, or else at the last instruction that is selected. If there is none, it
 * succeeds with no threads.
 */
enum hwt_status hwt_process_open(struct hwt_process *process, struct hwt_flow *flow,
				 const struct hwt_call_id *call, struct hwt_error *err);
void hwt_process_close(struct hwt_process *process);

static inline struct hwt_replay_position hwt_position_of(struct hwt_replay_thread *thread)
{
	return (struct hwt_replay_position){ thread, thread->instruction, thread->is_at_fault };
}

static inline bool hwt_position_equals(struct hwt_replay_position a, struct hwt_replay_position b)
{
	return a.thread == b.thread && a.instruction == b.instruction &&
	       a.is_at_fault == b.is_at_fault;
}

/* The instruction there, without its stack. A thread that is over shows its last. */
enum hwt_status hwt_process_look(struct hwt_process *process, struct hwt_replay_position position,
				 struct hwt_surveyed_instruction *instruction,
				 struct hwt_error *err);

/* Makes `layout` and `shown` those of the thread. */
enum hwt_status hwt_process_show(struct hwt_process *process, struct hwt_replay_thread *thread,
				 struct hwt_error *err);

/* Appends as many as are known of `size` bytes, as the thread last shown sees them. */
void hwt_process_read(const struct hwt_process *process, uint64_t address, size_t size,
		      struct hwt_buffer *out);

/* Moves one thread, which becomes the current one. */
void hwt_process_put(struct hwt_process *process, struct hwt_replay_position position);

/* The thread's first instruction that is not before `order`, within its `first` and `end`. */
enum hwt_status hwt_process_find_order(struct hwt_process *process,
				       const struct hwt_replay_thread *thread,
				       struct hwt_replay_order order, uint64_t *instruction,
				       struct hwt_error *err);

/* Moves one thread, and the others to where they were at that moment. */
enum hwt_status hwt_process_go_to(struct hwt_process *process, struct hwt_replay_position position,
				  struct hwt_error *err);

/* Finds a call's first instruction. It fails if that is not in this process. */
enum hwt_status hwt_process_find_call(struct hwt_process *process, const struct hwt_call_id *id,
				      struct hwt_replay_position *position, struct hwt_error *err);
