/* Moves what the kernel has written from the rings to the file, and keeps the trace flowing. */
#pragma once

#include "record/kernel/races.h"

/* Set the first two members, and zero the rest. */
struct hwt_drain {
	struct hwt_recorder *recorder;
	struct hwt_live *live;

	struct hwt_buffer records;
	uint64_t last_reference;
	uint64_t last_trace_time; /* of the newest AUX record */
	bool has_traced_since_pause;
	int64_t task_count; /* the recorded threads that are alive, or more; set it at the start */
	struct hwt_races races;
};

void hwt_drain_fini(struct hwt_drain *drain);

/* One pass over all rings. AUX areas that are being overwritten are left alone. */
enum hwt_status hwt_drain_all(struct hwt_drain *drain, struct hwt_error *err);

/* Before any trace: drops the records that are waiting. */
void hwt_drain_discard(struct hwt_drain *drain);

/*
 * Re-enables the trace where the kernel has turned it off. If a retry must wait, lowers `*due`
 * to its time.
 */
enum hwt_status hwt_drain_restart_stalled(struct hwt_drain *drain, uint64_t *due,
					  struct hwt_error *err);

/* With the trace off: saves the newest bytes of every AUX area. */
enum hwt_status hwt_drain_snapshot(struct hwt_drain *drain, struct hwt_error *err);

/* Writes a PAUSE record after all the trace that has been drained. */
enum hwt_status hwt_drain_mark_pause(struct hwt_drain *drain, struct hwt_error *err);

/*
 * Call this with the trace off and drained, before enabling it again. It records the pause, and any
 * loss that the kernel did not report.
 */
enum hwt_status hwt_drain_resume(struct hwt_drain *drain, struct hwt_error *err);

/* With every event off: the last pass. */
enum hwt_status hwt_drain_finish(struct hwt_drain *drain, struct hwt_error *err);
