/*
 * Copies a perf.data that is piped, compressed, big-endian or split over several files to one
 * temporary file of plain little-endian records, which can be read at any offset.
 */
#pragma once

#include "perfdata/file.h"

/* For a file whose header has been read. */
enum hwt_status hwt_perf_rewrite_file(struct hwt_perf_file *perf, struct hwt_error *err);

/* For the pipe format, in which records describe the events and features. `in` is at its start. */
enum hwt_status hwt_perf_rewrite_pipe(struct hwt_perf_file *perf, struct hwt_reader *in,
				      struct hwt_error *err);
