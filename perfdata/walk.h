/* Reads the records of a perf.data file. */
#pragma once

#include "perfdata/file.h"

/* Reads records one by one. `offset` may be moved to that of any record. */
struct hwt_record_walk {
	const struct hwt_perf_file *perf;
	uint64_t offset, end;
	struct hwt_cursor bytes; /* of the last record, with its header */
	struct hwt_buffer window;
	uint64_t window_offset;
};

static inline struct hwt_record_walk hwt_record_walk_start(const struct hwt_perf_file *perf)
{
	return (struct hwt_record_walk){ .perf = perf,
					 .offset = perf->data.offset,
					 .end = perf->data.offset + perf->data.size };
}

/*
 * What the record points to is valid until the next call. In a file that is known to be cut
 * short, an incomplete last record gets size 0, and an AUXTRACE record reports only the trace
 * that is there.
 */
enum hwt_status hwt_record_walk_next(struct hwt_record_walk *walk, struct hwt_record *record,
				     struct hwt_error *err);
void hwt_record_walk_fini(struct hwt_record_walk *walk);

/* The record and what it points to are valid only during the call. A failure ends the walk. */
typedef enum hwt_status hwt_record_fn(void *context, const struct hwt_record *record,
				      struct hwt_error *err);

/* Visits every record in file order. Trace bytes are stepped over, not read. */
enum hwt_status hwt_perf_each_record(const struct hwt_perf_file *perf, hwt_record_fn *visit,
				     void *context, struct hwt_error *err);
