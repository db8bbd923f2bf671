/*
 * Infers which thread of a dead process is to blame, from where each one's trace ends. All of them
 * stop somewhere, since the kernel interrupts the innocent ones to kill them.
 */
#pragma once

#include "analysis/crash/thread_ends.h"

/* How well the end of a thread's trace shows that it crashed. */
enum hwt_evidence {
	HWT_EVIDENCE_NONE,
	HWT_EVIDENCE_MAY_FAULT, /* an exception at an instruction that can fault */

	/* The trace unit calls it a fault, but most page faults are harmless. */
	HWT_EVIDENCE_FAULTED,
	HWT_EVIDENCE_RAISED,  /* a system call that sends a signal */
	HWT_EVIDENCE_CERTAIN, /* an undefined instruction, or a jump to where no code is */
};

/* The threads of one process. */
struct hwt_dead_process {
	const struct hwt_recording *recording;
	const struct hwt_thread_end *ends;
	size_t count;
	int signal; /* 0 if it is not known */

	/* The ends have only their departures, so the evidence is the most that there can be. */
	bool lacks_details;
};

enum hwt_evidence hwt_evidence_of(const struct hwt_dead_process *process,
				  const struct hwt_thread_end *end);

/* Whether the exception came because no instruction could be fetched after the jump. */
bool hwt_has_bad_target(const struct hwt_thread_end *end, int signal);

/* Whether some thread may have ended the process by exit_group, and so without a signal. */
bool hwt_may_have_exited(const struct hwt_dead_process *process);
