/* Writes a perf.data file, streaming records and trace to disk as they come. */
#pragma once

#include "perfdata/features.h"

struct hwt_perf_writer {
	struct hwt_outlet out;
	const struct hwt_perf_event *events; /* borrowed */
	size_t event_count;
	struct hwt_section event_table, data;
	HWT_VEC(uint64_t) trace_offsets; /* of each AUXTRACE record, for the buffer index */
};

/* Starts a file in `fd`, which must be empty and seekable and stays the caller's to close. */
enum hwt_status hwt_perf_writer_init(struct hwt_perf_writer *writer, int fd, const char *path,
				     const struct hwt_perf_event *events, size_t event_count,
				     struct hwt_error *err);
void hwt_perf_writer_fini(struct hwt_perf_writer *writer);

/* `event` is the index of the event that made the record, which decides its trailer. */
enum hwt_status hwt_perf_write_record(struct hwt_perf_writer *writer, size_t event,
				      const struct hwt_record *record, struct hwt_error *err);

/* A record with no trailer, whose body is ready. */
enum hwt_status hwt_perf_write_body(struct hwt_perf_writer *writer, enum hwt_record_type type,
				    const struct hwt_buffer *body, struct hwt_error *err);

/* An AUXTRACE record and the `header.size` bytes of trace that follow it. */
enum hwt_status hwt_perf_write_trace(struct hwt_perf_writer *writer,
				     struct hwt_auxtrace_record header, int tid, const void *trace,
				     struct hwt_error *err);

/* Adds the features and the buffer index, and completes the header. */
enum hwt_status hwt_perf_writer_finish(struct hwt_perf_writer *writer,
				       const struct hwt_features *features, struct hwt_error *err);
