#include "record/signals.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"

/* timeout(1) and others signal both the process and its group, which is still one request. */
#define DUPLICATE_WITHIN_NS (500 * HWT_NS_PER_MS)

static int wakeup_fd = -1;
static sigset_t were_ignored;
static atomic_int command_pid;
static atomic_bool should_stop, wants_snapshot;
static _Atomic uint64_t first_request;

static void ask_to_stop(int number, bool is_from_terminal)
{
	int pid = command_pid;

	if (!first_request)
		first_request = hwt_now();
	if (!pid || hwt_now() - first_request > DUPLICATE_WITHIN_NS)
		should_stop = true;

	/*
	 * The command inherited the signals that we were started ignoring, so it gets SIGTERM for
	 * those. Signals from the terminal have reached it already.
	 */
	if (pid && sigismember(&were_ignored, number))
		kill(pid, SIGTERM);
	else if (pid && !is_from_terminal)
		kill(pid, number);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	int saved_errno = errno;

	(void)context;
	if (number == SIGUSR2)
		wants_snapshot = true;
	else if (number != SIGCHLD && number != SIGXFSZ && number != SIGPIPE)
		ask_to_stop(number, info->si_code == SI_KERNEL);
	eventfd_write(wakeup_fd, 1);
	errno = saved_errno;
}

enum hwt_status hwt_signals_catch(int *wakeup, struct hwt_error *err)
{
	/* The last two are caught so that the write fails, and can be explained. */
	static const int caught[] = { SIGHUP,  SIGINT,	SIGQUIT, SIGTERM,
				      SIGUSR2, SIGCHLD, SIGXFSZ, SIGPIPE };
	struct sigaction action = { .sa_sigaction = on_signal,
				    .sa_flags = SA_SIGINFO | SA_RESTART },
			 old;

	if (wakeup_fd < 0)
		wakeup_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (wakeup_fd < 0)
		return hwt_fail_errno(err, "cannot create an eventfd");
	for (size_t i = 0; i < HWT_COUNT(caught); i++) {
		bool is_ignored =
			sigaction(caught[i], NULL, &old) == 0 && old.sa_handler == SIG_IGN;

		if (is_ignored)
			sigaddset(&were_ignored, caught[i]);

		/*
		 * nohup must work. But SIGINT is always caught: a script's background job starts
		 * with it ignored, and scripts still send it to stop the job.
		 */
		if (!is_ignored || (caught[i] != SIGHUP && caught[i] != SIGQUIT))
			sigaction(caught[i], &action, NULL);
	}
	*wakeup = wakeup_fd;
	return HWT_OK;
}

void hwt_signals_forward_to(int pid)
{
	command_pid = pid;
}

bool hwt_signals_ask_to_stop(void)
{
	return should_stop;
}

bool hwt_signals_take_snapshot_request(void)
{
	return atomic_exchange(&wants_snapshot, false);
}
