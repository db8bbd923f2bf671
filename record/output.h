/*
 * The file that a recording goes to. It is made under another name first, so that a recording
 * that never starts leaves an earlier one alone.
 */
#pragma once

#include "base/error.h"

/* A zeroed one is closed. */
struct hwt_output_file {
	const char *path; /* borrowed */
	char *draft_path; /* owned; NULL once the file has its name */
	int fd;
};

/* The file can be read by its owner only, as trace shows all that a program did. */
enum hwt_status hwt_output_open(struct hwt_output_file *file, const char *path,
				struct hwt_error *err);

/* Recording has begun: gives the file its name, and any earlier one the suffix ".old". */
enum hwt_status hwt_output_commit(struct hwt_output_file *file, struct hwt_error *err);

/* Removes a file that was never committed. */
void hwt_output_close(struct hwt_output_file *file);

static inline bool hwt_output_is_committed(const struct hwt_output_file *file)
{
	return file->path && !file->draft_path;
}
