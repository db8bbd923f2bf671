/* Searches the slices of a survey for addresses and times. No pass may be running. */
#pragma once

#include "flow/survey/survey.h"

/* A run within a slice. */
struct hwt_numbered_run {
	struct hwt_run run;
	uint64_t first; /* the number of its first instruction */
	uint64_t time;	/* within the slice's times, and never less than the run's before it */
	uint64_t stamp;
};

/* `branch` gets those that follow one of the runs, and may be NULL. */
struct hwt_slice_visitor {
	void *context;
	void (*run)(void *context, const struct hwt_numbered_run *run);
	void (*branch)(void *context, const struct hwt_branch *branch);
};

/* Decodes the slice's segment, on the caller's thread. */
enum hwt_status hwt_slice_visit(struct hwt_flow *flow, const struct hwt_slice *slice,
				struct hwt_slice_visitor visitor, struct hwt_error *err);

/* The thread's first instruction at `time` or later, or else the end of its last slice. */
enum hwt_status hwt_scan_for_time(struct hwt_flow *flow, const struct hwt_surveyed_thread *thread,
				  uint64_t time, uint64_t *instruction, struct hwt_error *err);

struct hwt_address {
	uint64_t value;
};

struct hwt_addresses {
	struct hwt_address *items; /* sorted */
	size_t count, capacity;
};

/* It matches an instruction at one of the addresses, or with a stamp outside the range. */
struct hwt_scan {
	const struct hwt_addresses *addresses;
	uint64_t least_stamp, greatest_stamp;
	uint64_t first, end; /* of the instructions to look at */
	bool wants_last;
};

/* Sets `*instruction` to the first or last that matches, or to HWT_NO_INSTRUCTION. */
enum hwt_status hwt_scan_slice(struct hwt_flow *flow, const struct hwt_slice *slice,
			       const struct hwt_scan *scan, uint64_t *instruction,
			       struct hwt_error *err);

/* Locations in whole images, sorted by offset. Their addresses do not matter. */
struct hwt_locations {
	struct hwt_location *items;
	size_t count, capacity;
};

/*
 * Sets `ran[segment]` for each listed segment in which any thread ran code at one of the locations.
 * It only counts, on all workers, so it is many times faster than scanning them.
 */
enum hwt_status hwt_scan_segments(struct hwt_flow *flow, const struct hwt_segment_list *segments,
				  const struct hwt_locations *locations, bool *ran,
				  struct hwt_error *err);
