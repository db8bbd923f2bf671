/*
 * Finds whether a recording ends in a crash, and where. The recorder's account of how a process
 * ended comes first. What it does not say is inferred from the trace, and marked as such.
 */
#pragma once

#include "flow/flow.h"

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
	int signal;	  /* Linux's number; 0 if it is not known */
	int pid, tid;	  /* each may be HWT_NONE */
	bool is_inferred; /* the thread comes from the trace, and not from the recorder */

	struct hwt_origin origin; /* the stream, thread and time of that instruction */
	struct hwt_location ip;
	uint64_t target;
};

/*
 * Looks at the whole recording, whatever the flow's selection, and leaves the flow's summary as it
 * was. The flow must have no plain cursor open. It decodes only the ends of the trace, and nothing
 * if the recorder says that its command exited. Of several crashes, it finds the last.
 */
enum hwt_status hwt_crash_find(struct hwt_flow *flow, struct hwt_crash *crash,
			       struct hwt_error *err);
