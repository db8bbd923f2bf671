/*
 * Finds the threads of CoreSight trace that has no context IDs. The CPU's switch records give its
 * time slices in order, and the trace shows where the kernel switched from one to the next.
 */
#pragma once

#include "flow/candidates.h"
#include "input/streams.h"

/* A thread's time on a CPU. Its stamps are inclusive. */
struct hwt_timeslice {
	uint64_t from, until;
	int tid; /* HWT_NONE if the records do not say */
};

/* A zeroed one is empty. */
struct hwt_timeslices {
	HWT_VEC(struct hwt_timeslice) list; /* in order */
	size_t starts;			    /* how often tracing was turned on */
};

/* Lists the time slices in which a chunk, collected between two stamps, may have been traced. */
enum hwt_status hwt_timeslices_list(struct hwt_timeslices *slices,
				    const struct hwt_recording *recording,
				    const struct hwt_chunk *chunk, uint64_t from, uint64_t until,
				    struct hwt_error *err);
void hwt_timeslices_fini(struct hwt_timeslices *slices);

/* The thread of all the slices between two stamps, or HWT_NONE. */
int hwt_timeslices_thread(const struct hwt_timeslices *slices, uint64_t from, uint64_t until);

/*
 * Narrows each interval's stamps by counting the context switches before and after it.
 * `sees_switches` says that the splitter was able to detect them.
 */
void hwt_timeslices_match(const struct hwt_timeslices *slices,
			  const struct hwt_recording *recording, const struct hwt_chunk *chunk,
			  bool sees_switches, struct hwt_interval_owner *owners, size_t count);
