#include "analysis/crash/blame.h"

#include "analysis/crash/code.h"
#include "base/clock.h"
#include "base/signals.h"

/* How long the other threads may run on after a call of exit_group. */
#define EXIT_LATENCY_NS (100 * HWT_NS_PER_MS)

static bool is_of_access(int signal)
{
	return signal == SIGSEGV || signal == SIGBUS;
}

/* Linux does not record munmap, so a library that has been unloaded still seems to be there. */
static bool may_have_left_code(const struct hwt_thread_end *end, int signal)
{
	const struct hwt_branch *jump = &end->jump;

	return is_of_access(signal) && jump->flags && jump->from.image != jump->to.image;
}

static bool has_nowhere_to_go(const struct hwt_departure *departure)
{
	const struct hwt_location *at = &departure->branch.from;

	return !at->image || (hwt_mode_is_a64(departure->mode) && at->address % 4);
}

bool hwt_has_bad_target(const struct hwt_thread_end *end, int signal)
{
	const struct hwt_departure *departure = &end->departure;

	return end->jump.flags &&
	       (has_nowhere_to_go(departure) || end->fault == HWT_FAULT_FETCH ||
		(may_have_left_code(end, signal) &&
		 hwt_fault_risk_at(&departure->branch.from, departure->mode) == HWT_NEVER_FAULTS));
}

static enum hwt_evidence evidence_of_exception(const struct hwt_dead_process *process,
					       const struct hwt_thread_end *end)
{
	const struct hwt_departure *departure = &end->departure;
	const struct hwt_etm_cpu *etm = departure->origin.stream->etm;
	enum hwt_fault_risk risk = hwt_fault_risk_at(&departure->branch.from, departure->mode);
	bool names_faults = etm && etm->kind != HWT_ETM_V3;

	if (names_faults && !end->fault && !process->lacks_details)
		return HWT_EVIDENCE_NONE;
	if (has_nowhere_to_go(departure) || risk == HWT_ALWAYS_FAULTS)
		return HWT_EVIDENCE_CERTAIN;

	/* Earlier versions of the emulator ended every thread that was killed with a fault. */
	if (names_faults && !process->recording->emulator)
		return HWT_EVIDENCE_FAULTED;
	return risk == HWT_MAY_FAULT || (process->signal && !is_of_access(process->signal)) ||
			       may_have_left_code(end, process->signal)
		       ? HWT_EVIDENCE_MAY_FAULT
		       : HWT_EVIDENCE_NONE;
}

enum hwt_evidence hwt_evidence_of(const struct hwt_dead_process *process,
				  const struct hwt_thread_end *end)
{
	const struct hwt_departure *departure = &end->departure;
	bool may_be_fault = !process->signal || hwt_signal_is_fault(process->signal);

	if (hwt_departure_is_exception(departure))
		return may_be_fault ? evidence_of_exception(process, end) : HWT_EVIDENCE_NONE;
	if (!hwt_departure_is_syscall(departure))
		return HWT_EVIDENCE_NONE;
	if (hwt_fault_risk_at(&departure->branch.from, departure->mode) == HWT_ALWAYS_FAULTS)
		return may_be_fault ? HWT_EVIDENCE_CERTAIN : HWT_EVIDENCE_NONE;

	enum hwt_system_call call = hwt_system_call_at(&departure->branch.from, departure->mode);
	if (process->lacks_details &&
	    (call == HWT_SYSCALL_SIGRETURN || call == HWT_SYSCALL_SIGPROCMASK))
		return HWT_EVIDENCE_CERTAIN;
	return call == HWT_SYSCALL_KILL ? HWT_EVIDENCE_RAISED : HWT_EVIDENCE_NONE;
}

/* 0 without real times. */
static uint64_t last_time_of(const struct hwt_dead_process *process)
{
	const struct hwt_recording *recording = process->recording;
	const struct hwt_timebase *timebase = &recording->metadata.timebase;
	uint64_t last = 0;

	if (recording->emulator || !timebase->trace_has_ticks || !timebase->conv.valid)
		return 0;
	for (size_t i = 0; i < process->count; i++)
		last = hwt_max(last, process->ends[i].departure.origin.time);
	return last;
}

bool hwt_may_have_exited(const struct hwt_dead_process *process)
{
	uint64_t last_time = last_time_of(process);

	for (size_t i = 0; i < process->count; i++) {
		const struct hwt_departure *departure = &process->ends[i].departure;

		if (hwt_departure_is_exception(departure))
			continue;
		if (!hwt_departure_is_syscall(departure))
			return true;

		enum hwt_system_call call =
			hwt_system_call_at(&departure->branch.from, departure->mode);
		if (call == HWT_SYSCALL_EXIT_GROUP ||
		    (call == HWT_SYSCALL_UNKNOWN &&
		     departure->origin.time + EXIT_LATENCY_NS > last_time))
			return true;
	}
	return false;
}
