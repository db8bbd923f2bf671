/*
 * Which threads ended during the recording, and what the recorder knew of how their processes did.
 */
#pragma once

#include "base/vec.h"
#include "perfdata/termination.h"

/* The kernel's EXIT record, which does not say why. */
struct hwt_thread_exit {
	int pid, tid, parent_pid;
	uint64_t file_offset;
};

/* A zeroed one is empty. */
struct hwt_exits {
	HWT_VEC(struct hwt_thread_exit) threads; /* once complete, by process */
	HWT_VEC(struct hwt_termination)
	terminations; /* in file order; the command has one at most */
};

/* Ignores all but EXIT and TERMINATION records. */
enum hwt_status hwt_exits_add_record(struct hwt_exits *exits, const struct hwt_record *record,
				     struct hwt_error *err);
void hwt_exits_complete(struct hwt_exits *exits);
void hwt_exits_fini(struct hwt_exits *exits);

/* The exit of a process's first thread, or NULL. */
const struct hwt_thread_exit *hwt_exits_of_process(const struct hwt_exits *exits, int pid);

/* NULL in perf's files, in those of older versions, and if there was no command. */
const struct hwt_termination *hwt_exits_of_command(const struct hwt_exits *exits);
