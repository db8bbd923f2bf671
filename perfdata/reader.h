/*
 * Opens a perf.data file, pipe or folder, and reads its header and events.
 *
 * Decoding needs to read anywhere in the file. So a pipe, a compressed or big-endian file, and one
 * in several parts are first copied to a temporary file of plain little-endian records.
 */
#pragma once

#include "perfdata/file.h"

/* For a perf.data that is a folder: changes `*path` to the main file inside it. */
enum hwt_status hwt_perf_enter_folder(struct hwt_perf_file *perf, const char **path,
				      struct hwt_error *err);

/* `perf->file` and `in` are as hwt_reader_open() left them. Close `perf` even after a failure. */
enum hwt_status hwt_perf_open(struct hwt_perf_file *perf, struct hwt_reader *in,
			      struct hwt_error *err);
