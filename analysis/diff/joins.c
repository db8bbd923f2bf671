#include "analysis/diff/joins.h"

#include "base/dominators.h"

void hwt_joins_fini(struct hwt_joins *joins)
{
	hwt_map_fini(&joins->runs);
	hwt_map_fini(&joins->transfers);
	hwt_vec_fini(&joins->blocks);
}

/* ---- Gathering edges ---- */

/* For each frame, the end of its latest run; 0 if it has had none. */
struct frames {
	uint64_t *items;
	size_t count, capacity;
};

static void frames_fini(struct frames *frames)
{
	hwt_vec_fini(frames);
}

static enum hwt_status add_pair(struct hwt_map *set, uint64_t a, uint64_t b, struct hwt_error *err)
{
	return hwt_map_get(set, a, b) || hwt_map_put(set, a, b, set) ? HWT_OK : hwt_no_memory(err);
}

static enum hwt_status leave_frames(struct hwt_joins *joins, struct frames *frames, size_t kept,
				    struct hwt_error *err)
{
	while (frames->count > kept) {
		uint64_t end = frames->items[--frames->count];

		if (end)
			HWT_TRY(add_pair(&joins->transfers, end, HWT_FUNCTION_EXIT, err));
	}
	return HWT_OK;
}

static enum hwt_status add_run(struct hwt_joins *joins, struct frames *frames,
			       const struct hwt_path_run *run, struct hwt_error *err)
{
	HWT_TRY(leave_frames(joins, frames, run->depth + 1, err));
	while (frames->count <= run->depth)
		HWT_TRY(hwt_vec_add(frames, 0, err));

	uint64_t *end = &frames->items[run->depth];
	if (*end)
		HWT_TRY(add_pair(&joins->transfers, *end, run->start, err));
	*end = hwt_path_run_end(run);
	return add_pair(&joins->runs, run->start, *end, err);
}

enum hwt_status hwt_joins_add_path(struct hwt_joins *joins, struct hwt_call_path *path,
				   struct hwt_error *err)
{
	struct frames frames HWT_CLEANUP(frames_fini) = { 0 };

	while (!hwt_call_path_has_ended(path)) {
		HWT_TRY(add_run(joins, &frames, &path->next, err));
		HWT_TRY(hwt_call_path_advance(path, UINT64_MAX, err));
	}
	return leave_frames(joins, &frames, 0, err);
}

/* ---- The graph ---- */

static int by_start(const void *a, const void *b)
{
	return hwt_compare(((const struct hwt_join_block *)a)->start,
			   ((const struct hwt_join_block *)b)->start);
}

static enum hwt_status add_block(struct hwt_joins *joins, uint64_t start, struct hwt_error *err)
{
	return hwt_vec_add(&joins->blocks, (struct hwt_join_block){ .start = start }, err);
}

static enum hwt_status list_blocks(struct hwt_joins *joins, struct hwt_error *err)
{
	size_t kept = 0;

	HWT_TRY(add_block(joins, HWT_FUNCTION_EXIT, err));
	hwt_map_each(run, &joins->runs) {
		HWT_TRY(add_block(joins, run->key[0], err));
		HWT_TRY(add_block(joins, run->key[1], err));
	}
	hwt_vec_sort(&joins->blocks, by_start);
	hwt_vec_each(block, &joins->blocks) {
		if (!kept || block->start != joins->blocks.items[kept - 1].start)
			joins->blocks.items[kept++] = *block;
	}
	joins->blocks.count = kept;
	return HWT_OK;
}

static uint32_t block_at(const struct hwt_joins *joins, uint64_t address)
{
	return (uint32_t)hwt_vec_rank(&joins->blocks, start, address) - 1;
}

/* Post-dominators are the dominators of the reversed graph, so each edge leads backwards. */
static enum hwt_status list_edges(const struct hwt_joins *joins, struct hwt_digraph_edges *edges,
				  struct hwt_error *err)
{
	hwt_map_each(run, &joins->runs) {
		uint32_t last = block_at(joins, run->key[1] - 1);

		for (uint32_t block = block_at(joins, run->key[0]); block < last; block++)
			HWT_TRY(hwt_vec_add(edges, ((struct hwt_digraph_edge){ block + 1, block }),
					    err));
	}
	hwt_map_each(transfer, &joins->transfers) {
		struct hwt_digraph_edge edge = { block_at(joins, transfer->key[1]),
						 block_at(joins, transfer->key[0] - 1) };

		HWT_TRY(hwt_vec_add(edges, edge, err));
	}
	return HWT_OK;
}

enum hwt_status hwt_joins_finish(struct hwt_joins *joins, struct hwt_error *err)
{
	struct hwt_digraph_edges edges HWT_CLEANUP(hwt_digraph_edges_fini) = { 0 };

	HWT_TRY(list_blocks(joins, err));
	HWT_TRY(list_edges(joins, &edges, err));

	uint32_t *dominators = hwt_find_dominators(&edges, joins->blocks.count);
	if (!dominators)
		return hwt_no_memory(err);
	for (size_t i = 0; i < joins->blocks.count; i++)
		joins->blocks.items[i].join = dominators[i];
	free(dominators);
	return HWT_OK;
}

uint64_t hwt_join_after(const struct hwt_joins *joins, uint64_t end)
{
	return joins->blocks.items[joins->blocks.items[block_at(joins, end - 1)].join].start;
}
