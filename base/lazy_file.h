/*
 * A file that is copied into memory as its parts are needed, for use in place of mmap(). A mapping
 * changes under its reader when the file is overwritten, and raises SIGBUS when the file shrinks;
 * `cp` does both. Here what has been read stays as it was, and a later read fails.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "base/file.h"

/*
 * The first failure among several files, for readers that cannot return one. A zeroed one has none.
 */
struct hwt_read_failure {
	pthread_mutex_t lock;
	_Atomic enum hwt_status status; /* set after `error` */
	struct hwt_error error;
};

/* Any thread may read it. */
struct hwt_lazy_file {
	struct hwt_file file; /* closed if all was read at once */
	uint8_t *bytes;	      /* room for the whole file; zeros where it has not been read */
	struct hwt_read_failure *failure; /* borrowed; may be NULL */

	struct stat status; /* when it was opened */

	char *path;
	pthread_mutex_t lock;
	atomic_bool is_read[]; /* for each chunk */
};

enum hwt_status hwt_lazy_file_create(const char *path, struct hwt_lazy_file **lazy,
				     struct hwt_error *err);
void hwt_lazy_file_destroy(struct hwt_lazy_file *lazy);

/* Fills in a part of `bytes`, which must lie within the file. On false, see `failure`. */
bool hwt_lazy_file_load(struct hwt_lazy_file *lazy, uint64_t offset, uint64_t size);

/* Fails if the file is no longer as it was opened. For those who read `file` themselves. */
enum hwt_status hwt_lazy_file_check(const struct hwt_lazy_file *lazy, struct hwt_error *err);

static inline enum hwt_status hwt_read_failure_check(const struct hwt_read_failure *failure,
						     struct hwt_error *err)
{
	enum hwt_status status = failure->status;

	if (status != HWT_OK)
		*err = failure->error;
	return status;
}
