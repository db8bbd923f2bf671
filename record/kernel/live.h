/*
 * The open perf events of a plan (see plan.h): their descriptors and mapped rings, and the ioctls
 * that turn them on and off.
 */
#pragma once

#include "aux/ring.h"
#include "record/kernel/plan.h"

struct hwt_handle {
	int fd; /* -1 if the thread had gone, or the CPU has not been online */
	bool leads_group;
	uint64_t id; /* the id that the file lists */
};

/* The file's list of ids is fixed, so an event that opens later takes over one that is in it. */
struct hwt_id_alias {
	uint64_t actual, listed;
};

struct hwt_live_ring {
	const struct hwt_ring_plan *plan;
	struct hwt_ring buffers;
	HWT_VEC(size_t) instances; /* those that write to it; the owner is first */
	size_t task_count;	   /* how many of those, from the first, are bound to a task */
	bool has_trace;
	size_t watched; /* the first of those that has not hung up */
	HWT_VEC(struct hwt_id_alias) aliases;
	size_t sink; /* CoreSight: which of the plan's, once the AUX area is mapped */

	bool is_offline;
	bool is_busy;	    /* a recorded task is running, as far as its records have said */
	bool has_run;	    /* one has been switched in, until the flush clears this */
	uint64_t left_at;   /* the time of the last switch, if that took it off the CPU */
	uint64_t delivered; /* bytes that AUX records announced, until the flush has counted them */
	bool was_truncated; /* one of those records was truncated */
	bool was_cut_to_fit; /* the last AUX record filled the area */

	/* Records lost before tracing began that the kernel has yet to report. */
	uint64_t lost_before_trace;
	bool has_stalled;		/* the kernel has turned its trace off, or may have */
	bool has_reported_stall;	/* in a truncated AUX record */
	uint64_t retry_at, retry_delay; /* for a trace unit that will not start */
};

/* A zeroed one is closed. */
struct hwt_live {
	struct hwt_record_plan *plan;	    /* borrowed */
	HWT_VEC(struct hwt_handle) handles; /* one for each event instance */
	HWT_VEC(struct hwt_live_ring) rings;
	bool lacks_locked_memory; /* that is why opening failed */

	struct hwt_buffer filter; /* the plan's, with its files named by these descriptors */
	HWT_VEC(int) filter_files;
	uint64_t lost_by_closed_events;
};

/*
 * Adds the ids and the clock to the plan, and drops from its attrs what an older kernel lacks.
 * `log`, which may be NULL, gets each attr and each open.
 */
enum hwt_status hwt_live_open(struct hwt_live *live, struct hwt_record_plan *plan,
			      const struct hwt_host *host, struct hwt_buffer *log,
			      struct hwt_error *err);
void hwt_live_close(struct hwt_live *live);

/*
 * Reopens the CPU-wide events of a ring whose CPU has come online. The user's events stay disabled.
 */
enum hwt_status hwt_live_reopen(struct hwt_live *live, struct hwt_live_ring *ring,
				const struct hwt_host *host, struct hwt_error *err);

/* Maps the ring's AUX area, if it needs one and has none yet. */
enum hwt_status hwt_live_map_aux(struct hwt_live *live, struct hwt_live_ring *ring,
				 struct hwt_error *err);

/* Turns on or off the groups led by events of these roles, given as bits. */
void hwt_live_switch(const struct hwt_live *live, uint64_t roles, bool on);
void hwt_live_switch_ring(const struct hwt_live *live, const struct hwt_live_ring *ring,
			  uint64_t roles, bool on);

/* Turns just the trace event on or off: on one ring, or on all if `ring` is NULL. */
void hwt_live_switch_trace(const struct hwt_live *live, const struct hwt_live_ring *ring, bool on);

/* Stops and starts the ring's trace within one interrupt, so that nothing runs in between. */
enum hwt_status hwt_live_restart_trace(const struct hwt_live *live,
				       const struct hwt_live_ring *ring, struct hwt_error *err);

/* The sink that the ring's trace goes through, if that is a shared one; otherwise NULL. */
static inline struct hwt_cs_sink *hwt_live_shared_sink(const struct hwt_record_plan *plan,
						       const struct hwt_live_ring *ring)
{
	struct hwt_cs_sink *sink =
		ring->buffers.aux && plan->sinks.count ? &plan->sinks.items[ring->sink] : NULL;

	return sink && hwt_cs_sink_is_shared(sink) ? sink : NULL;
}

/* Before any trace: notes the records lost so far, since none of those can have been about it. */
void hwt_live_note_early_losses(struct hwt_live *live);

/* How many records did not fit their ring; 0 if the kernel is too old to say. */
uint64_t hwt_live_lost_records(const struct hwt_live *live);
