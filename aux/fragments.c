#include "aux/fragments.h"

static enum hwt_status add_race(struct hwt_fragments *fragments, const struct hwt_record *record,
				struct hwt_error *err)
{
	uint32_t *type = hwt_map_obtain(&fragments->races, (uint32_t)record->sample.cpu,
					record->value, &fragments->arena, sizeof(*type));

	if (!type)
		return hwt_no_memory(err);
	*type = record->type;
	return HWT_OK;
}

enum hwt_status hwt_fragments_add_record(struct hwt_fragments *fragments,
					 const struct hwt_record *record, struct hwt_error *err)
{
	struct hwt_aux_entry entry = { .file_offset = record->file_offset,
				       .sample = record->sample };

	if (record->type == HWT_RECORD_SINK_HALTED || record->type == HWT_RECORD_STALE_PIECE)
		return add_race(fragments, record, err);
	if (record->type == PERF_RECORD_AUX) {
		entry.offset = record->aux.offset;
		entry.size = record->aux.size;
		entry.flags = record->aux.flags;
		return hwt_vec_add(&fragments->aux_records, entry, err);
	}
	if (record->type == PERF_RECORD_SAMPLE && hwt_cursor_left(&record->body.aux)) {
		entry.is_sample = true;
		entry.file_offset += record->body.aux_offset;
		entry.size = hwt_cursor_left(&record->body.aux);
		return hwt_vec_add(&fragments->buffers, entry, err);
	}
	if (record->type != HWT_RECORD_AUXTRACE)
		return HWT_OK;
	entry.file_offset += record->size;
	entry.offset = record->auxtrace.offset;
	entry.size = record->auxtrace.size;
	entry.reference = record->auxtrace.reference;
	entry.idx = record->auxtrace.idx;
	entry.sample.cpu = record->auxtrace.cpu;
	entry.sample.tid = record->tid;
	return hwt_vec_add(&fragments->buffers, entry, err);
}

/* A buffer's idx is of no use here: it numbers the recorder's rings, and AUX records lack it. */
static uint64_t ring_key(int cpu, int tid)
{
	return cpu != HWT_NONE ? (uint32_t)cpu : HWT_BIT(32) | (uint32_t)tid;
}

static int by_ring(const void *a, const void *b)
{
	const struct hwt_aux_entry *x = a, *y = b;

	return x->ring != y->ring ? hwt_compare(x->ring, y->ring)
				  : hwt_compare(x->file_offset, y->file_offset);
}

/* Only the id index says which ring a sample's trace came from. */
static enum hwt_status find_sample_ring(struct hwt_aux_entry *buffer,
					const struct hwt_metadata *metadata, struct hwt_error *err)
{
	const struct hwt_id_entry *event =
		hwt_id_index_find(&metadata->id_index, buffer->sample.id);

	if (!event)
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"the sample with trace at offset %#" PRIx64 " has the id %" PRIu64
				", which is not in the recording's id index",
				buffer->file_offset, buffer->sample.id);
	buffer->idx = event->idx;
	buffer->sample.cpu = event->cpu;
	if (event->cpu == HWT_NONE)
		buffer->sample.tid = event->tid;
	if (metadata->timebase.conv.valid && buffer->sample.time)
		buffer->reference = hwt_ns_to_ticks(&metadata->timebase.conv, buffer->sample.time);
	return HWT_OK;
}

enum hwt_status hwt_fragments_sort(struct hwt_fragments *fragments,
				   const struct hwt_metadata *metadata, struct hwt_error *err)
{
	const struct hwt_id_index *index = &metadata->id_index;

	hwt_vec_each(buffer, &fragments->buffers) {
		if (buffer->is_sample)
			HWT_TRY(find_sample_ring(buffer, metadata, err));
		buffer->ring = ring_key(buffer->sample.cpu, buffer->sample.tid);
	}
	hwt_vec_sort(&fragments->buffers, by_ring);

	const struct hwt_aux_entry *first = fragments->buffers.items;
	const struct hwt_aux_entry *last = hwt_vec_last(&fragments->buffers);
	bool per_thread = first && first->sample.cpu == HWT_NONE;
	bool one_ring = last && first->ring == last->ring;

	fragments->follows_tasks = first && first->sample.tid != HWT_NONE;
	hwt_vec_each(aux, &fragments->aux_records) {
		if (!per_thread && aux->sample.cpu == HWT_NONE) {
			const struct hwt_id_entry *event = hwt_id_index_find(index, aux->sample.id);

			if (event || one_ring)
				aux->sample.cpu = event ? event->cpu : first->sample.cpu;
		}
		aux->ring = ring_key(per_thread ? HWT_NONE : aux->sample.cpu, aux->sample.tid);
	}
	hwt_vec_sort(&fragments->aux_records, by_ring);
	return HWT_OK;
}

void hwt_fragments_fini(struct hwt_fragments *fragments)
{
	hwt_vec_fini(&fragments->buffers);
	hwt_vec_fini(&fragments->aux_records);
	hwt_vec_fini(&fragments->list);
	hwt_map_fini(&fragments->races);
	hwt_arena_fini(&fragments->arena);
}
