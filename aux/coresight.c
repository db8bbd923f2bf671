#include "aux/coresight.h"

#include "aux/frames.h"

#define MOST_BUFFERS_TRIED 256

/* The type of the record in which our recorder flagged a sink race for these bytes, or 0. */
static uint32_t race_of(const struct hwt_fragments *fragments, const struct hwt_aux_entry *aux)
{
	const uint32_t *type =
		hwt_map_get(&fragments->races, (uint32_t)aux->sample.cpu, aux->offset);

	return type && aux->size ? *type : 0;
}

/* The buffer that holds an AUX record's bytes, which are then `*from` to `*to`. */
static const struct hwt_aux_entry *find_buffer(const struct hwt_ring_entries *ring,
					       const struct hwt_aux_entry *aux, size_t *hint,
					       uint64_t *from, uint64_t *to)
{
	/* In a snapshot the offset is the end, and the oldest bytes may be gone. */
	bool backwards = aux->flags & PERF_AUX_FLAG_OVERWRITE;

	/*
	 * An AUX record lies near its buffer in the file, so the search starts there
	 * and is bounded.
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
 * An ETF or ETR that ran always has bytes to deliver. So an empty truncated AUX record means that
 * it never started, with two exceptions: the record before took all the room, or our recorder added
 * this one itself after records were lost.
 */
static bool is_failed_start(const struct hwt_fragment_builder *b,
			    const struct hwt_ring_entries *ring, const struct hwt_aux_entry *aux)
{
	bool follows_full_area = aux > ring->aux_records.items && aux[-1].size &&
				 (aux[-1].flags & PERF_AUX_FLAG_TRUNCATED);

	return !aux->size && !follows_full_area && !b->fragments->has_lost_records;
}

/* When full, a formatting sink overwrites its oldest bytes; TRBE stops. */
static enum hwt_loss loss_before(const struct hwt_fragment_builder *b,
				 const struct hwt_ring_entries *ring,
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

enum hwt_status hwt_add_coresight_ring(struct hwt_fragment_builder *b,
				       const struct hwt_ring_entries *ring, struct hwt_error *err)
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

		hwt_builder_open(b, aux, aux->offset);
		b->open.formatted = !raw;
		b->open.starts_anywhere = aux->flags & PERF_AUX_FLAG_OVERWRITE;
		HWT_TRY(hwt_builder_add_aux_range(b, ring, aux, err));
		if (buffer && b->open.starts_anywhere && !raw)
			from += (to - from) % HWT_FRAME_SIZE; /* frames are aligned to the end */
		if (buffer && to - buffer->offset > buffer->size) {
			to = hwt_max(from, buffer->offset + buffer->size);
			loss_after = HWT_LOSS_NO_DATA;
		}
		if (buffer)
			HWT_TRY(hwt_builder_add_extent(b, buffer, from, to, err));
		b->open.loss_before = loss_before(b, ring, aux, buffer);
		if (race == HWT_RECORD_SINK_HALTED)
			loss_after = HWT_LOSS_SINK_HALTED;
		HWT_TRY(hwt_builder_close(b, loss_after, err));
	}
	return HWT_OK;
}
