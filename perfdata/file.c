#include "perfdata/file.h"

void hwt_perf_close(struct hwt_perf_file *perf)
{
	hwt_vec_each(event, &perf->events)
		hwt_vec_fini(&event->ids);
	hwt_vec_fini(&perf->events);
	hwt_map_fini(&perf->event_by_id);
	hwt_file_close(&perf->file);
	hwt_vec_each(part, &perf->parts)
		hwt_file_close(part);
	hwt_vec_fini(&perf->parts);
	hwt_arena_fini(&perf->part_paths);
	free(perf->main_path);
	perf->main_path = NULL;
}

enum hwt_status hwt_perf_add_id(struct hwt_perf_file *perf, size_t event, uint64_t id,
				struct hwt_error *err)
{
	/* The map holds one more than the index, since the events move and NULL is no value. */
	void *entry = (void *)(event + 1); // NOLINT(performance-no-int-to-ptr)

	if (!hwt_map_put(&perf->event_by_id, id, 0, entry))
		return hwt_no_memory(err);
	return hwt_vec_add(&perf->events.items[event].ids, id, err);
}

const struct hwt_perf_event *hwt_perf_find_event(const struct hwt_perf_file *perf, uint64_t id)
{
	size_t entry = (size_t)hwt_map_get(&perf->event_by_id, id, 0);

	return entry ? &perf->events.items[entry - 1] : NULL;
}

/* Events may differ in their trailers, but all keep the id at one distance from the end. */
static uint64_t id_in_trailer(struct hwt_cursor body, uint64_t fields)
{
	uint64_t words = 1;

	if (!(fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return 0;
	if (!(fields & PERF_SAMPLE_IDENTIFIER))
		words += !!(fields & PERF_SAMPLE_CPU) + !!(fields & PERF_SAMPLE_STREAM_ID);

	struct hwt_cursor tail = hwt_cursor_split_tail(&body, 8 * words);
	return hwt_cursor_u64(&tail);
}

const struct hwt_perf_event *hwt_perf_event_of(const struct hwt_perf_file *perf, uint32_t type,
					       struct hwt_cursor body)
{
	const struct hwt_perf_event *first = perf->events.items;

	if (perf->events.count <= 1)
		return first;

	bool is_sample = type == PERF_RECORD_SAMPLE;
	uint64_t id = is_sample ? hwt_sample_peek_id(body, first->attr.sample_type)
				: id_in_trailer(body, hwt_perf_event_trailer(first));
	const struct hwt_perf_event *event = hwt_perf_find_event(perf, id);

	/* Records that a recorder synthesizes have the id 0, or none of any meaning. */
	return event || (is_sample && id) ? event : first;
}
