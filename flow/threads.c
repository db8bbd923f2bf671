#include "flow/threads.h"

void hwt_threads_fini(struct hwt_threads *threads)
{
	hwt_vec_fini(&threads->list);
	hwt_map_fini(&threads->by_id);
	hwt_arena_fini(&threads->arena);
}

/* What sets apart the threads that share a key. */
static uint64_t qualifier(const struct hwt_origin *origin)
{
	return origin->task.tid == HWT_NONE ? origin->stream->index : (uint32_t)origin->task.pid;
}

struct hwt_thread *hwt_threads_obtain(struct hwt_threads *threads, const struct hwt_origin *origin)
{
	struct hwt_thread *thread =
		hwt_map_obtain(&threads->by_id, hwt_thread_key(origin), qualifier(origin),
			       &threads->arena, sizeof(*thread));

	if (!thread || thread->origin.stream)
		return thread;
	*thread = (struct hwt_thread){ threads->list.count, *origin };
	return hwt_vec_push(&threads->list, thread) ? thread : NULL;
}

size_t hwt_threads_find(const struct hwt_threads *threads, const struct hwt_origin *origin)
{
	const struct hwt_thread *thread =
		hwt_map_get(&threads->by_id, hwt_thread_key(origin), qualifier(origin));

	return thread ? thread->number : HWT_NO_THREAD;
}
