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

struct chores {
	hwt_parallel_fn *do_chore;
	void *shared;
	size_t count;
	atomic_size_t next;

	pthread_mutex_t lock;
	size_t first_failed;
	enum hwt_status status;
	struct hwt_error *err;
};

static void do_chores(void *shared, unsigned number)
{
	struct chores *chores = shared;
	struct hwt_error error;

	(void)number;
	for (size_t index; (index = chores->next++) < chores->count;) {
		enum hwt_status status = chores->do_chore(chores->shared, index, &error);

		if (status == HWT_OK)
			continue;
		chores->next = chores->count;
		pthread_mutex_lock(&chores->lock);
		if (index < chores->first_failed) {
			chores->first_failed = index;
			chores->status = status;
			*chores->err = error;
		}
		pthread_mutex_unlock(&chores->lock);
	}
}

enum hwt_status hwt_parallel_for(size_t count, unsigned jobs, hwt_parallel_fn *do_chore,
				 void *shared, struct hwt_error *err)
{
	struct chores chores = { do_chore, shared, count, 0, PTHREAD_MUTEX_INITIALIZER,
				 SIZE_MAX, HWT_OK, err };
	struct hwt_workers helpers = { .count = 0 };
	struct hwt_error ignored; /* with fewer helpers it only takes longer */

	if (hwt_min(count, jobs) > 1)
		hwt_workers_start(&helpers, (unsigned)hwt_min(count, jobs) - 1, do_chores, &chores,
				  &ignored);
	do_chores(&chores, 0);
	hwt_workers_join(&helpers);
	return chores.status;
}
