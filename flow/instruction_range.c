#include "flow/instruction_range.h"

#include "base/causes.h"
#include "base/clock.h"
#include "flow/indexing.h"

/* A call's times are those of its instructions, unless the clocks of two CPUs disagree. */
#define MOST_SKEW (100 * HWT_NS_PER_MS)

#define NO_MATCH UINT64_MAX

static void ranges_fini(struct hwt_index_ranges *ranges)
{
	hwt_vec_fini(&ranges->list);
}

/* The branch into a call belongs to it, and that is the end of the instruction before. */
static struct hwt_position entry_of(size_t thread, uint64_t first)
{
	return (struct hwt_position){ thread, first - (first > 0) };
}

/* Whether the position could have that time, as far as the index shows without decoding. */
static bool is_near(const struct hwt_flow *flow, struct hwt_position position, uint64_t time)
{
	const struct hwt_index *index = &flow->index;
	struct hwt_index_slice slice;

	return hwt_index_locate(index, position, &slice) &&
	       index->segments.items[slice.segment].first_time <= time + MOST_SKEW;
}

/* How far the times of a thread's instructions are from the range's; NO_MATCH if over `most`. */
static enum hwt_status find_distance(struct hwt_flow *flow, size_t thread, uint64_t most,
				     uint64_t *distance, struct hwt_error *err)
{
	const struct hwt_selection *selection = &flow->options.selection;
	const struct hwt_position ends[] = { entry_of(thread, selection->instructions.first),
					     { thread, selection->instructions.last } };
	const uint64_t times[] = { selection->from, selection->until };
	uint64_t sum = 0;

	*distance = NO_MATCH;
	if (!is_near(flow, ends[0], times[0]) || !is_near(flow, ends[1], times[1]))
		return HWT_OK;
	for (size_t i = 0; i < HWT_COUNT(ends); i++) {
		uint64_t time;

		HWT_TRY(hwt_flow_time_at(flow, ends[i], &time, err));
		sum += hwt_max(time, times[i]) - hwt_min(time, times[i]);
		if (sum > most)
			return HWT_OK;
	}
	*distance = sum;
	return HWT_OK;
}

static enum hwt_status find_thread(struct hwt_flow *flow, size_t *found, struct hwt_error *err)
{
	uint64_t least = NO_MATCH;
	bool is_tied = false;

	hwt_vec_each(thread, &flow->index.numbers.list) {
		uint64_t distance = NO_MATCH;

		if (hwt_selection_admits_thread(&flow->options.selection, &(*thread)->origin))
			HWT_TRY(find_distance(flow, (*thread)->number, hwt_min(least, MOST_SKEW),
					      &distance, err));
		if (distance <= least) {
			is_tied = distance == least;
			least = distance;
			*found = (*thread)->number;
		}
	}
	if (least == NO_MATCH)
		return hwt_fail_for(
			err, HWT_ERR_USAGE, HWT_CAUSE_NO_SUCH_INSTRUCTIONS,
			"the digits after a time's ninth decimal number instructions, but "
			"no selected thread ran those at those times");
	if (is_tied)
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_RANGE_FITS_SEVERAL_THREADS,
				    "the range of time fits a call in more than one thread");
	return HWT_OK;
}

static struct hwt_segment_range to_segment_range(const struct hwt_index *index,
						 const struct hwt_index_range *part,
						 bool starts_with_entry, uint64_t thread_key)
{
	bool reaches_end = part->segment_end == index->segments.items[part->segment].instructions;
	uint64_t start = part->thread_offset ? part->segment_offset : 0;

	return (struct hwt_segment_range){ part->segment,
					   starts_with_entry ? part->segment_offset + 1 : start,
					   reaches_end ? HWT_NO_BOUNDARY : part->segment_end,
					   thread_key };
}

static enum hwt_status add_thread(struct hwt_instruction_range *range, uint64_t thread_key,
				  struct hwt_error *err)
{
	hwt_vec_each(key, &range->thread_keys) {
		if (*key == thread_key)
			return HWT_OK;
	}
	return hwt_vec_add(&range->thread_keys, thread_key, err);
}

enum hwt_status hwt_instruction_range_add(struct hwt_instruction_range *range,
					  const struct hwt_index *index, struct hwt_position start,
					  uint64_t count, struct hwt_error *err)
{
	struct hwt_index_ranges parts HWT_CLEANUP(ranges_fini) = { 0 };
	struct hwt_position entry = entry_of(start.thread, start.instruction);
	struct hwt_index_slice first;

	if (!hwt_index_locate(index, entry, &first))
		return hwt_no_such_position(start, err);

	const struct hwt_origin *thread = &index->numbers.list.items[start.thread]->origin;
	uint64_t key = hwt_thread_key(thread);

	/* The unknown threads of all streams share a key, so their times do not set them apart. */
	range->is_unbroken = !range->segments.count && thread->task.tid != HWT_NONE;
	HWT_TRY(hwt_index_split_range(index, entry, start.instruction + count - entry.instruction,
				      &parts, err));
	hwt_vec_each(part, &parts.list) {
		bool starts_with_entry = start.instruction && part->segment == first.segment;

		HWT_TRY(hwt_vec_add(&range->segments,
				    to_segment_range(index, part, starts_with_entry, key), err));
	}
	return add_thread(range, key, err);
}

static int by_segment_then_end(const void *a, const void *b)
{
	const struct hwt_segment_range *x = a, *y = b;

	if (x->segment != y->segment)
		return hwt_compare(x->segment, y->segment);
	return x->end != y->end ? hwt_compare(x->end, y->end) : hwt_compare(x->start, y->start);
}

/* A range that reaches an end of its segment must give way to its neighbours there. */
void hwt_instruction_range_finish(struct hwt_instruction_range *range)
{
	hwt_vec_sort(&range->segments, by_segment_then_end);
	for (size_t i = 1; i < range->segments.count; i++) {
		struct hwt_segment_range *next = &range->segments.items[i], *last = next - 1;

		if (last->segment != next->segment)
			continue;
		if (last->end == HWT_NO_BOUNDARY)
			last->end = next->start;
		next->start = hwt_max(next->start, last->end);
	}
}

enum hwt_status hwt_flow_find_instruction_range(struct hwt_flow *flow, struct hwt_error *err)
{
	struct hwt_instruction_range *range = &flow->options.selection.instructions;
	struct hwt_position start = { .instruction = range->first };
	struct hwt_index *index;

	HWT_TRY(hwt_flow_index(flow, &index, err));
	HWT_TRY(find_thread(flow, &start.thread, err));
	HWT_TRY(hwt_instruction_range_add(range, index, start, range->last + 1 - range->first,
					  err));
	hwt_instruction_range_finish(range);
	return HWT_OK;
}
