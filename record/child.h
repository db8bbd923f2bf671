/* The command being recorded. Only one can run at a time, since signals are the whole process's. */
#pragma once

#include "base/error.h"

struct hwt_child {
	int pid; /* 0 before it starts */
	bool has_ended;
	int wait_status;
};

/*
 * Until the child has ended, signals that ask the recorder to stop are passed on to it instead, so
 * that the recording is finished in good order. Both lists end with NULL.
 */
enum hwt_status hwt_child_start(struct hwt_child *child, const char *const *arguments,
				const char *const *environment, struct hwt_error *err);

/* Whether it has ended. With `wait`, that is always so. */
bool hwt_child_poll(struct hwt_child *child, bool wait);
