/*
 * Finds whether a recording has a crash, and where. The recorder's account of how a process ended
 * comes first. What it does not say is inferred from the trace, and marked as such.
 */
#pragma once

#include "analysis/crash/inference.h"
#include "flow/stacks/backtrace.h"

enum hwt_crash_kind {
	HWT_CRASH_NONE,
	HWT_CRASH_FAULT,      /* the instruction did not finish */
	HWT_CRASH_BAD_TARGET, /* it was a jump, call or return, and no code could run at `target` */
	HWT_CRASH_RAISED,     /* it was a system call that sent the signal, as abort does */
	HWT_CRASH_KILLED,     /* no thread is known to be to blame, so there is no instruction */
};

/* A zeroed one says that there was no crash. */
struct hwt_crash {
	enum hwt_crash_kind kind;
	int signal;		  /* Linux's number; 0 if it is not known */
	enum hwt_fault exception; /* on M-profile, in place of a signal */
	int pid, tid;		  /* each may be HWT_NONE */

	struct hwt_origin
		origin; /* of that instruction; without `is_traced`, only its task is set */
	struct hwt_location ip;
	enum hwt_mode mode;
	uint64_t target;
	uint64_t address; /* whose access faulted */
	bool has_address;

	bool is_traced;		  /* the trace reaches the crash */
	bool is_inferred;	  /* the thread comes from the trace, and not from the recorder */
	bool is_from_outside;	  /* another process or the kernel sent the signal */
	bool may_be_from_outside; /* the trace would look the same */
	bool is_inexact;	  /* the fault may have come later in the block */
	bool was_handled; /* a signal handler ran, and the signal came again when it returned */

	struct hwt_suspects suspects; /* besides `tid` */
	size_t other_processes;	      /* that the recorder saw crash */

	/* The exception or system call as the trace has it, and any branch to a bad target. */
	struct hwt_branch event, jump;
};

/*
 * Of several crashes it finds the last, preferring the processes that the flow selects. Otherwise
 * the selection does not matter. The flow must have no plain cursor open, and keeps its summary.
 *
 * If that summary is of the whole trace, this decodes nothing unless there was a crash. If there is
 * none yet, only the processes that end near the end of the trace are searched for an unrecorded
 * one.
 */
enum hwt_status hwt_crash_find(struct hwt_flow *flow, struct hwt_crash *crash,
			       struct hwt_error *err);

/* The instruction and its callers, by a pass over the whole trace; nothing without `is_traced`. */
enum hwt_status hwt_crash_backtrace(struct hwt_flow *flow, const struct hwt_crash *crash,
				    struct hwt_callers *stack, struct hwt_error *err);
