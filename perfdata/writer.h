/* Writes a perf.data file, streaming records and trace to disk as they come. */
#pragma once

#include "perfdata/features.h"

struct hwt_perf_writer {
	struct hwt_output out;
	const struct hwt_perf_event *events; /* borrowed */
	size_t event_count;
	struct hwt_section event_table, data;
	uint32_t attr_size;
	bool has_trace;

	/* The index of AUXTRACE records. A long one goes to a temporary file, to bound memory. */
	struct hwt_output index;
	uint64_t buffer_count;
};

/* Starts a file in `fd`, which must be empty and seekable and stays the caller's to close. */
enum hwt_status hwt_perf_writer_init(struct hwt_perf_writer *writer, int fd, const char *path,
				     const struct hwt_perf_event *events, size_t event_count,
				     struct hwt_error *err);
void hwt_perf_writer_fini(struct hwt_perf_writer *writer);

/* `event` is the index of the event that made the record, which decides its trailer. */
enum hwt_status hwt_perf_write_record(struct hwt_perf_writer *writer, size_t event,
				      const struct hwt_record *record, struct hwt_error *err);

/* Writes a record that has no trailer, from its encoded body. */
enum hwt_status hwt_perf_write_body(struct hwt_perf_writer *writer, enum hwt_record_type type,
				    const struct hwt_buffer *body, struct hwt_error *err);

/* Writes any record, given all that follows its header. */
enum hwt_status hwt_perf_write_raw(struct hwt_perf_writer *writer, uint32_t type, uint16_t misc,
				   const struct hwt_buffer *body, struct hwt_error *err);

/* Writes whole records as they came from the kernel. */
static inline enum hwt_status hwt_perf_write_verbatim(struct hwt_perf_writer *writer,
						      struct hwt_cursor records,
						      struct hwt_error *err)
{
	return hwt_output_write(&writer->out, records.at, hwt_cursor_left(&records), err);
}

/*
 * Writes an AUXTRACE record and its trace, which comes in two parts if the ring wrapped.
 * `header.size` is ignored.
 */
enum hwt_status hwt_perf_write_trace(struct hwt_perf_writer *writer,
				     struct hwt_auxtrace_record header, int tid,
				     const struct hwt_cursor trace[2], struct hwt_error *err);

/* Where the next record will start. */
static inline uint64_t hwt_perf_writer_position(const struct hwt_perf_writer *writer)
{
	return hwt_output_position(&writer->out);
}

/* Changes bytes that were written earlier. */
enum hwt_status hwt_perf_overwrite(struct hwt_perf_writer *writer, uint64_t position,
				   const struct hwt_buffer *bytes, struct hwt_error *err);

/* Adds the features and the buffer index, and completes the header. */
enum hwt_status hwt_perf_writer_finish(struct hwt_perf_writer *writer,
				       const struct hwt_features *features, struct hwt_error *err);
