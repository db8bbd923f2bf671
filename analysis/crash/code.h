/* What the code at the end of a thread's trace says about why it ended there. Trace has no data. */
#pragma once

#include "decoders/events.h"

enum hwt_system_call {
	HWT_SYSCALL_UNKNOWN,
	HWT_SYSCALL_OTHER,
	HWT_SYSCALL_EXIT_GROUP, /* or execve, which ends the other threads too */
	HWT_SYSCALL_KILL,	/* and its kin for threads */
	HWT_SYSCALL_SIGPROCMASK,
	HWT_SYSCALL_SIGRETURN,
};

/*
 * Which call of Linux's the instruction makes, if the code just before it loads a constant number.
 */
enum hwt_system_call hwt_system_call_at(const struct hwt_location *location, enum hwt_mode mode);

enum hwt_fault_risk {
	HWT_NEVER_FAULTS,
	HWT_MAY_FAULT,
	HWT_ALWAYS_FAULTS, /* it is undefined, or a breakpoint */
};

enum hwt_fault_risk hwt_fault_risk_at(const struct hwt_location *location, enum hwt_mode mode);
