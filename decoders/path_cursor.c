#include "decoders/path_cursor.h"

/* False if an address does not fit. */
static bool load_returns(uint64_t *words, const struct hwt_return_stack *returns,
			 uint64_t generation)
{
	words[0] = words[1] = generation;
	for (unsigned i = 1; i <= returns->count; i++) {
		uint64_t address = returns->addresses[(returns->top - returns->count + i) %
						      HWT_RETURN_STACK_DEPTH];

		if (!address || !hwt_path_fits(address))
			return false;
		words[1 + i] = hwt_path_word(address, generation);
	}
	return true;
}

/* A segment's first range is left for the merge to join, so no path may count it. */
static bool open_range_fits(const struct hwt_counters *counters, uint64_t ip)
{
	if (counters->counts_ranges && !counters->sink->result->has_first_range)
		return false;
	return !counters->range_size ||
	       (counters->range_size <= hwt_mask(HWT_PATH_TAG_BITS) && counters->range_end == ip);
}

bool hwt_path_cursor_start(struct hwt_path_cursor *c, struct hwt_path_cache *cache, uint64_t ip,
			   const struct hwt_return_stack *returns, unsigned deepest)
{
	struct hwt_graph *graph = cache->counters->graph;
	uint64_t generation = *graph->generation, *words = cache->returns;

	/* A path cannot stop at a given instruction. */
	if (cache->counters->boundary != HWT_NO_BOUNDARY)
		return false;
	if (!open_range_fits(cache->counters, ip) || !generation ||
	    generation > hwt_mask(HWT_PATH_TAG_BITS) || !hwt_path_fits(ip) ||
	    !load_returns(words, returns, generation) || !hwt_path_cache_make_room(cache))
		return false;
	if (cache->has_transfers)
		hwt_event_queue_begin_transfers(cache->queue, hwt_graph_location(graph, ip),
						graph->mode);
	*c = (struct hwt_path_cursor){
		.cache = cache,
		.table = cache->table.bytes,
		.mask = cache->table.size - sizeof(struct hwt_path),
		.ip = hwt_path_word(ip, cache->counters->range_size),
		.top = words[returns->count + 1],
		.second = &words[returns->count],
		.crowded = &words[hwt_max(deepest, HWT_PATH_PUSHES) + 1 - HWT_PATH_PUSHES],
		.transfer = cache->queue->transfers.items,
	};
	return true;
}

struct hwt_executed_transfer *hwt_path_cursor_send(struct hwt_path_cache *cache,
						   const struct hwt_executed_transfer *end)
{
	struct hwt_transfer_batch *batch = &cache->queue->transfers;

	batch->count = (size_t)(end - batch->items);
	hwt_event_queue_flush_transfers(cache->queue);
	return batch->items;
}

uint64_t hwt_path_cursor_stop(struct hwt_path_cursor c, struct hwt_return_stack *returns,
			      size_t bytes)
{
	struct hwt_counters *counters = c.cache->counters;
	uint64_t ip = hwt_path_address(c.ip);

	c.second[1] = c.top;
	returns->count = 0;
	for (const uint64_t *word = &c.cache->returns[2]; word <= c.second + 1; word++)
		hwt_return_stack_push(returns, hwt_path_address(*word));
	counters->thread_instructions += (uint32_t)c.totals;
	counters->thread_branches += c.totals >> 32;
	counters->range_size = hwt_path_tag(c.ip);
	counters->range_end = ip;
	hwt_path_cache_note_replay(c.cache, bytes);
	if (c.cache->has_transfers) {
		hwt_path_cursor_send(c.cache, c.transfer);
		hwt_event_queue_end_transfers(c.cache->queue, ip, (uint32_t)c.totals);
	}
	return ip;
}

uint64_t *hwt_path_cursor_forget(struct hwt_path_cache *cache, uint64_t *second,
				 const uint64_t *crowded, const struct hwt_path *path)
{
	ptrdiff_t excess = second - crowded + path->peak + 1 - HWT_PATH_PUSHES;
	uint64_t *oldest = &cache->returns[2];

	if (excess <= 0)
		return second;
	memmove(oldest, oldest + excess, (size_t)(second + 1 - oldest - excess) * sizeof(*oldest));
	return second - excess;
}
