/* When each thread was switched out, as far as the recording has switch records. */
#pragma once

#include "perfdata/record.h"

struct hwt_rest {
	uint64_t from, until;
	int tid;
};

/* A zeroed one is empty. */
struct hwt_rests {
	HWT_VEC(struct hwt_rest) list; /* once complete, by thread and then time */
	bool are_known;
};

/* Takes what it needs from any record. */
enum hwt_status hwt_rests_add_record(struct hwt_rests *rests, const struct hwt_record *record,
				     struct hwt_error *err);
void hwt_rests_complete(struct hwt_rests *rests);
void hwt_rests_fini(struct hwt_rests *rests);

/* A thread's are those from `*first` up to `*end`. */
void hwt_rests_of(const struct hwt_rests *rests, int tid, size_t *first, size_t *end);
