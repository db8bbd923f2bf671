#include "base/workers.h"

#include <errno.h>
#include <sched.h>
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
