/*
 * The file that a recording goes to. It is created under a temporary name, so that a recording that
 * never starts leaves an earlier one alone.
 */
#pragma once

#include "base/error.h"

/* A zeroed one is closed. */
struct hwt_record_file {
	const char *path; /* borrowed */
	char *temp_path;  /* owned; NULL once the file has its name */
	int fd;
};

/* The file can be read by its owner only, as trace shows all that a program did. */
enum hwt_status hwt_record_file_open(struct hwt_record_file *file, const char *path,
				     struct hwt_error *err);

/* Recording has begun: gives the file its name, and any earlier one the suffix ".old". */
enum hwt_status hwt_record_file_commit(struct hwt_record_file *file, struct hwt_error *err);

/* Removes a file that was never committed. */
void hwt_record_file_close(struct hwt_record_file *file);

static inline bool hwt_record_file_is_committed(const struct hwt_record_file *file)
{
	return file->path && !file->temp_path;
}
