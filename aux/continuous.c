#include "aux/continuous.h"

#define PADDING 8 /* AUXTRACE payloads are padded to a multiple of this */

/* Where a buffer's trace ends: before its padding, if the next buffer shows how much that is. */
static uint64_t end_of(const struct hwt_ring_entries *ring, const struct hwt_aux_entry *buffer)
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

/*
 * Adds a buffer, cutting it after each AUX record with a loss. `*next` is the first AUX record that
 * has not been used yet.
 */
static enum hwt_status continue_with(struct hwt_fragment_builder *b,
				     const struct hwt_ring_entries *ring,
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
		HWT_TRY(hwt_builder_add_aux_range(b, ring, aux, err));
		if (loss_flagged(aux)) {
			HWT_TRY(hwt_builder_add_extent(b, buffer, from, aux_end, err));
			HWT_TRY(hwt_builder_close(b, loss_flagged(aux), err));
			hwt_builder_open(b, buffer, aux_end);
			from = aux_end;
		}
	}
	return hwt_builder_add_extent(b, buffer, from, end, err);
}

enum hwt_status hwt_add_continuous_ring(struct hwt_fragment_builder *b,
					const struct hwt_ring_entries *ring, struct hwt_error *err)
{
	const struct hwt_aux_entry *first =
		ring->buffers.count ? ring->buffers.items : ring->aux_records.items;
	enum hwt_loss loss = HWT_LOSS_NONE;
	size_t next = 0;

	if (!first)
		return HWT_OK;
	hwt_builder_open(b, first, first->offset);
	hwt_vec_each(buffer, &ring->buffers) {
		if (buffer->offset != b->start + b->open.size) {
			HWT_TRY(hwt_builder_close(b, HWT_LOSS_NO_DATA, err));
			hwt_builder_open(b, buffer, buffer->offset);
		}
		HWT_TRY(continue_with(b, ring, buffer, &next, err));
	}
	for (; next < ring->aux_records.count && !loss; next++) {
		const struct hwt_aux_entry *aux = &ring->aux_records.items[next];

		if (aux->size || loss_flagged(aux)) {
			loss = aux->size ? HWT_LOSS_NO_DATA : loss_flagged(aux);
			HWT_TRY(hwt_builder_add_aux_range(b, ring, aux, err));
		}
	}
	return hwt_builder_close(b, loss, err);
}
