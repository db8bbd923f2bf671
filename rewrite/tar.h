/* Writes the container of an archive: a tar file in one zstd frame. */
#pragma once

#include "base/lazy_file.h"

struct hwt_tar_member {
	char name[100]; /* the most that a tar header holds */

	/* Its contents are the first of these that is set. */
	const struct hwt_lazy_file *source;
	const struct hwt_file *file; /* borrowed */
	const char *path;
	struct hwt_cursor bytes;
};

enum hwt_status hwt_tar_write(const struct hwt_tar_member *members, size_t count,
			      struct hwt_output *out, struct hwt_error *err);
