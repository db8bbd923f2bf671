/* A plan, opened: the events' descriptors and their mapped rings. */
#pragma once

#include "aux/ring.h"
#include "record/kernel/plan.h"

struct hwt_handle {
	int fd; /* -1 if the thread had gone */
	bool leads_group;
};

struct hwt_live_ring {
	const struct hwt_ring_plan *plan;
	struct hwt_ring buffers;
	HWT_VEC(size_t) openings; /* those that write to it; the owner is first */
	size_t task_count;	  /* how many of those, from the first, are bound to a task */
	bool has_trace;
	size_t watched; /* the first of those that has not hung up */

	bool has_stalled;		/* the kernel has turned its trace off, or may have */
	bool has_told_of_stall;		/* in a truncated AUX record */
	uint64_t retry_at, retry_delay; /* for a trace unit that will not start */
};

/* A zeroed one is closed. */
struct hwt_live {
	struct hwt_record_plan *plan;	    /* borrowed */
	HWT_VEC(struct hwt_handle) handles; /* one for each opening */
	HWT_VEC(struct hwt_live_ring) rings;
};

/* perf_event_open. */
int hwt_event_open(const struct hwt_perf_event *event, int tid, int cpu, int group_fd);

/*
 * Adds the ids and the clock to the plan, and drops from its attrs what an older kernel lacks.
 * `log`, which may be NULL, gets each attr and each open.
 */
enum hwt_status hwt_live_open(struct hwt_live *live, struct hwt_record_plan *plan,
			      const struct hwt_host *host, struct hwt_buffer *log,
			      struct hwt_error *err);
void hwt_live_close(struct hwt_live *live);

/* Turns on or off the groups led by events of these roles, given as bits. */
void hwt_live_switch(const struct hwt_live *live, uint64_t roles, bool on);

/* The trace event alone: on one ring, or with NULL on all. */
void hwt_live_switch_trace(const struct hwt_live *live, const struct hwt_live_ring *ring, bool on);

/* How many records did not fit their ring; 0 if the kernel is too old to say. */
uint64_t hwt_live_lost_records(const struct hwt_live *live);
