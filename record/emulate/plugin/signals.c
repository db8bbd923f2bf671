/*
 * QEMU has no callback for a signal, so one is inferred when a block starts a registered handler.
 */
#include "base/signals.h"
#include "record/emulate/plugin/plugin.h"

#define FIRST_REALTIME_SIGNAL 32

atomic_uchar handler_filter[HANDLER_FILTER_SIZE];

/* By signal. x86-64 and AArch64 number signals and their flags alike, so the host's names serve. */
static struct {
	atomic_uint address;
	atomic_bool is_blocked_inside;
} handlers[LAST_SIGNAL + 1];

void signals_set_handler(int signal, uint64_t address, uint64_t flags)
{
	if (signal < 1 || signal > LAST_SIGNAL)
		return;
	handlers[signal].address = (uint32_t)address;

	/*
	 * QEMU renumbers the real-time signals on the host, and never blocks the two that it needs.
	 */
	handlers[signal].is_blocked_inside = !(flags & SA_NODEFER) &&
					     signal < FIRST_REALTIME_SIGNAL && signal != SIGSEGV &&
					     signal != SIGBUS;
	if (address > (uintptr_t)SIG_IGN)
		handler_filter[(uint32_t)address / 4 % HANDLER_FILTER_SIZE] = true;
}

/* A handler may also be called like any function. Then its signal is not blocked. */
static bool may_be_delivering(int signal)
{
	sigset_t blocked;

	return !handlers[signal].is_blocked_inside ||
	       pthread_sigmask(SIG_BLOCK, NULL, &blocked) != 0 || sigismember(&blocked, signal);
}

uint64_t signals_classify(uint32_t address)
{
	uint64_t flags = 0;

	for (int signal = 1; signal <= LAST_SIGNAL; signal++) {
		if (handlers[signal].address != address || !may_be_delivering(signal))
			continue;
		flags |= HWT_EMU_WORD_HANDLER |
			 (hwt_signal_is_fault(signal) ? HWT_EMU_WORD_FAULT : 0);
		termination_note_handler(signal);
	}
	return flags;
}
