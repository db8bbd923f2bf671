/*
 * Finds the thread IDs for QEMU's log, which only numbers vCPUs. Threads appear in /proc in the
 * order in which their vCPUs were made, and QEMU cannot get far enough ahead for one to start
 * and end unseen.
 */
#pragma once

#include "base/map.h"
#include "base/vec.h"

/* Set `pid`, and zero the rest. */
struct hwt_log_tids {
	int pid, made_up;
	struct hwt_map seen;
	HWT_VEC(int) born;
	size_t claimed;
};

/* Looks for new threads. Once the process has several, call this before each read of the log. */
void hwt_log_tids_scan(struct hwt_log_tids *tids);

/* Skips the unclaimed threads that exist now: QEMU's own, or those whose vCPUs were missed. */
void hwt_log_tids_skip(struct hwt_log_tids *tids);

/* Claims the next thread for a new vCPU. Returns a ticket, never 0, to resolve later. */
static inline size_t hwt_log_tids_claim(struct hwt_log_tids *tids)
{
	return ++tids->claimed;
}

/*
 * The ID of the claimed thread. If it is not known, this makes up one that the kernel never uses.
 */
int hwt_log_tids_resolve(struct hwt_log_tids *tids, size_t ticket);
