#include "decoders/selection.h"

bool hwt_selection_admits_thread(const struct hwt_selection *wanted,
				 const struct hwt_origin *origin)
{
	return hwt_idset_admits(&wanted->pids, origin->task.pid) &&
	       hwt_idset_admits(&wanted->tids, origin->task.tid) &&
	       (!wanted->by_thread || wanted->thread_key == hwt_thread_key(origin));
}

bool hwt_selection_admits(const struct hwt_selection *wanted, const struct hwt_origin *origin)
{
	return hwt_selection_admits_thread(wanted, origin) &&
	       hwt_idset_admits(&wanted->cpus, origin->stream->cpu) &&
	       (!wanted->by_time ||
		(origin->time >= wanted->from && origin->time <= wanted->until));
}
