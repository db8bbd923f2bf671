/*
 * A forked child writes into its parent's log, and nothing there tells their blocks apart. So the
 * log is of no use until each child has ended or left QEMU, which this keeps track of.
 */
#pragma once

#include <sys/stat.h>

#include "base/vec.h"

struct hwt_log_child {
	int pid;
	bool has_left; /* but what it wrote may still be on its way */
};

/* A zeroed one is empty. */
struct hwt_log_children {
	struct stat qemu;
	size_t unheard; /* forked, but yet to make a system call */
	HWT_VEC(struct hwt_log_child) known;
};

/* The first call, which must be for the parent, also learns what QEMU is. */
bool hwt_log_is_in_qemu(struct hwt_log_children *children, int pid);

void hwt_log_hear_child(struct hwt_log_children *children, int pid, bool exits);

/* After each read that has emptied the pipe. */
void hwt_log_call_roll(struct hwt_log_children *children);

static inline bool hwt_log_is_mixed(const struct hwt_log_children *children)
{
	return children->unheard || children->known.count;
}
