#include "decoders/selection.h"

void hwt_instruction_range_fini(struct hwt_instruction_range *range)
{
	hwt_vec_fini(&range->thread_keys);
	hwt_vec_fini(&range->segments);
}

static bool has_thread(const struct hwt_instruction_range *range, uint64_t thread_key)
{
	hwt_vec_each(key, &range->thread_keys) {
		if (*key == thread_key)
			return true;
	}
	return !range->thread_keys.count;
}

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
	       has_thread(&wanted->instructions, hwt_thread_key(origin)) &&
	       hwt_idset_admits(&wanted->cpus, origin->stream->cpu) &&
	       (!wanted->by_time ||
		(origin->time >= wanted->from && origin->time <= wanted->until));
}

bool hwt_selection_admits_flow(const struct hwt_selection *wanted, const struct hwt_origin *origin,
			       const struct hwt_segment_range *inside)
{
	if (!wanted->by_instructions)
		return hwt_selection_admits(wanted, origin);

	/* The times bring in the gaps of segments where the thread has no instruction to number. */
	bool is_between = wanted->instructions.is_unbroken && origin->time > wanted->from &&
			  origin->time < wanted->until &&
			  has_thread(&wanted->instructions, hwt_thread_key(origin));

	return hwt_selection_admits_thread(wanted, origin) &&
	       hwt_idset_admits(&wanted->cpus, origin->stream->cpu) &&
	       (is_between || (inside && inside->thread_key == hwt_thread_key(origin)));
}

static const struct hwt_segment_range *range_at(const struct hwt_instruction_range *range,
						size_t index, size_t segment)
{
	return index < range->segments.count && range->segments.items[index].segment == segment
		       ? &range->segments.items[index]
		       : NULL;
}

const struct hwt_segment_range *hwt_selection_range_in(const struct hwt_selection *wanted,
						       size_t segment)
{
	const struct hwt_instruction_range *range = &wanted->instructions;

	return range_at(range, segment ? hwt_vec_rank(&range->segments, segment, segment - 1) : 0,
			segment);
}

const struct hwt_segment_range *hwt_selection_range_after(const struct hwt_selection *wanted,
							  const struct hwt_segment_range *range)
{
	return range_at(&wanted->instructions,
			(size_t)(range - wanted->instructions.segments.items) + 1, range->segment);
}

static uint64_t hash_ids(uint64_t hash, const struct hwt_idset *ids)
{
	hash = hwt_hash_pair(hash, ids->ranges.count + 1);
	hwt_vec_each(range, &ids->ranges)
		hash = hwt_hash_pair(hash, (uint64_t)range->first << 32 | (uint32_t)range->last);
	return hash;
}

uint64_t hwt_selection_hash(const struct hwt_selection *selection)
{
	uint64_t hash = hash_ids(0, &selection->cpus);

	hash = hash_ids(hash_ids(hash, &selection->pids), &selection->tids);
	if (selection->by_time)
		hash = hwt_hash_pair(hwt_hash_pair(hash, selection->from), selection->until);
	if (selection->by_instructions)
		hash = hwt_hash_pair(hwt_hash_pair(hash, selection->instructions.first),
				     selection->instructions.last);
	return hash;
}
