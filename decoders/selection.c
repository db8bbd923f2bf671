#include "decoders/selection.h"

bool hwt_selection_admits_thread(const struct hwt_selection *wanted,
				 const struct hwt_origin *origin)
{
	const struct hwt_instruction_range *range = &wanted->instructions;

	if (range->segments.count && range->thread_key != hwt_thread_key(origin))
		return false;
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

bool hwt_selection_admits_flow(const struct hwt_selection *wanted, const struct hwt_origin *origin,
			       bool is_in_range)
{
	if (!wanted->by_instructions)
		return hwt_selection_admits(wanted, origin);

	/* The times bring in the gaps of segments where the thread has no instruction to number. */
	return hwt_selection_admits_thread(wanted, origin) &&
	       hwt_idset_admits(&wanted->cpus, origin->stream->cpu) &&
	       (is_in_range || (origin->time > wanted->from && origin->time < wanted->until));
}

const struct hwt_segment_range *hwt_selection_range_in(const struct hwt_selection *wanted,
						       size_t segment)
{
	const struct hwt_segment_range *ranges = wanted->instructions.segments.items;
	size_t passed = hwt_vec_rank(&wanted->instructions.segments, segment, segment);

	return passed && ranges[passed - 1].segment == segment ? &ranges[passed - 1] : NULL;
}
