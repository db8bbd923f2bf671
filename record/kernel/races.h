/*
 * Detects a race in the drivers of CoreSight's shared sinks, up to Linux 7.3 at least.
 *
 * The last CPU to stop halts the sink, copies its trace out, and only then lets go of it. A CPU
 * that starts during the copy takes the sink to be running, so it stays halted until all have
 * stopped again. That trace is lost, and an ETR then hands over its old piece a second time. The
 * kernel flags neither. Only events that follow tasks start and stop by themselves like this.
 */
#pragma once

#include "record/kernel/live.h"
#include "record/recorder.h"

/* A task's switch onto a CPU, or a piece of trace (one AUX record) that the CPU collected. */
struct hwt_sink_event {
	uint64_t time;
	int cpu;
	size_t sink;

	/* Of a piece; `size` is 0 for a switch. */
	uint64_t offset, size, hash;
	uint64_t stopping_since; /* when its task left the CPU; 0 if the task is still there */
};

struct hwt_sink_history {
	struct hwt_sink_event last_piece;
	uint64_t switched_in_at;
	/* A bit for each CPU that had a switch: since that piece, and during it. */
	uint64_t cpus, cpus_before;
	bool is_halted;
};

/* A zeroed one is ready. */
struct hwt_races {
	HWT_VEC(struct hwt_sink_event) waiting; /* for all the rings to be read up to their time */
	uint64_t read_until, newest;
	HWT_VEC(struct hwt_sink_history) sinks;
};

void hwt_races_fini(struct hwt_races *races);

/* Takes a SWITCH or AUX record, with its trailer parsed, before its trace is released. */
enum hwt_status hwt_races_add(struct hwt_races *races, const struct hwt_record_plan *plan,
			      struct hwt_live_ring *ring, const struct hwt_record *record,
			      struct hwt_error *err);

/* After a pass over all rings: counts each race, and marks it in the file. */
enum hwt_status hwt_races_check(struct hwt_races *races, struct hwt_recorder *recorder,
				struct hwt_error *err);
