/*
 * Who ran which code when. One pass over the side-band builds these tables, and they are then
 * read-only, so workers can decode any part of a trace in any order.
 */
#pragma once

#include "image/space.h"
#include "perfdata/features.h"

/* A thread during a stretch in which its name and address space stay the same. */
struct hwt_task {
	uint64_t since; /* a stamp */
	int pid, tid;
	const char *comm;	 /* NULL if unknown */
	struct hwt_space *space; /* may be NULL */
};

/* A thread getting a CPU. */
struct hwt_switch {
	uint64_t stamp, time;
	int cpu, tid;
};

struct hwt_history {
	struct hwt_images images;
	struct hwt_space kernel;
	HWT_VEC(struct hwt_switch) switches; /* in order of time */

	HWT_VEC(struct hwt_change) changes; /* records waiting to be put in order */
	HWT_VEC(struct hwt_space *) spaces;
	struct hwt_map timelines; /* by tid */
	struct hwt_map schedules; /* by CPU */
	struct hwt_arena arena;
};

void hwt_history_init(struct hwt_history *history, const struct hwt_search_options *search);
void hwt_history_fini(struct hwt_history *history);

/* Takes what it needs from any record. */
enum hwt_status hwt_history_add_record(struct hwt_history *history, const struct hwt_record *record,
				       struct hwt_error *err);

/* After the last record: builds the tables. Stamps are times if `timed`, else file offsets. */
enum hwt_status hwt_history_complete(struct hwt_history *history,
				     const struct hwt_features *features, bool timed,
				     struct hwt_error *err);

/* A thread as it was at `stamp`. One that the recording never mentions has no name or code. */
struct hwt_task hwt_history_task(const struct hwt_history *history, int tid, uint64_t stamp);

/* What a task had at an address, in its own space or the kernel's. False if nothing. */
bool hwt_history_find(const struct hwt_history *history, struct hwt_view view, uint64_t address,
		      struct hwt_mapping *found);

/* The thread that last got `cpu` at or before `stamp`, or HWT_NONE. */
int hwt_history_running(const struct hwt_history *history, int cpu, uint64_t stamp);
