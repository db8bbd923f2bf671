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

/* By signal: where the pending one came from, and where the one did that a handler last got. */
static struct {
	_Atomic enum hwt_signal_source pending, handled;
	int sender; /* with `pc`, if it came from the process itself */
	uint64_t pc;
} signals[LAST_SIGNAL + 1];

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

void termination_note_raise(uint64_t signal)
{
	if (signal < 1 || signal > LAST_SIGNAL)
		return;
	signals[signal].sender = gettid();
	registers_pc(&signals[signal].pc);
	signals[signal].pending = HWT_SIGNAL_FROM_ITSELF;
}

void termination_note_handler(int signal)
{
	signals[signal].handled =
		atomic_exchange(&signals[signal].pending, HWT_SIGNAL_SOURCE_UNKNOWN);
}

/* A handler that raises its signal again is not to blame for it. */
static enum hwt_signal_source source_of(int signal)
{
	enum hwt_signal_source source = signals[signal].pending;

	if (source == HWT_SIGNAL_FROM_ITSELF && signals[signal].handled == HWT_SIGNAL_FROM_OUTSIDE)
		return HWT_SIGNAL_FROM_OUTSIDE;
	if (source == HWT_SIGNAL_FROM_ITSELF && syscalls_last_was_sigreturn() &&
	    hwt_signal_is_fault(signal))
		return HWT_SIGNAL_FROM_FAULT;
	return !source && hwt_signal_is_fault(signal) ? HWT_SIGNAL_FROM_FAULT : source;
}

static void report(int signal)
{
	struct hwt_termination end = { plugin.pid, HWT_NONE, HWT_PROCESS_SIGNALLED, signal,
				       .source = source_of(signal) };

	if (end.source == HWT_SIGNAL_FROM_ITSELF) {
		end.tid = signals[signal].sender;
		end.pc = signals[signal].pc;
		end.flags = end.pc ? HWT_TERMINATION_HAS_PC : 0;
	} else if (end.source == HWT_SIGNAL_FROM_FAULT) {
		end.tid = gettid();
		end.flags = registers_pc(&end.pc) ? HWT_TERMINATION_HAS_PC : 0;
		if (refused.exists && refused.position == thread_position()) {
			end.address = refused.address;
			end.flags |= HWT_TERMINATION_HAS_ADDRESS;
		}
	}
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
