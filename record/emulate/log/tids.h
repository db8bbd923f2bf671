/*
 * The log numbers vCPUs, and never names a thread. But threads show up in /proc in the order in
 * which their vCPUs were made, and QEMU cannot get far enough ahead for one to come and go unseen.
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

/* Once there are threads, this is due before each read. */
void hwt_log_tids_look(struct hwt_log_tids *tids);

/* Those that there are now will never be claimed: QEMU's own, or ones whose vCPUs went unseen. */
void hwt_log_tids_pass_over(struct hwt_log_tids *tids);

/* For a new vCPU. Its ticket is never 0. */
static inline size_t hwt_log_tids_claim(struct hwt_log_tids *tids)
{
	return ++tids->claimed;
}

/* Where the ID is not known, this gives one that the kernel never does. */
int hwt_log_tids_redeem(struct hwt_log_tids *tids, size_t ticket);
