/* Worker threads: a group that runs one function, and a parallel loop built on that. */
#pragma once

#include <pthread.h>

#include "base/error.h"

typedef void hwt_worker_fn(void *shared, unsigned number);

struct hwt_workers {
	struct hwt_worker *threads; /* owned */
	unsigned count;
};

/* The number of cores that this process may run on. */
unsigned hwt_core_count(void);

/* On failure, the threads that did start keep running and must still be joined. */
enum hwt_status hwt_workers_start(struct hwt_workers *workers, unsigned count, hwt_worker_fn *run,
				  void *shared, struct hwt_error *err);
void hwt_workers_join(struct hwt_workers *workers);

typedef enum hwt_status hwt_parallel_fn(void *shared, size_t index, struct hwt_error *err);

/*
 * Calls `body` for each index below `count`, on up to `jobs` threads including the caller's. If
 * several calls fail, the error is that of the lowest index.
 */
enum hwt_status hwt_parallel_for(size_t count, unsigned jobs, hwt_parallel_fn *body, void *shared,
				 struct hwt_error *err);
