/* An output file that gets its name only once it is whole, so a failure leaves nothing behind. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "base/error.h"

/* A zeroed one is closed. */
struct hwt_atomic_file {
	const char *path; /* borrowed; NULL when closed */
	int fd;
	bool is_direct;		 /* standard output, a device or a FIFO: it is simply written to */
	char stand_in[PATH_MAX]; /* its name until then; "" while it has none */
};

/* `path` may be "-". `mode` is as for open(). */
enum hwt_status hwt_atomic_file_open(struct hwt_atomic_file *draft, const char *path, mode_t mode,
				     struct hwt_error *err);
enum hwt_status hwt_atomic_file_commit(struct hwt_atomic_file *draft, struct hwt_error *err);

/* Throws it away, unless it has been published. */
void hwt_atomic_file_close(struct hwt_atomic_file *draft);
