/*
 * Tracks the forked children of a process that is traced through QEMU's log. A child writes into
 * its parent's log, where their blocks look alike, so the log is of no use until each child has
 * ended or has left QEMU by exec.
 */
#pragma once

#include <sys/stat.h>

#include "base/vec.h"

struct hwt_log_child {
	int pid;
	bool has_left; /* but its output may still be in the pipe */
};

/* A zeroed one is empty. */
struct hwt_log_children {
	struct stat qemu;
	size_t unseen; /* forked, but yet to make a system call */
	HWT_VEC(struct hwt_log_child) known;
};

/* The first call, which must be for the parent, also learns what QEMU is. */
bool hwt_log_is_in_qemu(struct hwt_log_children *children, int pid);

void hwt_log_note_child(struct hwt_log_children *children, int pid, bool exits);

/* Call this after each read that has emptied the pipe. */
void hwt_log_poll_children(struct hwt_log_children *children);

static inline bool hwt_log_is_mixed(const struct hwt_log_children *children)
{
	return children->unseen || children->known.count;
}
