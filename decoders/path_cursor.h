/*
 * Replays paths from the path cache, one lookup after another. This is the innermost loop of
 * counting, so the cursor is a small structure that a protocol's loop can keep in registers.
 */
#pragma once

#include "decoders/path_cache.h"
#include "decoders/peek.h"

struct hwt_path_cursor {
	struct hwt_path_cache *cache;
	char *table;
	size_t mask;		 /* in bytes of the table */
	uint64_t ip, top;	 /* as in a path's key */
	uint64_t *second;	 /* the return address below the top, in the cache's `returns` */
	const uint64_t *crowded; /* from there on, a path may push the oldest one out */
	uint64_t totals;	 /* instructions, and in the upper half branches */
	struct hwt_executed_transfer *transfer; /* the next free one in the queue's batch */
};

/* `deepest` is the depth of the hardware's return stack. False if the cache cannot be used here. */
bool hwt_path_cursor_start(struct hwt_path_cursor *c, struct hwt_path_cache *cache, uint64_t ip,
			   const struct hwt_return_stack *returns, unsigned deepest);

/* Ends after `bytes` of trace. Updates the return stack, and returns the address reached. */
uint64_t hwt_path_cursor_stop(struct hwt_path_cursor c, struct hwt_return_stack *returns,
			      size_t bytes);

/* Makes room on the return stack for the path, by forgetting the oldest. Returns `second`. */
uint64_t *hwt_path_cursor_forget(struct hwt_path_cache *cache, uint64_t *second,
				 const uint64_t *crowded, const struct hwt_path *path);

/* Gives the sink the batch up to `end`, and returns its start. */
struct hwt_executed_transfer *hwt_path_cursor_send(struct hwt_path_cache *cache,
						   const struct hwt_executed_transfer *end);

/* A jump on whether the path calls or returns would be mispredicted, so this writes for both. */
HWT_INLINE void hwt_path_cursor_move_stack(struct hwt_path_cursor *c, const struct hwt_path *path)
{
	if (hwt_unlikely(c->second >= c->crowded))
		c->second = hwt_path_cursor_forget(c->cache, c->second, c->crowded, path);

	uint64_t uncovered = *c->second & (uint64_t)((int64_t)path->growth >> 63);

	c->second[1] = c->top;
	c->second[2] = path->middle;
	c->second += path->growth;
	c->top = path->next_top | uncovered;
}

/* For the same reason this writes as many as a path can have, and keeps those that it does have. */
HWT_INLINE void hwt_path_cursor_add_transfers(struct hwt_path_cursor *c,
					      const struct hwt_path *path)
{
	struct hwt_transfer_batch *batch = &c->cache->queue->transfers;
	struct hwt_transfer *first =
		c->cache->transfers.items[path - (const struct hwt_path *)(void *)c->table];

	if (hwt_unlikely(c->transfer > &batch->items[HWT_COUNT(batch->items) - HWT_PATH_TRANSFERS]))
		c->transfer = hwt_path_cursor_send(c->cache, c->transfer);
	for (size_t i = 0; i < HWT_PATH_TRANSFERS; i++)
		c->transfer[i] = (struct hwt_executed_transfer){ first + i, (uint32_t)c->totals };
	c->transfer += path->transfer_count;
}

HWT_INLINE struct hwt_path *hwt_path_cursor_slot(const struct hwt_path_cursor *c,
						 struct hwt_path_input input)
{
	uint64_t hash = (input.target + input.bits * UINT64_C(0x61c88647) + c->ip + 2 * c->top) *
			UINT64_C(0xc2b2ae3d27d4eb4f);

	return (void *)(c->table + (hash >> 40 & c->mask));
}

/*
 * Replays all of `*input`. If it cannot, it leaves that saying how much is done. Pass constants for
 * the last two: whether the trace uses a return stack, and whether the sink wants transfers.
 */
HWT_INLINE bool hwt_path_cursor_take(struct hwt_path_cursor *c, struct hwt_path_input *input,
				     hwt_path_extend_fn *extend, bool has_return_stack,
				     bool has_transfers)
{
	for (;;) {
		struct hwt_path *path = hwt_path_cursor_slot(c, *input);

		if (hwt_unlikely(!hwt_path_has_key(path, c->ip, c->top, *input))) {
			path = hwt_path_obtain(c->cache, path, c->ip, c->top, *input, extend);
			if (!path)
				return false;
		}
		if (has_transfers)
			hwt_path_cursor_add_transfers(c, path);
		path->hits++;
		c->totals += path->insns + ((uint64_t)path->branches << 32);
		c->ip = path->next_ip;
		if (has_return_stack)
			hwt_path_cursor_move_stack(c, path);
		if (hwt_likely(!path->stops_after))
			return true;
		if (path->stops_after == 1)
			return false;
		input->bits += (path->stops_after - 1u) << HWT_PATH_DONE_AT;
	}
}
