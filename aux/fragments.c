#include "aux/fragments.h"

#include "aux/frames.h"

#define PADDING 8 /* AUXTRACE payloads are padded to a multiple of this */
#define MOST_BUFFERS_TRIED 256

/* The records of one ring, in file order. */
struct ring {
	struct {
		const struct hwt_aux_entry *items;
		size_t count;
	} buffers, aux_records;
};

struct builder {
	struct hwt_fragments *fragments;
	const struct hwt_metadata *metadata;

	/* The fragment being put together, and where it starts in its ring. */
	struct hwt_fragment open;
	uint64_t start;
	HWT_VEC(struct hwt_extent) extents;
	HWT_VEC(struct hwt_aux_range) aux_ranges;
};

static void builder_fini(struct builder *b)
{
	hwt_vec_fini(&b->extents);
	hwt_vec_fini(&b->aux_ranges);
}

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

/* 0 if the recorder found nothing wrong with the piece. */
static uint32_t race_of(const struct hwt_fragments *fragments, const struct hwt_aux_entry *aux)
{
	const uint32_t *type =
		hwt_map_get(&fragments->races, (uint32_t)aux->sample.cpu, aux->offset);

	return type && aux->size ? *type : 0;
}

enum hwt_status hwt_fragments_add_record(struct hwt_fragments *fragments,
					 const struct hwt_record *record, struct hwt_error *err)
{
	struct hwt_aux_entry note = { .file_offset = record->file_offset,
				      .sample = record->sample };

	if (record->type == HWT_RECORD_SINK_HALTED || record->type == HWT_RECORD_STALE_PIECE)
		return add_race(fragments, record, err);
	if (record->type == PERF_RECORD_AUX) {
		note.offset = record->aux.offset;
		note.size = record->aux.size;
		note.flags = record->aux.flags;
		return hwt_vec_add(&fragments->aux_records, note, err);
	}
	if (record->type == PERF_RECORD_SAMPLE && hwt_cursor_left(&record->body.aux)) {
		note.is_sample = true;
		note.file_offset += record->body.aux_offset;
		note.size = hwt_cursor_left(&record->body.aux);
		return hwt_vec_add(&fragments->buffers, note, err);
	}
	if (record->type != HWT_RECORD_AUXTRACE)
		return HWT_OK;
	note.file_offset += record->size;
	note.offset = record->auxtrace.offset;
	note.size = record->auxtrace.size;
	note.reference = record->auxtrace.reference;
	note.idx = record->auxtrace.idx;
	note.sample.cpu = record->auxtrace.cpu;
	note.sample.tid = record->tid;
	return hwt_vec_add(&fragments->buffers, note, err);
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
static enum hwt_status place_sample(struct hwt_aux_entry *buffer,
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
			HWT_TRY(place_sample(buffer, metadata, err));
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

static void open_fragment(struct builder *b, const struct hwt_aux_entry *source, uint64_t start)
{
	bool per_thread = source->ring >= HWT_BIT(32);

	b->open = (struct hwt_fragment){
		.cpu = source->sample.cpu,
		.tid = per_thread ? source->sample.tid : HWT_NONE,
		.reference = source->reference,
	};
	b->start = start;
	b->extents.count = b->aux_ranges.count = 0;
}

/* Adds the ring's bytes from `from` to `to`, which `buffer` holds. */
static enum hwt_status add_extent(struct builder *b, const struct hwt_aux_entry *buffer,
				  uint64_t from, uint64_t to, struct hwt_error *err)
{
	struct hwt_extent extent = { b->open.size, buffer->file_offset + (from - buffer->offset),
				     to - from };

	b->open.size += extent.size;
	return extent.size ? hwt_vec_add(&b->extents, extent, err) : HWT_OK;
}

static enum hwt_status add_mark(struct builder *b, const struct ring *ring,
				const struct hwt_aux_entry *aux, struct hwt_error *err)
{
	/* A CPU-wide event's AUX record names whoever happened to be running at its end. */
	bool follows_tasks = ring->buffers.count && ring->buffers.items[0].sample.tid != HWT_NONE;
	struct hwt_aux_range mark = {
		.end = aux->offset + aux->size - b->start,
		.time = aux->sample.time,
		.stamp = b->metadata->timebase.records_have_time ? aux->sample.time
								 : aux->file_offset,
		.tid = follows_tasks ? aux->sample.tid : HWT_NONE,
	};

	return hwt_vec_add(&b->aux_ranges, mark, err);
}

static enum hwt_status close_fragment(struct builder *b, enum hwt_loss loss_after,
				      struct hwt_error *err)
{
	static const struct hwt_aux_range at_the_end = { .stamp = UINT64_MAX, .tid = HWT_NONE };
	struct hwt_arena *arena = &b->fragments->arena;
	struct hwt_fragment *open = &b->open;

	open->loss_after = loss_after;
	if (!open->size && !open->loss_before && !loss_after)
		return HWT_OK;
	if (!b->aux_ranges.count)
		HWT_TRY(hwt_vec_add(&b->aux_ranges, at_the_end, err));

	open->aux_ranges.count = b->aux_ranges.count;
	open->aux_ranges.items = hwt_arena_copy(arena, b->aux_ranges.items,
						b->aux_ranges.count * sizeof(struct hwt_aux_range));
	open->extents.count = b->extents.count;
	if (open->size)
		open->extents.items = hwt_arena_copy(arena, b->extents.items,
						     b->extents.count * sizeof(struct hwt_extent));
	if (!open->aux_ranges.items || (open->size && !open->extents.items))
		return hwt_no_memory(err);
	return hwt_vec_add(&b->fragments->list, *open, err);
}

/* For CoreSight with no AUX records. */
static enum hwt_status add_whole_buffers(struct builder *b, const struct ring *ring,
					 struct hwt_error *err)
{
	hwt_vec_each(buffer, &ring->buffers) {
		open_fragment(b, buffer, buffer->offset);
		b->open.formatted = true;
		b->open.starts_anywhere = b->metadata->etm.snapshot;
		HWT_TRY(add_extent(b, buffer, buffer->offset, buffer->offset + buffer->size, err));
		HWT_TRY(close_fragment(b, HWT_LOSS_NONE, err));
	}
	return HWT_OK;
}

static enum hwt_status add_glimpses(struct builder *b, const struct ring *ring,
				    struct hwt_error *err)
{
	hwt_vec_each(buffer, &ring->buffers) {
		if (!buffer->continues) {
			open_fragment(b, buffer, 0);
			b->open.starts_anywhere = true;
		}
		HWT_TRY(add_extent(b, buffer, buffer->offset, buffer->offset + buffer->size, err));
		b->start = buffer->offset + buffer->size - b->open.size;
		if (buffer->is_sample)
			HWT_TRY(add_mark(b, ring, buffer, err));
		if (buffer == hwt_vec_last(&ring->buffers) || !buffer[1].continues)
			HWT_TRY(close_fragment(b, HWT_LOSS_NONE, err));
	}
	return HWT_OK;
}

/* Where a buffer's trace ends: before its padding, if the next buffer shows how much that is. */
static uint64_t end_of(const struct ring *ring, const struct hwt_aux_entry *buffer)
{
	uint64_t end = buffer->offset + buffer->size;
	bool is_last = buffer == hwt_vec_last(&ring->buffers);

	return !is_last && end - buffer[1].offset < hwt_min(PADDING, buffer->size)
		       ? buffer[1].offset
		       : end;
}

static enum hwt_loss loss_flagged(const struct hwt_aux_entry *aux)
{
	if (aux->flags & PERF_AUX_FLAG_TRUNCATED)
		return HWT_LOSS_TRUNCATED;
	return aux->flags & PERF_AUX_FLAG_PARTIAL ? HWT_LOSS_PARTIAL : HWT_LOSS_NONE;
}

/* Adds a buffer, cutting it after each AUX record with a loss. `*next` counts those dealt with. */
static enum hwt_status continue_with(struct builder *b, const struct ring *ring,
				     const struct hwt_aux_entry *buffer, size_t *next,
				     struct hwt_error *err)
{
	uint64_t from = buffer->offset, end = end_of(ring, buffer);

	for (; *next < ring->aux_records.count; ++*next) {
		const struct hwt_aux_entry *aux = &ring->aux_records.items[*next];
		uint64_t aux_end = aux->offset + aux->size;

		if (aux_end > end)
			break;
		if (aux_end < from)
			continue;
		HWT_TRY(add_mark(b, ring, aux, err));
		if (loss_flagged(aux)) {
			HWT_TRY(add_extent(b, buffer, from, aux_end, err));
			HWT_TRY(close_fragment(b, loss_flagged(aux), err));
			open_fragment(b, buffer, aux_end);
			from = aux_end;
		}
	}
	return add_extent(b, buffer, from, end, err);
}

/* Intel PT, or a guest's trace, runs on from one buffer and AUX record to the next, until something
 * is lost. */
static enum hwt_status add_continuous_ring(struct builder *b, const struct ring *ring,
					   struct hwt_error *err)
{
	const struct hwt_aux_entry *first =
		ring->buffers.count ? ring->buffers.items : ring->aux_records.items;
	enum hwt_loss loss = HWT_LOSS_NONE;
	size_t next = 0;

	if (!first)
		return HWT_OK;
	open_fragment(b, first, first->offset);
	hwt_vec_each(buffer, &ring->buffers) {
		if (buffer->offset != b->start + b->open.size) {
			HWT_TRY(close_fragment(b, HWT_LOSS_NO_DATA, err));
			open_fragment(b, buffer, buffer->offset);
		}
		HWT_TRY(continue_with(b, ring, buffer, &next, err));
	}
	for (; next < ring->aux_records.count && !loss; next++) {
		const struct hwt_aux_entry *aux = &ring->aux_records.items[next];

		if (aux->size || loss_flagged(aux)) {
			loss = aux->size ? HWT_LOSS_NO_DATA : loss_flagged(aux);
			HWT_TRY(add_mark(b, ring, aux, err));
		}
	}
	return close_fragment(b, loss, err);
}

/* The buffer that holds an AUX record's bytes, which are then `*from` to `*to`. */
static const struct hwt_aux_entry *find_buffer(const struct ring *ring,
					       const struct hwt_aux_entry *aux, size_t *hint,
					       uint64_t *from, uint64_t *to)
{
	/* In a snapshot the offset is the end, and the oldest bytes may be gone. */
	bool backwards = aux->flags & PERF_AUX_FLAG_OVERWRITE;

	/* A record is near its buffer in the file, so bytes that are not there cost no long search.
	 */
	if (ring->buffers.count > MOST_BUFFERS_TRIED)
		*hint = hwt_max(hwt_vec_rank(&ring->buffers, file_offset, aux->file_offset), 2) - 2;
	for (size_t tried = 0; tried < hwt_min(ring->buffers.count, MOST_BUFFERS_TRIED); tried++) {
		const struct hwt_aux_entry *buffer = &ring->buffers.items[*hint];
		uint64_t size =
			backwards ? hwt_min(aux->size, aux->offset - buffer->offset) : aux->size;

		*from = backwards ? aux->offset - size : aux->offset;
		*to = *from + size;
		if (size && size <= buffer->size && *from - buffer->offset <= buffer->size - size)
			return buffer;
		if (size && buffer->is_cut && *from - buffer->offset < buffer->size)
			return buffer;
		*hint = (*hint + 1) % ring->buffers.count;
	}
	return NULL;
}

/*
 * A formatting sink that has run has bytes to hand over, unless the piece before took all the room.
 * After lost records, our recorder adds an empty truncated record of its own.
 */
static bool is_failed_start(const struct builder *b, const struct ring *ring,
			    const struct hwt_aux_entry *aux)
{
	bool follows_full_area = aux > ring->aux_records.items && aux[-1].size &&
				 (aux[-1].flags & PERF_AUX_FLAG_TRUNCATED);

	return !aux->size && !follows_full_area && !b->fragments->has_lost_records;
}

/* When full, a formatting sink overwrites its oldest bytes; TRBE stops. */
static enum hwt_loss loss_before(const struct builder *b, const struct ring *ring,
				 const struct hwt_aux_entry *aux, bool is_saved)
{
	if (race_of(b->fragments, aux) == HWT_RECORD_STALE_PIECE)
		return HWT_LOSS_SINK_HALTED;
	if (aux->size && !is_saved && !b->metadata->etm.snapshot)
		return HWT_LOSS_NO_DATA;
	if ((aux->flags & HWT_AUX_FLAG_RAW) ||
	    !(aux->flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_COLLISION)))
		return HWT_LOSS_NONE;
	return is_failed_start(b, ring, aux) ? HWT_LOSS_NOT_STARTED : HWT_LOSS_TRUNCATED;
}

/* CoreSight starts afresh with each AUX record, and bytes outside them are only filler. */
static enum hwt_status add_announced_pieces(struct builder *b, const struct ring *ring,
					    struct hwt_error *err)
{
	size_t hint = 0;

	hwt_vec_each(aux, &ring->aux_records) {
		bool raw = aux->flags & HWT_AUX_FLAG_RAW;
		bool truncated = aux->flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_COLLISION);
		enum hwt_loss loss_after = truncated && raw ? HWT_LOSS_TRUNCATED : HWT_LOSS_NONE;
		uint32_t race = race_of(b->fragments, aux);
		uint64_t from, to;
		const struct hwt_aux_entry *buffer =
			aux->size && race != HWT_RECORD_STALE_PIECE
				? find_buffer(ring, aux, &hint, &from, &to)
				: NULL;

		open_fragment(b, aux, aux->offset);
		b->open.formatted = !raw;
		b->open.starts_anywhere = aux->flags & PERF_AUX_FLAG_OVERWRITE;
		HWT_TRY(add_mark(b, ring, aux, err));
		if (buffer && b->open.starts_anywhere && !raw)
			from += (to - from) % HWT_FRAME_SIZE; /* frames are in step with the end */
		if (buffer && to - buffer->offset > buffer->size) {
			to = hwt_max(from, buffer->offset + buffer->size);
			loss_after = HWT_LOSS_NO_DATA;
		}
		if (buffer)
			HWT_TRY(add_extent(b, buffer, from, to, err));
		b->open.loss_before = loss_before(b, ring, aux, buffer);
		if (race == HWT_RECORD_SINK_HALTED)
			loss_after = HWT_LOSS_SINK_HALTED;
		HWT_TRY(close_fragment(b, loss_after, err));
	}
	return HWT_OK;
}

static enum hwt_status add_ring(struct builder *b, const struct ring *ring, struct hwt_error *err)
{
	const struct hwt_etm_metadata *etm = &b->metadata->etm;

	/* The unit of a guest's CPU does not stop while its trace is saved. */
	if (etm->cpus.count && etm->cpus.items->is_guest && !etm->snapshot)
		return add_continuous_ring(b, ring, err);
	if (b->metadata->protocol == HWT_PROTOCOL_CS_ETM)
		return ring->aux_records.count ? add_announced_pieces(b, ring, err)
					       : add_whole_buffers(b, ring, err);

	/* In an area that is being overwritten, Intel PT's AUX records say nothing of use. */
	if (b->fragments->buffers.count && hwt_is_glimpse(b->fragments->buffers.items, b->metadata))
		return add_glimpses(b, ring, err);
	return add_continuous_ring(b, ring, err);
}

/* A shared sink delivers a CPU's trace through any CPU's ring, so only time orders it. */
static int by_stamp(const void *a, const void *b)
{
	const struct hwt_fragment *x = a, *y = b;

	if (x->aux_ranges.items->stamp != y->aux_ranges.items->stamp)
		return hwt_compare(x->aux_ranges.items->stamp, y->aux_ranges.items->stamp);
	return hwt_compare(hwt_fragment_file_offset(x), hwt_fragment_file_offset(y));
}

enum hwt_status hwt_fragments_complete(struct hwt_fragments *fragments,
				       const struct hwt_metadata *metadata, struct hwt_error *err)
{
	struct builder b HWT_CLEANUP(builder_fini) = { .fragments = fragments,
						       .metadata = metadata };
	size_t buffer = 0, aux = 0;

	while (buffer < fragments->buffers.count || aux < fragments->aux_records.count) {
		uint64_t key = hwt_min(
			buffer < fragments->buffers.count ? fragments->buffers.items[buffer].ring
							  : UINT64_MAX,
			aux < fragments->aux_records.count ? fragments->aux_records.items[aux].ring
							   : UINT64_MAX);
		struct ring ring = {
			.buffers.count = hwt_vec_rank(&fragments->buffers, ring, key) - buffer,
			.aux_records.count = hwt_vec_rank(&fragments->aux_records, ring, key) - aux,
		};

		if (ring.buffers.count)
			ring.buffers.items = &fragments->buffers.items[buffer];
		if (ring.aux_records.count)
			ring.aux_records.items = &fragments->aux_records.items[aux];
		HWT_TRY(add_ring(&b, &ring, err));
		buffer += ring.buffers.count;
		aux += ring.aux_records.count;
	}
	if (metadata->protocol == HWT_PROTOCOL_CS_ETM)
		hwt_vec_sort(&fragments->list, by_stamp);
	return HWT_OK;
}

enum hwt_status hwt_fragments_add_bare(struct hwt_fragments *fragments, struct hwt_section bytes,
				       const char *name, bool formatted, struct hwt_error *err)
{
	struct builder b HWT_CLEANUP(builder_fini) = { .fragments = fragments };
	struct hwt_aux_entry buffer = { .ring = fragments->buffers.count,
					.file_offset = bytes.offset,
					.size = bytes.size,
					.idx = (int)fragments->buffers.count,
					.sample = { HWT_NONE, HWT_NONE, HWT_NONE, 0, 0 } };

	if (!bytes.size)
		return HWT_OK;
	open_fragment(&b, &buffer, 0);
	b.open.formatted = formatted;
	b.open.starts_anywhere = true;
	b.open.buffer = name;
	HWT_TRY(hwt_vec_add(&fragments->buffers, buffer, err));
	HWT_TRY(add_extent(&b, &buffer, 0, buffer.size, err));
	return close_fragment(&b, HWT_LOSS_NONE, err);
}

void hwt_fragments_fini(struct hwt_fragments *fragments)
{
	hwt_vec_fini(&fragments->buffers);
	hwt_vec_fini(&fragments->aux_records);
	hwt_vec_fini(&fragments->list);
	hwt_map_fini(&fragments->races);
	hwt_arena_fini(&fragments->arena);
}
