/*
 * Requests to a running recording, such as to pause or take a snapshot. They come from a signal,
 * from perf's control protocol, or from the timer that delays the start.
 */
#pragma once

#include <poll.h>

#include "base/notes.h"
#include "record/child.h"

enum hwt_request {
	HWT_REQUEST_NONE,
	HWT_REQUEST_ENABLE,
	HWT_REQUEST_DISABLE,
	HWT_REQUEST_SNAPSHOT,
	HWT_REQUEST_STOP,
};

#define HWT_CONTROL_FDS 2

/* A zeroed one is closed. */
struct hwt_control {
	bool is_open, is_by_fifo, needs_ack;
	int wakeup, commands, acks; /* the last two may be -1 */
	char unread[256];
	size_t unread_size;
	uint64_t enable_at; /* by hwt_now(); 0 for never */
};

/* Also catches signals. `spec` is perf's: "fifo:PATH[,ACK_PATH]", "fd:N[,ACK_N]", or NULL. */
enum hwt_status hwt_control_open(struct hwt_control *control, const char *spec,
				 struct hwt_error *err);
void hwt_control_close(struct hwt_control *control);

/* Fills in the descriptors to poll for the next request. */
void hwt_control_watch(const struct hwt_control *control,
		       struct pollfd fds[static HWT_CONTROL_FDS]);

/*
 * Never waits. Each call acknowledges the previous request, so carry that out first. `child` need
 * not exist; the command "stop" ends it.
 */
enum hwt_request hwt_control_next(struct hwt_control *control, const struct hwt_child *child,
				  struct hwt_notes *notes);

/* Acknowledges the last command, if that has not been done yet. */
void hwt_control_acknowledge(struct hwt_control *control);
