#include "record/child.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

static volatile sig_atomic_t running_pid;

static void pass_on(int number, siginfo_t *info, void *context)
{
	int saved_errno = errno;

	(void)context;
	/* The terminal sends its signals to the whole group, so the child has those already. */
	if (running_pid && info->si_code != SI_KERNEL)
		kill(running_pid, number);
	errno = saved_errno;
}

static void do_nothing(int number)
{
	(void)number;
}

/* Handlers, unlike SIG_IGN, are not inherited across exec. What is ignored already stays so. */
static void catch_signals(void)
{
	static const int stopping[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	struct sigaction action = { .sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART },
			 old;

	for (size_t i = 0; i < HWT_COUNT(stopping); i++) {
		if (sigaction(stopping[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
			sigaction(stopping[i], &action, NULL);
	}
	signal(SIGXFSZ, do_nothing); /* so that the write fails, and can be explained */
	signal(SIGCHLD, SIG_DFL);    /* so that there is a status to collect */
}

enum hwt_status hwt_child_start(struct hwt_child *child, const char *const *arguments,
				const char *const *environment, struct hwt_error *err)
{
	*child = (struct hwt_child){ 0 };
	catch_signals();
	errno = posix_spawn(&child->pid, arguments[0], NULL, NULL, (char *const *)arguments,
			    (char *const *)environment);
	if (errno)
		return hwt_fail_errno(err, "cannot run %s", arguments[0]);
	running_pid = child->pid;
	return HWT_OK;
}

bool hwt_child_poll(struct hwt_child *child, bool wait)
{
	if (!child->has_ended &&
	    waitpid(child->pid, &child->wait_status, wait ? 0 : WNOHANG) != 0) {
		child->has_ended = true;
		running_pid = 0;
	}
	return child->has_ended;
}
