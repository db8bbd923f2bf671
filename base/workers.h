/* A group of threads that run one function, each with its own number. */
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

/* Does `count` chores on up to `jobs` threads, the caller's too. The failure told is the first's.
 */
enum hwt_status hwt_parallel_for(size_t count, unsigned jobs, hwt_parallel_fn *do_chore,
				 void *shared, struct hwt_error *err);
