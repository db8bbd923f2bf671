#include "flow/shard.h"

/* Room for a few sync points at the usual periods. */
#define LEAD_IN_SIZE HWT_KIB(32)

/* `offset` counts the bytes of all streams, one stream after another. */
static struct hwt_cut cut_at(const struct hwt_streams *streams, const uint64_t *sizes,
			     uint64_t offset)
{
	size_t stream = 0;

	while (stream < streams->list.count && offset >= sizes[stream])
		offset -= sizes[stream++];
	hwt_vec_each(chunk, &streams->chunks) {
		if (chunk->stream->index != stream)
			continue;
		if (offset < chunk->size)
			return (struct hwt_cut){ chunk, offset };
		offset -= chunk->size;
	}
	return (struct hwt_cut){ .chunk = NULL };
}

/* total * index / count, without overflow. */
static uint64_t share_of(uint64_t total, uint64_t index, uint64_t count)
{
	return total / count * index + total % count * index / count;
}

enum hwt_status hwt_shard_find_cuts(struct hwt_shard shard, const struct hwt_streams *streams,
				    struct hwt_shard_cuts *cuts, struct hwt_error *err)
{
	if (shard.count <= 1 || !streams->list.count)
		return HWT_OK;

	uint64_t total = 0, *sizes = calloc(streams->list.count, sizeof(*sizes));
	if (!sizes)
		return hwt_no_memory(err);
	hwt_vec_each(chunk, &streams->chunks) {
		sizes[chunk->stream->index] += chunk->size;
		total += chunk->size;
	}

	uint64_t start = share_of(total, shard.index, shard.count);
	cuts->lead_in = cut_at(streams, sizes, start - hwt_min(start, LEAD_IN_SIZE));
	cuts->start = cut_at(streams, sizes, start);
	cuts->end = cut_at(streams, sizes, share_of(total, shard.index + 1, shard.count));
	free(sizes);
	return HWT_OK;
}

uint64_t hwt_shard_next_cut(const struct hwt_shard_cuts *cuts, const struct hwt_chunk *chunk,
			    uint64_t position)
{
	const struct hwt_cut in_order[] = { cuts->lead_in, cuts->start, cuts->end };

	for (size_t i = 0; i < HWT_COUNT(in_order); i++) {
		if (in_order[i].chunk == chunk && in_order[i].position > position)
			return in_order[i].position;
	}
	return UINT64_MAX;
}
