#include "base/workers.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

struct hwt_worker {
	pthread_t thread;
	hwt_worker_fn *run;
	void *shared;
	unsigned number;
};

unsigned hwt_core_count(void)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0)
		return (unsigned)CPU_COUNT(&allowed);

	long online = sysconf(_SC_NPROCESSORS_ONLN);
	return online > 0 ? (unsigned)online : 1;
}

static void *worker_main(void *argument)
{
	struct hwt_worker *worker = argument;

	worker->run(worker->shared, worker->number);
	return NULL;
}

enum hwt_status hwt_workers_start(struct hwt_workers *workers, unsigned count, hwt_worker_fn *run,
				  void *shared, struct hwt_error *err)
{
	*workers = (struct hwt_workers){ .threads = calloc(count, sizeof(struct hwt_worker)) };
	if (!workers->threads)
		return hwt_no_memory(err);

	for (; workers->count < count; workers->count++) {
		struct hwt_worker *worker = &workers->threads[workers->count];

		*worker = (struct hwt_worker){ .run = run,
					       .shared = shared,
					       .number = workers->count };
		errno = pthread_create(&worker->thread, NULL, worker_main, worker);
		if (errno)
			return hwt_fail_errno(err, "cannot start %u threads", count);
	}
	return HWT_OK;
}

void hwt_workers_join(struct hwt_workers *workers)
{
	for (unsigned i = 0; i < workers->count; i++)
		pthread_join(workers->threads[i].thread, NULL);
	free(workers->threads);
	*workers = (struct hwt_workers){ 0 };
}

struct loop {
	hwt_parallel_fn *body;
	void *shared;
	size_t count;
	atomic_size_t next;

	pthread_mutex_t lock;
	size_t first_failed;
	enum hwt_status status;
	struct hwt_error *err;
};

static void run_loop(void *shared, unsigned number)
{
	struct loop *loop = shared;
	struct hwt_error error;

	(void)number;
	for (size_t index; (index = loop->next++) < loop->count;) {
		enum hwt_status status = loop->body(loop->shared, index, &error);

		if (status == HWT_OK)
			continue;
		loop->next = loop->count;
		pthread_mutex_lock(&loop->lock);
		if (index < loop->first_failed) {
			loop->first_failed = index;
			loop->status = status;
			*loop->err = error;
		}
		pthread_mutex_unlock(&loop->lock);
	}
}

enum hwt_status hwt_parallel_for(size_t count, unsigned jobs, hwt_parallel_fn *body, void *shared,
				 struct hwt_error *err)
{
	struct loop loop = { body,     shared, count, 0, PTHREAD_MUTEX_INITIALIZER,
			     SIZE_MAX, HWT_OK, err };
	struct hwt_workers helpers = { .count = 0 };
	struct hwt_error ignored; /* with fewer helpers it only takes longer */

	if (hwt_min(count, jobs) > 1)
		hwt_workers_start(&helpers, (unsigned)hwt_min(count, jobs) - 1, run_loop, &loop,
				  &ignored);
	run_loop(&loop, 0);
	hwt_workers_join(&helpers);
	return loop.status;
}
