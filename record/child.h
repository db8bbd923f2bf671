/* The command being recorded. It is held before its exec, so that events can be opened on it. */
#pragma once

#include "base/error.h"
#include "perfdata/termination.h"

/* In a zeroed struct, there is no child. */
struct hwt_child {
	const char *path; /* borrowed until its exec */
	int pid;
	int gate;
	bool is_held, has_ended;
	int wait_status;
};

/* Both lists end with NULL. */
enum hwt_status hwt_child_prepare(struct hwt_child *child, const char *path,
				  const char *const *arguments, const char *const *environment,
				  struct hwt_error *err);

/* The first lets the child exec. The second waits for that exec, which may fail. */
void hwt_child_release(struct hwt_child *child);
enum hwt_status hwt_child_await_exec(struct hwt_child *child, struct hwt_error *err);

/* Returns whether the child has ended. With `wait`, blocks until it has. */
bool hwt_child_poll(struct hwt_child *child, bool wait);

/* Stores the exit status, for a caller that did the waitpid() itself. */
void hwt_child_note_end(struct hwt_child *child, int wait_status);

struct hwt_termination hwt_child_termination(const struct hwt_child *child);

/* Waits for it, if it exists. One that is still held ends without running. */
void hwt_child_fini(struct hwt_child *child);
