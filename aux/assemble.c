#include "aux/assemble.h"

#include "aux/continuous.h"
#include "aux/coresight.h"

/* For CoreSight with no AUX records. */
static enum hwt_status add_whole_buffers(struct hwt_fragment_builder *b,
					 const struct hwt_ring_entries *ring, struct hwt_error *err)
{
	hwt_vec_each(buffer, &ring->buffers) {
		hwt_builder_open(b, buffer, buffer->offset);
		b->open.formatted = true;
		b->open.starts_anywhere = b->metadata->etm.snapshot;
		HWT_TRY(hwt_builder_add_extent(b, buffer, buffer->offset,
					       buffer->offset + buffer->size, err));
		HWT_TRY(hwt_builder_close(b, HWT_LOSS_NONE, err));
	}
	return HWT_OK;
}

static enum hwt_status add_snapshots(struct hwt_fragment_builder *b,
				     const struct hwt_ring_entries *ring, struct hwt_error *err)
{
	hwt_vec_each(buffer, &ring->buffers) {
		if (!buffer->continues) {
			hwt_builder_open(b, buffer, 0);
			b->open.starts_anywhere = true;
		}
		HWT_TRY(hwt_builder_add_extent(b, buffer, buffer->offset,
					       buffer->offset + buffer->size, err));
		b->start = buffer->offset + buffer->size - b->open.size;
		if (buffer->is_sample)
			HWT_TRY(hwt_builder_add_aux_range(b, ring, buffer, err));
		if (buffer == hwt_vec_last(&ring->buffers) || !buffer[1].continues)
			HWT_TRY(hwt_builder_close(b, HWT_LOSS_NONE, err));
	}
	return HWT_OK;
}

static enum hwt_status add_ring(struct hwt_fragment_builder *b, const struct hwt_ring_entries *ring,
				struct hwt_error *err)
{
	const struct hwt_etm_metadata *etm = &b->metadata->etm;

	/* The emulated trace unit of a QEMU guest does not stop while its trace is saved. */
	if (etm->cpus.count && etm->cpus.items->is_guest && !etm->snapshot)
		return hwt_add_continuous_ring(b, ring, err);
	if (b->metadata->protocol == HWT_PROTOCOL_CS_ETM)
		return ring->aux_records.count ? hwt_add_coresight_ring(b, ring, err)
					       : add_whole_buffers(b, ring, err);

	/* In an area that is being overwritten, Intel PT's AUX records say nothing of use. */
	if (b->fragments->buffers.count &&
	    hwt_is_ring_snapshot(b->fragments->buffers.items, b->metadata))
		return add_snapshots(b, ring, err);
	return hwt_add_continuous_ring(b, ring, err);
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
	struct hwt_fragment_builder b HWT_CLEANUP(hwt_builder_fini) = { .fragments = fragments,
									.metadata = metadata };
	size_t buffer = 0, aux = 0;

	while (buffer < fragments->buffers.count || aux < fragments->aux_records.count) {
		uint64_t key = hwt_min(
			buffer < fragments->buffers.count ? fragments->buffers.items[buffer].ring
							  : UINT64_MAX,
			aux < fragments->aux_records.count ? fragments->aux_records.items[aux].ring
							   : UINT64_MAX);
		struct hwt_ring_entries ring = {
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
	struct hwt_fragment_builder b HWT_CLEANUP(hwt_builder_fini) = { .fragments = fragments };
	struct hwt_aux_entry buffer = { .ring = fragments->buffers.count,
					.file_offset = bytes.offset,
					.size = bytes.size,
					.idx = (int)fragments->buffers.count,
					.sample = { HWT_NONE, HWT_NONE, HWT_NONE, 0, 0 } };

	if (!bytes.size)
		return HWT_OK;
	hwt_builder_open(&b, &buffer, 0);
	b.open.formatted = formatted;
	b.open.starts_anywhere = true;
	b.open.buffer = name;
	HWT_TRY(hwt_vec_add(&fragments->buffers, buffer, err));
	HWT_TRY(hwt_builder_add_extent(&b, &buffer, 0, buffer.size, err));
	return hwt_builder_close(&b, HWT_LOSS_NONE, err);
}
