/* Names the threads of trace that has no context IDs, from the switch records of its CPU. */
#pragma once

#include "flow/candidates.h"
#include "input/streams.h"

/* A thread's time on a CPU. Its stamps are inclusive. */
struct hwt_slice {
	uint64_t from, until;
	int tid; /* HWT_NONE if the records do not say */
};

/* A zeroed one is empty. */
struct hwt_slices {
	HWT_VEC(struct hwt_slice) list; /* in order */
	size_t starts;			/* how often tracing was turned on */
};

/* Those in which a share, collected between two stamps, may have been traced. */
enum hwt_status hwt_slices_list(struct hwt_slices *slices, const struct hwt_recording *recording,
				const struct hwt_chunk *share, uint64_t from, uint64_t until,
				struct hwt_error *err);
void hwt_slices_fini(struct hwt_slices *slices);

/* The thread of all the slices between two stamps, or HWT_NONE. */
int hwt_slices_thread(const struct hwt_slices *slices, uint64_t from, uint64_t until);

/*
 * Narrows the findings by counting the switches before and after each. `sees_switches` says that
 * the splitter could find them.
 */
void hwt_slices_count_off(const struct hwt_slices *slices, const struct hwt_recording *recording,
			  const struct hwt_chunk *share, bool sees_switches,
			  struct hwt_finding *findings, size_t count);
