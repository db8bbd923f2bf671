/* An output file that gets its name only once it is whole, so a failure leaves nothing behind. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "base/error.h"

/* A zeroed one is closed. */
struct hwt_atomic_file {
	const char *path; /* borrowed; NULL when closed */
	int fd;
	bool is_direct;		  /* standard output, a device or a FIFO: it is simply written to */
	char temp_path[PATH_MAX]; /* its name before the commit; "" if it has none */
};

/* `path` may be "-". `mode` is as for open(). */
enum hwt_status hwt_atomic_file_open(struct hwt_atomic_file *file, const char *path, mode_t mode,
				     struct hwt_error *err);
enum hwt_status hwt_atomic_file_commit(struct hwt_atomic_file *file, struct hwt_error *err);

/* Discards the file, unless it has been committed. */
void hwt_atomic_file_close(struct hwt_atomic_file *file);
