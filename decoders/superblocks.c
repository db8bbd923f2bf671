#include "decoders/superblocks.h"

#define MOST_BIASES HWT_BIT(16)

void hwt_superblocks_clear(struct hwt_superblocks *superblocks)
{
	hwt_vec_each(start, &superblocks->starts)
		start->block->superblock = 0;
	hwt_pages_fini(&superblocks->pages);
	hwt_vec_fini(&superblocks->starts);
	hwt_vec_fini(&superblocks->ends);
	hwt_vec_fini(&superblocks->touched);
	hwt_vec_fini(&superblocks->used_edges);
	hwt_map_fini(&superblocks->biases);
	hwt_arena_fini(&superblocks->bias_arena);
}

size_t hwt_superblocks_size(const struct hwt_superblocks *superblocks)
{
	return superblocks->starts.count *
	       (sizeof(struct hwt_superblock) + sizeof(struct hwt_superblock_start));
}

static bool is_full(const struct hwt_superblocks *superblocks)
{
	return superblocks->starts.count == HWT_MOST_SUPERBLOCKS ||
	       superblocks->biases.count >= MOST_BIASES;
}

uint32_t hwt_superblock_add(struct hwt_superblocks *superblocks, struct hwt_superblock_start start)
{
	if (is_full(superblocks) || !hwt_vec_push(&superblocks->starts, start))
		return 0;
	return (uint32_t)((superblocks->starts.count - 1) * sizeof(struct hwt_superblock));
}

bool hwt_superblocks_prepare(struct hwt_superblocks *superblocks,
			     const struct hwt_superblock_rules *rules)
{
	struct hwt_superblock_start none = { &superblocks->counters->graph->missing, 0 };

	if (superblocks->starts.count && !is_full(superblocks))
		return true;
	hwt_superblocks_flush(superblocks);
	hwt_superblocks_clear(superblocks);
	superblocks->rules = rules;
	if (!hwt_pages_init(&superblocks->pages, sizeof(*superblocks->tables)))
		return false;
	superblocks->tables = superblocks->pages.bytes;
	return hwt_vec_push(&superblocks->starts, none);
}

uint32_t hwt_superblock_at(struct hwt_superblocks *superblocks, struct hwt_block *block)
{
	if (!block->superblock)
		block->superblock =
			hwt_superblock_add(superblocks, (struct hwt_superblock_start){ block, 0 });
	return block->superblock;
}

uint32_t hwt_superblock_enter(struct hwt_superblocks *superblocks, struct hwt_block_ref ref)
{
	uint64_t generation = *superblocks->counters->graph->generation;
	size_t known = superblocks->biases.count;
	uint64_t *bias = hwt_block_is_missing(ref)
				 ? NULL
				 : hwt_map_obtain(&superblocks->biases, generation,
						  (uintptr_t)ref.block->region,
						  &superblocks->bias_arena, sizeof(*bias));

	if (bias && superblocks->biases.count > known)
		*bias = ref.bias;
	return bias && *bias == ref.bias ? hwt_superblock_at(superblocks, ref.block) : 0;
}

struct hwt_block_ref hwt_superblocks_locate(const struct hwt_superblocks *superblocks,
					    struct hwt_block *block)
{
	const uint64_t *bias =
		hwt_map_get(&superblocks->biases, *superblocks->counters->graph->generation,
			    (uintptr_t)block->region);

	return (struct hwt_block_ref){ block, *bias };
}

static size_t hash_of(uint64_t key)
{
	return key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - HWT_SUPERBLOCK_HASH_BITS);
}

uint32_t hwt_superblock_find(struct hwt_superblocks *superblocks, uint64_t address)
{
	struct hwt_graph *graph = superblocks->counters->graph;
	uint32_t superblock;

	hwt_superblocks_recall(superblocks, &address, 1, &superblock);
	if (!superblock)
		superblock = hwt_superblock_enter(superblocks, hwt_graph_find(graph, address));
	superblocks->tables->targets[hash_of(address)] =
		(struct hwt_superblock_target){ address, (uint32_t)*graph->generation, superblock };
	return superblock;
}

void hwt_superblocks_recall(const struct hwt_superblocks *superblocks, const uint64_t *addresses,
			    size_t count, uint32_t *found)
{
	const struct hwt_superblock_target *targets = superblocks->tables->targets;
	uint32_t generation = (uint32_t)*superblocks->counters->graph->generation;

	for (size_t i = 0; i < count; i++) {
		struct hwt_superblock_target target = targets[hash_of(addresses[i])];

		found[i] = target.address == addresses[i] && target.generation == generation
				   ? target.superblock
				   : 0;
	}
}

static bool jumps_without_packet(const struct hwt_superblocks *superblocks,
				 const struct hwt_insn *last)
{
	return hwt_exit_is_direct(last->exit) && superblocks->rules->needs_no_packet(last);
}

/* ---- Flushing ---- */

/* An exit keeps no list of its blocks: they follow from the links, and from where it must end. */
static void flush_exit(struct hwt_superblocks *superblocks, struct hwt_side_exit *exit,
		       uint64_t times)
{
	struct hwt_superblock_start at = *hwt_superblock_start(
		superblocks, (uint32_t)hwt_side_exit_offset(superblocks, exit));
	unsigned insns = exit->insns, branches = exit->branches;

	while (times && insns) {
		insns -= at.block->insns;

		bool taken = insns ? jumps_without_packet(superblocks, &at.block->last) : branches;
		hwt_count_block_times(superblocks->counters, at.block, taken, times,
				      &at.range_size);
		branches -= taken;
		at.block = at.block->next[taken];
	}
}

/* Hits start at 1 when an exit is touched. */
static uint64_t take_hits(struct hwt_side_exit *exit, int16_t new_hits)
{
	uint64_t times = (uint16_t)exit->hits - 1u;

	exit->hits = new_hits;
	return times;
}

static void flush_edge(struct hwt_superblocks *superblocks, struct hwt_side_edge_count *slot)
{
	hwt_count_edge(superblocks->counters,
		       superblocks->ends.items[slot->edge.from / HWT_SIDE_KINDS].block,
		       hwt_superblock_start(superblocks, slot->edge.to)->block, slot->times);
	*slot = (struct hwt_side_edge_count){ .times = 0 };
}

static HWT_COLD void replace_edge(struct hwt_superblocks *superblocks,
				  struct hwt_side_edge_count *slot, struct hwt_side_edge edge)
{
	if (slot->times)
		flush_edge(superblocks, slot);
	else if (!hwt_vec_push(&superblocks->used_edges, slot))
		superblocks->counters->sink->out_of_memory = true;
	slot->edge = edge;
}

void hwt_superblocks_count_edges(struct hwt_superblocks *superblocks,
				 const struct hwt_side_edge *edges, size_t count)
{
	struct hwt_side_edge_count *slots = superblocks->tables->edges;

	for (const struct hwt_side_edge *edge = edges; edge < edges + count; edge++) {
		struct hwt_side_edge_count *slot =
			&slots[hash_of((uint64_t)edge->to << 32 | edge->from)];

		if (memcmp(&slot->edge, edge, sizeof(*edge)) != 0)
			replace_edge(superblocks, slot, *edge);
		slot->times++;
	}
}

void hwt_superblocks_flush(struct hwt_superblocks *superblocks)
{
	hwt_vec_each(exit, &superblocks->touched)
		flush_exit(superblocks, *exit, take_hits(*exit, 0));
	hwt_vec_each(edge, &superblocks->used_edges)
		flush_edge(superblocks, *edge);
	superblocks->touched.count = superblocks->used_edges.count = 0;
}

bool hwt_side_exit_touch(struct hwt_superblocks *superblocks, struct hwt_side_exit *exit)
{
	if (exit->hits) {
		flush_exit(superblocks, exit, take_hits(exit, 1));
		return true;
	}
	if (!hwt_vec_push(&superblocks->touched, exit))
		return false;
	exit->hits = 1;
	return true;
}
