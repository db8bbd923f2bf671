/*
 * Tells the recorder which signal ends the process, and why it came. QEMU has no callback for that,
 * but the thread that takes a fatal signal calls the C library's kill() to pass it on to QEMU
 * itself. The plugin is preloaded, so it stands in for that function, and for sigaction() too.
 */
#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/signals.h"
#include "perfdata/termination.h"
#include "record/emulate/plugin/plugin.h"

/* By signal. */
static struct {
	_Atomic enum hwt_signal_source pending;
	struct hwt_termination raised; /* if the pending one came from the process itself */
} signals[LAST_SIGNAL + 1];

/* The latest fault, or signal from outside, that the thread ran a handler for. */
static __thread struct {
	struct signal_frame frame;
	uint64_t position; /* of the thread, when the handler started */
	struct hwt_termination cause;
} handled;

/* The thread's latest access that the host refused. QEMU deals with some of those by itself. */
static __thread struct {
	uint64_t position, address;
	bool exists;
} refused __attribute__((tls_model("initial-exec")));

static void (*qemu_handler)(int signal, siginfo_t *info, void *context);

static void on_host_signal(int signal, siginfo_t *info, void *context)
{
	bool is_access = (signal == SIGSEGV || signal == SIGBUS) && info->si_code > 0;

	if (is_access) {
		refused.exists = info->si_code != SI_KERNEL;
		refused.address = (uintptr_t)info->si_addr - plugin.guest_base;
		refused.position = thread_position();
	} else if (info->si_code > 0 || info->si_pid != plugin.pid) {
		signals[signal].pending = HWT_SIGNAL_FROM_OUTSIDE;
	}
	qemu_handler(signal, info, context);
}

/* QEMU has one handler for all signals. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
QEMU_EXPORT int sigaction(int signal, const struct sigaction *action, struct sigaction *old)
{
	static __typeof__(sigaction) *_Atomic original;
	struct sigaction wrapped;

	if (!original)
		original = dlsym(RTLD_NEXT, "sigaction");
	if (!plugin.channel || !action || !(action->sa_flags & SA_SIGINFO) ||
	    action->sa_handler == SIG_DFL || action->sa_handler == SIG_IGN)
		return original(signal, action, old);
	if (!qemu_handler)
		qemu_handler = action->sa_sigaction;
	wrapped = *action;
	if (wrapped.sa_sigaction == qemu_handler)
		wrapped.sa_sigaction = on_host_signal;
	return original(signal, &wrapped, old);
}

static struct hwt_termination describe(int signal, enum hwt_signal_source source)
{
	return (struct hwt_termination){ plugin.pid, HWT_NONE, HWT_PROCESS_SIGNALLED, signal,
					 .source = source };
}

static struct hwt_termination blame_thread(int signal, enum hwt_signal_source source)
{
	struct hwt_termination end = describe(signal, source);

	end.tid = gettid();
	end.flags = registers_pc(&end.pc) ? HWT_TERMINATION_HAS_PC : 0;
	if (source == HWT_SIGNAL_FROM_FAULT && refused.exists &&
	    refused.position == thread_position()) {
		end.address = refused.address;
		end.flags |= HWT_TERMINATION_HAS_ADDRESS;
	}
	return end;
}

static bool is_handling(int signal)
{
	bool is_fault = handled.cause.source == HWT_SIGNAL_FROM_FAULT;

	return (is_fault ? hwt_signal_is_fault(signal) : signal == handled.cause.code) &&
	       registers_are_inside(&handled.frame);
}

/* A handler that raises its signal again is not to blame for it. */
void termination_note_raise(uint64_t number)
{
	int signal = (int)number;

	if (number < 1 || number > LAST_SIGNAL)
		return;
	signals[signal].raised =
		is_handling(signal) ? handled.cause : blame_thread(signal, HWT_SIGNAL_FROM_ITSELF);
	signals[signal].raised.code = signal;
	signals[signal].pending = HWT_SIGNAL_FROM_ITSELF;
}

/* It is called for each signal that shares the handler, and again if the handler's code is new. */
void termination_note_handler(int signal)
{
	bool is_from_outside =
		atomic_exchange(&signals[signal].pending, HWT_SIGNAL_SOURCE_UNKNOWN) ==
		HWT_SIGNAL_FROM_OUTSIDE;
	bool may_be_fault = hwt_signal_is_fault(signal) && handled.position != thread_position();
	struct signal_frame frame;

	if ((!is_from_outside && !may_be_fault) || !registers_find_signal_frame(&frame))
		return;
	handled.frame = frame;
	handled.position = thread_position();
	if (is_from_outside) {
		handled.cause = describe(signal, HWT_SIGNAL_FROM_OUTSIDE);
		return;
	}
	handled.cause = blame_thread(signal, HWT_SIGNAL_FROM_FAULT);
	handled.cause.pc = frame.pc;
	thread_send((struct hwt_emu_message){ .kind = HWT_EMU_FAULT, .address = frame.pc }, NULL);
}

static void report(int signal)
{
	enum hwt_signal_source source = signals[signal].pending;
	struct hwt_termination end = describe(signal, source);

	if (source == HWT_SIGNAL_FROM_ITSELF)
		end = signals[signal].raised;
	else if (!source && hwt_signal_is_fault(signal))
		end = blame_thread(signal, HWT_SIGNAL_FROM_FAULT);
	thread_send((struct hwt_emu_message){ .kind = HWT_EMU_TERMINATION, .size = sizeof(end) },
		    &end);
}

/* The guest's own calls of kill do not come here. QEMU also stops itself this way. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
QEMU_EXPORT int kill(pid_t pid, int signal)
{
	if (plugin.has_started && pid == plugin.pid && signal > 0 && signal <= LAST_SIGNAL &&
	    signal != SIGSTOP)
		report(signal);
	return (int)syscall(SYS_kill, pid, signal);
}
