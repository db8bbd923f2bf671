/*
 * Detects calls of the trigger function, which ask for a snapshot. It sets hardware breakpoints on
 * the function in every thread, with ring buffers of their own.
 */
#pragma once

#include "aux/ring.h"
#include "record/kernel/host.h"
#include "record/recorder.h"

struct hwt_trigger_ring {
	int fd; /* borrowed */
	struct hwt_ring buffers;
};

/* Set the first two members, and zero the rest. */
struct hwt_trigger {
	struct hwt_recorder *recorder;
	const struct hwt_host *host;

	HWT_VEC(int) fds;
	HWT_VEC(struct hwt_trigger_ring) rings; /* one for each online CPU */
	struct hwt_buffer records;
};

/* For tasks that already run; or with no `threads`, for a function of the kernel. */
enum hwt_status hwt_trigger_arm(struct hwt_trigger *trigger, const struct hwt_idset *threads,
				struct hwt_error *err);

/* Releases the command, and holds it again until its code is loaded. On failure it is killed. */
enum hwt_status hwt_trigger_launch(struct hwt_trigger *trigger, struct hwt_error *err);

bool hwt_trigger_has_fired(const struct hwt_trigger *trigger);

/* Writes a TRIGGER record for each hit that is still wanted. */
enum hwt_status hwt_trigger_collect(struct hwt_trigger *trigger, struct hwt_error *err);

void hwt_trigger_fini(struct hwt_trigger *trigger);
