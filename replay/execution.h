/*
 * Steps and runs a replayed process, in either direction. A step moves one thread and leaves the
 * others where they are. A run moves all to the moment of the first stop that any of them meets.
 */
#pragma once

#include "flow/seekable_merge.h"
#include "replay/breakpoints.h"
#include "replay/process.h"

/* The process's current thread is the one that stopped. */
struct hwt_stop {
	enum hwt_stop_kind {
		HWT_STOP_STEPPED,
		HWT_STOP_BREAKPOINT,
		HWT_STOP_GAP, /* it has been crossed */
		HWT_STOP_CRASH,

		/* For a breakpoint in the trampoline, which never runs. */
		HWT_STOP_HANDLER_RETURNED,
		HWT_STOP_END,
		HWT_STOP_INTERRUPTED,
		HWT_STOP_ARRIVED, /* where the user asked to go */

		/* GDB must read their list again, and then repeat its request. */
		HWT_STOP_LIBRARIES,
	} kind;
	enum hwt_direction direction;
	const struct hwt_missing_flow *why; /* of a gap */
};

struct hwt_ordered_slice {
	struct hwt_replay_order order; /* of its nearer end */
	const struct hwt_slice *slice;
	struct hwt_replay_thread *thread;
};

/* Set the first three members, and zero the rest. */
struct hwt_execution {
	struct hwt_process *process;
	bool (*is_interrupted)(void *context);
	void *context;

	struct hwt_breakpoints breakpoints;
	struct hwt_ordered_slices {
		struct hwt_ordered_slice *items;
		size_t count, capacity;
	} slices[2]; /* by direction, in the order in which a run meets them */
};

void hwt_execution_fini(struct hwt_execution *execution);

enum hwt_status hwt_execution_step(struct hwt_execution *execution,
				   struct hwt_replay_thread *thread, enum hwt_direction direction,
				   struct hwt_stop *stop, struct hwt_error *err);

/* Runs `only` that thread, or all if it is NULL. Forwards, it can stop where it stands. */
enum hwt_status hwt_execution_run(struct hwt_execution *execution, struct hwt_replay_thread *only,
				  enum hwt_direction direction, struct hwt_stop *stop,
				  struct hwt_error *err);

enum hwt_status hwt_execution_go_to(struct hwt_execution *execution,
				    struct hwt_replay_position position, struct hwt_stop *stop,
				    struct hwt_error *err);
