/* The kinds of signal. x86-64 and AArch64 number them alike, so the host's names serve. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Whether an instruction can cause the signal. */
static inline bool hwt_signal_is_fault(int signal)
{
	return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
	       signal == SIGTRAP || signal == SIGSYS;
}

/* Whether the signal means that the program went wrong, and not that it was told to stop. */
static inline bool hwt_signal_is_crash(int signal)
{
	return hwt_signal_is_fault(signal) || signal == SIGABRT;
}
