#include "record/child.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/signals.h"

#define COULD_NOT_RUN 127

static void run_when_released(int gate, const char *path, const char *const *arguments,
			      const char *const *environment)
{
	char go;

	if (read(gate, &go, 1) == 1) {
		execvpe(path, (char *const *)arguments, (char *const *)environment);

		int cause = errno;
		send(gate, &cause, sizeof(cause), MSG_NOSIGNAL);
	}
	_exit(COULD_NOT_RUN);
}

enum hwt_status hwt_child_prepare(struct hwt_child *child, const char *path,
				  const char *const *arguments, const char *const *environment,
				  struct hwt_error *err)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return hwt_fail_errno(err, "cannot run %s", path);

	int pid = fork();
	if (pid == 0) {
		close(ends[0]);
		run_when_released(ends[1], path, arguments, environment);
	}
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return hwt_fail_errno(err, "cannot run %s", path);
	}
	*child = (struct hwt_child){ .path = path, .pid = pid, .gate = ends[0], .is_held = true };
	hwt_signals_forward_to(pid);
	return HWT_OK;
}

void hwt_child_release(struct hwt_child *child)
{
	send(child->gate, "", 1, MSG_NOSIGNAL); /* if it was killed meanwhile, its status says so */
}

static void close_gate(struct hwt_child *child)
{
	if (child->is_held)
		close(child->gate);
	child->is_held = false;
}

enum hwt_status hwt_child_await_exec(struct hwt_child *child, struct hwt_error *err)
{
	int cause = 0;
	bool has_failed =
		read(child->gate, &cause, sizeof(cause)) > 0; /* exec closes the other end */

	close_gate(child);
	errno = cause;
	return has_failed ? hwt_fail_errno(err, "cannot run %s", child->path) : HWT_OK;
}

void hwt_child_note_end(struct hwt_child *child, int wait_status)
{
	hwt_signals_forward_to(0);
	child->has_ended = true;
	child->wait_status = wait_status;
}

bool hwt_child_poll(struct hwt_child *child, bool wait)
{
	int status = 0;

	if (!child->has_ended && waitpid(child->pid, &status, wait ? 0 : WNOHANG) != 0)
		hwt_child_note_end(child, status);
	return child->has_ended;
}

struct hwt_termination hwt_child_termination(const struct hwt_child *child)
{
	struct hwt_termination end = { child->pid, HWT_NONE, .flags = HWT_TERMINATION_OF_COMMAND };
	int status = child->wait_status;

	if (child->has_ended) {
		end.state = WIFSIGNALED(status) ? HWT_PROCESS_SIGNALLED : HWT_PROCESS_EXITED;
		end.code = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
	}
	return end;
}

void hwt_child_fini(struct hwt_child *child)
{
	close_gate(child);
	if (child->pid)
		hwt_child_poll(child, true);
}
