#include "metadata/id_index.h"

#define ENTRY_SIZE 32
#define ENTRIES_PER_RECORD 1364 /* as in perf, which leaves room for its optional second array */

static int by_id(const void *a, const void *b)
{
	const struct hwt_id_entry *x = a, *y = b;

	return hwt_compare(x->id, y->id);
}

enum hwt_status hwt_id_index_parse(struct hwt_id_index *index, struct hwt_cursor body,
				   struct hwt_error *err)
{
	uint64_t count = hwt_cursor_u64(&body);

	if (body.overrun || count > hwt_cursor_left(&body) / ENTRY_SIZE)
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"an ID_INDEX record claims %" PRIu64
				" entries, but has room for %zu",
				count, hwt_cursor_left(&body) / ENTRY_SIZE);
	while (count--) {
		struct hwt_id_entry entry = { .id = hwt_cursor_u64(&body) };

		entry.idx = (int)hwt_cursor_u64(&body);
		entry.cpu = (int)hwt_cursor_u64(&body);
		entry.tid = (int)hwt_cursor_u64(&body);
		HWT_TRY(hwt_vec_add(&index->entries, entry, err));
	}
	return HWT_OK;
}

void hwt_id_index_sort(struct hwt_id_index *index)
{
	hwt_vec_sort(&index->entries, by_id);
}

enum hwt_status hwt_id_index_write(const struct hwt_id_index *index, struct hwt_perf_writer *writer,
				   struct hwt_error *err)
{
	struct hwt_buffer body HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	for (size_t first = 0; first < index->entries.count; first += ENTRIES_PER_RECORD) {
		size_t count = hwt_min(index->entries.count - first, ENTRIES_PER_RECORD);

		body.size = 0;
		hwt_buffer_u64(&body, count);
		for (size_t i = first; i < first + count; i++) {
			const struct hwt_id_entry *entry = &index->entries.items[i];
			const int64_t words[] = { (int64_t)entry->id, entry->idx, entry->cpu,
						  entry->tid };

			hwt_buffer_put(&body, words, sizeof(words));
		}
		HWT_TRY(hwt_perf_write_body(writer, HWT_RECORD_ID_INDEX, &body, err));
	}
	return HWT_OK;
}

const struct hwt_id_entry *hwt_id_index_find(const struct hwt_id_index *index, uint64_t id)
{
	size_t rank = hwt_vec_rank(&index->entries, id, id);

	return rank && index->entries.items[rank - 1].id == id ? &index->entries.items[rank - 1]
							       : NULL;
}

void hwt_id_index_fini(struct hwt_id_index *index)
{
	hwt_vec_fini(&index->entries);
}
