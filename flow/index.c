#include "flow/index.h"

void hwt_index_fini(struct hwt_index *index)
{
	hwt_vec_each(thread, &index->threads)
		hwt_vec_fini(&thread->slices);
	hwt_vec_fini(&index->threads);
	hwt_vec_fini(&index->segments);
	hwt_threads_fini(&index->numbers);
	hwt_vec_fini(&index->by_segment);
	hwt_vec_fini(&index->presences);
}

/* ---- Looking up ---- */

bool hwt_index_locate(const struct hwt_index *index, struct hwt_position position,
		      struct hwt_index_slice *slice)
{
	if (position.thread >= index->threads.count ||
	    position.instruction >= index->threads.items[position.thread].instructions)
		return false;

	const struct hwt_index_thread *thread = &index->threads.items[position.thread];
	*slice = thread->slices.items[hwt_vec_rank(&thread->slices, start.instruction,
						   position.instruction) -
				      1];

	uint64_t skipped = position.instruction - slice->start.instruction;
	slice->start = position;
	slice->count -= skipped;
	slice->segment_offset += skipped;
	slice->thread_offset += skipped;
	return true;
}

struct hwt_position hwt_index_position(const struct hwt_index *index, size_t segment,
				       uint64_t offset)
{
	const struct hwt_index_segment *entry = &index->segments.items[segment];

	if (offset >= entry->instructions)
		return (struct hwt_position){ .thread = HWT_NO_THREAD };

	struct hwt_index_slice *const *slices = &index->by_segment.items[entry->first_slice];
	for (size_t count = entry->slice_count, half; (half = count / 2); count -= half) {
		if (slices[half]->segment_offset <= offset)
			slices += half;
	}
	return (struct hwt_position){ slices[0]->start.thread, slices[0]->start.instruction +
								       offset -
								       slices[0]->segment_offset };
}

static int by_key_then_segment(const void *a, const void *b)
{
	const struct hwt_index_presence *x = a, *y = b;

	return x->thread_key != y->thread_key ? hwt_compare(x->thread_key, y->thread_key)
					      : hwt_compare(x->segment, y->segment);
}

bool hwt_index_is_present(const struct hwt_index *index, uint64_t thread_key, size_t segment)
{
	const struct hwt_index_presence wanted = { thread_key, segment };

	return index->presences.count &&
	       bsearch(&wanted, index->presences.items, index->presences.count, sizeof(wanted),
		       by_key_then_segment);
}

static int range_by_segment(const void *a, const void *b)
{
	const struct hwt_index_range *x = a, *y = b;

	return x->segment != y->segment ? hwt_compare(x->segment, y->segment)
					: hwt_compare(x->thread_offset, y->thread_offset);
}

enum hwt_status hwt_index_split_range(const struct hwt_index *index, struct hwt_position start,
				      uint64_t count, struct hwt_index_ranges *ranges,
				      struct hwt_error *err)
{
	size_t kept = 0;

	ranges->list.count = 0;
	for (struct hwt_index_slice slice; count && hwt_index_locate(index, start, &slice);) {
		uint64_t part = hwt_min(count, slice.count);
		struct hwt_index_range range = { slice.segment, slice.thread_offset, part,
						 slice.segment_offset,
						 slice.segment_offset + part };

		HWT_TRY(hwt_vec_add(&ranges->list, range, err));
		start.instruction += part;
		count -= part;
	}
	hwt_vec_sort(&ranges->list, range_by_segment);
	hwt_vec_each(range, &ranges->list) {
		struct hwt_index_range *last = kept ? &ranges->list.items[kept - 1] : NULL;

		if (last && last->segment == range->segment) {
			last->count += range->count;
			last->segment_end = range->segment_end;
		} else {
			ranges->list.items[kept++] = *range;
		}
	}
	ranges->list.count = kept;
	return HWT_OK;
}

/* ---- Building ---- */

enum hwt_status hwt_index_add_instructions(struct hwt_index *index, size_t segment,
					   const struct hwt_origin *origin, uint64_t count,
					   struct hwt_error *err)
{
	struct hwt_index_segment *entry = &index->segments.items[segment];
	const struct hwt_thread *numbered = hwt_threads_obtain(&index->numbers, origin);
	struct hwt_index_thread *thread =
		numbered ? hwt_vec_obtain(&index->threads, numbered->number) : NULL;

	if (!thread)
		return hwt_no_memory(err);

	struct hwt_index_slice *last = hwt_vec_last(&thread->slices);
	struct hwt_index_slice slice = {
		{ numbered->number, thread->instructions }, count, segment, entry->instructions, 0
	};
	if (last && last->segment == segment &&
	    last->segment_offset + last->count == slice.segment_offset)
		last->count += count;
	else
		HWT_TRY(hwt_vec_add(&thread->slices, slice, err));
	if (!entry->instructions)
		entry->first_time = origin->time;
	entry->last_time = origin->time;
	entry->instructions += count;
	thread->instructions += count;
	return HWT_OK;
}

enum hwt_status hwt_index_add_result(struct hwt_index *index, size_t segment,
				     const struct hwt_segment_result *result, bool continues_gap,
				     struct hwt_error *err)
{
	index->segments.items[segment].continues_gap = continues_gap;
	hwt_vec_each(key, &result->threads)
		HWT_TRY(hwt_vec_add(&index->presences,
				    ((struct hwt_index_presence){ *key, segment }), err));
	return HWT_OK;
}

static int slice_by_segment(const void *a, const void *b)
{
	const struct hwt_index_slice *x = *(struct hwt_index_slice *const *)a,
				     *y = *(struct hwt_index_slice *const *)b;

	return x->segment != y->segment ? hwt_compare(x->segment, y->segment)
					: hwt_compare(x->segment_offset, y->segment_offset);
}

/* Fills in each segment's range of `by_segment`, and each slice's `thread_offset`. */
static enum hwt_status link_slices(struct hwt_index *index, struct hwt_error *err)
{
	const struct hwt_index_slice **latest = /* by thread */
		calloc(index->threads.count + 1, sizeof(const struct hwt_index_slice *));

	if (!latest)
		return hwt_no_memory(err);
	for (size_t i = 0; i < index->by_segment.count; i++) {
		struct hwt_index_slice *slice = index->by_segment.items[i];
		struct hwt_index_segment *entry = &index->segments.items[slice->segment];
		const struct hwt_index_slice *before = latest[slice->start.thread];

		if (!entry->slice_count++)
			entry->first_slice = (uint32_t)i;
		if (before && before->segment == slice->segment)
			slice->thread_offset = before->thread_offset + before->count;
		latest[slice->start.thread] = slice;
	}
	free(latest);
	return HWT_OK;
}

enum hwt_status hwt_index_finish(struct hwt_index *index, struct hwt_error *err)
{
	hwt_vec_each(thread, &index->threads) {
		hwt_vec_each(slice, &thread->slices)
			HWT_TRY(hwt_vec_add(&index->by_segment, slice, err));
	}
	hwt_vec_sort(&index->by_segment, slice_by_segment);
	hwt_vec_sort(&index->presences, by_key_then_segment);
	return link_slices(index, err);
}
