/* The counts file: docs/file-format.md. */
#pragma once

#include "analysis/counts.h"

/* Appends the file. `counts` must be complete. */
enum hwt_status hwt_counts_encode(const struct hwt_counts *counts, struct hwt_buffer *out,
				  struct hwt_error *err);

/* `counts` must be empty. `name` is for messages. */
enum hwt_status hwt_counts_decode(struct hwt_counts *counts, struct hwt_cursor file,
				  const char *name, struct hwt_error *err);
enum hwt_status hwt_counts_read(struct hwt_counts *counts, const char *path, struct hwt_error *err);
