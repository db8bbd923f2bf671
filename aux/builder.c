#include "aux/builder.h"

void hwt_builder_fini(struct hwt_fragment_builder *b)
{
	hwt_vec_fini(&b->extents);
	hwt_vec_fini(&b->aux_ranges);
}

void hwt_builder_open(struct hwt_fragment_builder *b, const struct hwt_aux_entry *source,
		      uint64_t start)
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

enum hwt_status hwt_builder_add_extent(struct hwt_fragment_builder *b,
				       const struct hwt_aux_entry *buffer, uint64_t from,
				       uint64_t to, struct hwt_error *err)
{
	struct hwt_extent extent = { b->open.size, buffer->file_offset + (from - buffer->offset),
				     to - from };

	b->open.size += extent.size;
	return extent.size ? hwt_vec_add(&b->extents, extent, err) : HWT_OK;
}

enum hwt_status hwt_builder_add_aux_range(struct hwt_fragment_builder *b,
					  const struct hwt_ring_entries *ring,
					  const struct hwt_aux_entry *aux, struct hwt_error *err)
{
	/* A CPU-wide event's AUX record names whoever happened to be running at its end. */
	bool follows_tasks = ring->buffers.count && ring->buffers.items[0].sample.tid != HWT_NONE;
	struct hwt_aux_range range = {
		.end = aux->offset + aux->size - b->start,
		.time = aux->sample.time,
		.stamp = b->metadata->timebase.records_have_time ? aux->sample.time
								 : aux->file_offset,
		.tid = follows_tasks ? aux->sample.tid : HWT_NONE,
	};

	return hwt_vec_add(&b->aux_ranges, range, err);
}

enum hwt_status hwt_builder_close(struct hwt_fragment_builder *b, enum hwt_loss loss_after,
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
