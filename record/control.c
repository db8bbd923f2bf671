#include "record/control.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/causes.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "record/signals.h"

static enum hwt_status open_end(bool is_fifo, struct hwt_cursor name, int *fd,
				struct hwt_error *err)
{
	char path[PATH_MAX];
	struct stat status;
	uint64_t number;

	snprintf(path, sizeof(path), "%.*s", HWT_TEXT_ARGUMENTS(name));
	if (!is_fifo) {
		if (hwt_text_is_number(name, 10, &number) && number <= INT_MAX)
			*fd = fcntl((int)number, F_DUPFD_CLOEXEC, 0);
		return *fd >= 0 ? HWT_OK
				: hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_CONTROL,
					       "'%s' is not an open descriptor", path);
	}
	if (stat(path, &status) != 0 || !S_ISFIFO(status.st_mode))
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_CONTROL,
				    "'%s' is not a FIFO; make it with mkfifo", path);

	/* With both ends open, we never block on the other side, or see it disconnect. */
	*fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	return *fd >= 0 ? HWT_OK : hwt_fail_errno(err, "cannot open %s", path);
}

enum hwt_status hwt_control_open(struct hwt_control *control, const char *spec,
				 struct hwt_error *err)
{
	*control = (struct hwt_control){ .is_open = true, .commands = -1, .acks = -1 };
	HWT_TRY(hwt_signals_catch(&control->wakeup, err));
	if (!spec)
		return HWT_OK;

	struct hwt_cursor rest = hwt_text_of(spec);
	bool is_fifo = control->is_by_fifo = hwt_text_take(&rest, "fifo:");

	if (!is_fifo && !hwt_text_take(&rest, "fd:"))
		return hwt_fail_for(
			err, HWT_ERR_USAGE, HWT_CAUSE_CONTROL_SYNTAX,
			"a control channel is fifo:PATH[,ACK_PATH] or fd:N[,ACK_N], not '%s'",
			spec);
	HWT_TRY(open_end(is_fifo, hwt_cursor_split(&rest, strcspn((const char *)rest.at, ",")),
			 &control->commands, err));
	return hwt_text_take(&rest, ",") ? open_end(is_fifo, rest, &control->acks, err) : HWT_OK;
}

/* A FIFO forgets its contents when it is closed, and a script may not have opened it yet. */
static void wait_for_ack_to_be_read(const struct hwt_control *control)
{
	uint64_t deadline = hwt_now() + HWT_NS_PER_SECOND;
	int unread = 0; /* a shell's `read` leaves the NUL unread */

	while (ioctl(control->acks, FIONREAD, &unread) == 0 && unread > 1 && hwt_now() < deadline)
		usleep(1000);
}

void hwt_control_close(struct hwt_control *control)
{
	if (!control->is_open)
		return;
	if (control->is_by_fifo && control->acks >= 0)
		wait_for_ack_to_be_read(control);
	hwt_close(&control->commands);
	hwt_close(&control->acks);
	control->is_open = false;
}

void hwt_control_watch(const struct hwt_control *control, struct pollfd fds[static HWT_CONTROL_FDS])
{
	fds[0] = (struct pollfd){ .fd = control->wakeup, .events = POLLIN };
	fds[1] = (struct pollfd){ .fd = control->commands, .events = POLLIN };
}

void hwt_control_acknowledge(struct hwt_control *control)
{
	/* perf sends the NUL too, and its users count on five bytes. */
	static const char ack[] = "ack\n";

	if (control->needs_ack && control->acks >= 0)
		(void)!write(control->acks, ack, sizeof(ack));
	control->needs_ack = false;
}

static void read_commands(struct hwt_control *control)
{
	struct pollfd watch = { .fd = control->commands, .events = POLLIN };
	size_t room = sizeof(control->unread) - 1 - control->unread_size;

	if (control->commands < 0 || !room || poll(&watch, 1, 0) <= 0)
		return;

	ssize_t got = read(control->commands, control->unread + control->unread_size, room);
	if (got > 0)
		control->unread_size += (size_t)got;
	else
		hwt_close(&control->commands);
	control->unread[control->unread_size] = '\0';
}

/* A command ends at a newline or a NUL; or, as in perf, where its writer stopped. */
static bool take_command(struct hwt_control *control, char command[static 64])
{
	read_commands(control);
	if (!control->unread_size)
		return false;

	size_t length = strcspn(control->unread, "\n"),
	       used = hwt_min(length + 1, control->unread_size);
	struct hwt_cursor text = hwt_text_trim(hwt_cursor_over(control->unread, length));

	snprintf(command, 64, "%.*s", HWT_TEXT_ARGUMENTS(text));
	control->unread_size -= used;
	memmove(control->unread, control->unread + used, control->unread_size + 1);
	return true;
}

static enum hwt_request interpret(const char *command, struct hwt_notes *notes)
{
	static const char *const names[] = { "ping", "enable", "disable", "snapshot", "stop" };

	for (enum hwt_request request = 0; request < HWT_COUNT(names); request++) {
		if (strcmp(command, names[request]) == 0)
			return request;
	}
	if (*command)
		hwt_note(notes, HWT_NOTE_NOTICE,
			 "ignored the control command '%s'; there are enable, disable, snapshot, "
			 "stop and ping",
			 command);
	return HWT_REQUEST_NONE;
}

static enum hwt_request next_command(struct hwt_control *control, struct hwt_notes *notes)
{
	enum hwt_request request = HWT_REQUEST_NONE;
	char command[64];

	while (!request && take_command(control, command)) {
		request = interpret(command, notes);
		control->needs_ack = *command;
		if (!request)
			hwt_control_acknowledge(control);
	}
	return request;
}

enum hwt_request hwt_control_next(struct hwt_control *control, const struct hwt_child *child,
				  struct hwt_notes *notes)
{
	eventfd_t ignored;

	hwt_control_acknowledge(control);
	eventfd_read(control->wakeup, &ignored);
	if (hwt_signals_take_snapshot_request())
		return HWT_REQUEST_SNAPSHOT;
	if (hwt_signals_ask_to_stop())
		return HWT_REQUEST_STOP;
	if (control->enable_at && hwt_now() >= control->enable_at) {
		control->enable_at = 0;
		return HWT_REQUEST_ENABLE;
	}

	enum hwt_request request = next_command(control, notes);
	if (request == HWT_REQUEST_STOP && child->pid && !child->has_ended)
		kill(child->pid, SIGTERM);
	return request;
}
