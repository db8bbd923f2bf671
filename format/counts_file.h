/*
 * Writes and reads counts files, which keep a run's counts without its trace so that many runs can
 * be merged later. docs/file-format.md has the layout.
 */
#pragma once

#include "analysis/counts.h"

/* Appends the file. `counts` must be complete. */
enum hwt_status hwt_counts_encode(const struct hwt_counts *counts, struct hwt_buffer *out,
				  struct hwt_error *err);

/* `counts` must be empty. `name` is for messages, and must outlive it. */
enum hwt_status hwt_counts_decode(struct hwt_counts *counts, struct hwt_cursor file,
				  const char *name, struct hwt_error *err);
enum hwt_status hwt_counts_read(struct hwt_counts *counts, const char *path, struct hwt_error *err);
