#include "decoders/superblocks.h"

/* What an exit holds. Any one block fits. */
#define MOST_INSNS UINT16_MAX
#define MOST_BRANCHES UINT8_MAX

#define MOST_BIASES HWT_BIT(16)

/* Code that needs no packet for so many blocks may be jumping in a circle. */
#define MOST_DIRECT_BLOCKS 256

_Static_assert(sizeof(struct hwt_side_exit) == 16, "an exit is a quarter of a cache line");
_Static_assert(HWT_MOST_INSNS_IN_BLOCK <= MOST_INSNS, "an exit holds at least one block");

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
	return superblocks->starts.count == HWT_COUNT(superblocks->tables->superblocks) ||
	       superblocks->biases.count >= MOST_BIASES;
}

/* 0 if there is no room. */
static uint32_t add_superblock(struct hwt_superblocks *superblocks,
			       struct hwt_superblock_start start)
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

static uint32_t superblock_at(struct hwt_superblocks *superblocks, struct hwt_block *block)
{
	if (!block->superblock)
		block->superblock =
			add_superblock(superblocks, (struct hwt_superblock_start){ block, 0 });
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
	return bias && *bias == ref.bias ? superblock_at(superblocks, ref.block) : 0;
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

/* Where an exit lies in the table. */
struct place {
	struct hwt_superblock_start start;
	unsigned untaken; /* its index */
};

static struct place place_of(const struct hwt_superblocks *superblocks,
			     const struct hwt_side_exit *exit)
{
	size_t offset =
		(size_t)((const char *)exit - (const char *)superblocks->tables->superblocks);

	return (struct place){ *hwt_superblock_start(superblocks, (uint32_t)offset),
			       offset % sizeof(struct hwt_superblock) / sizeof(*exit) };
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
	struct hwt_superblock_start at = place_of(superblocks, exit).start;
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

/* ---- Building ---- */

struct builder {
	struct hwt_superblocks *superblocks;
	struct hwt_side_exit exit;
	struct hwt_side_exit_end end;
	struct hwt_block *next; /* the block after `end`; NULL if no link leads there */
	uint64_t range_size;
};

static struct hwt_block *linked_successor(const struct builder *b, struct hwt_block *block,
					  bool taken)
{
	return hwt_graph_link_within(b->superblocks->counters->graph, block, taken);
}

static bool pushes_return(const struct builder *b)
{
	return b->superblocks->rules->pushes_return(&b->next->last);
}

static bool has_room(const struct builder *b, bool taken)
{
	return b->exit.insns + b->next->insns <= MOST_INSNS &&
	       b->exit.branches + taken <= MOST_BRANCHES &&
	       b->exit.pushes + pushes_return(b) <= HWT_EXIT_PUSHES;
}

static bool push_return(struct builder *b)
{
	struct hwt_block *after = linked_successor(b, b->next, false);
	uint32_t superblock = after ? superblock_at(b->superblocks, after) : 0;

	b->exit.returns[b->exit.pushes] |= superblock;
	b->exit.pushes++;
	return superblock;
}

static bool add_block(struct builder *b, bool taken)
{
	struct hwt_block *block = b->next;

	if (pushes_return(b) && !push_return(b))
		return false;
	b->exit.insns += block->insns;
	b->exit.branches += taken;
	b->range_size =
		taken || !b->superblocks->counters->counts_ranges ? 0 : b->range_size + block->size;
	b->end.block = block;
	b->end.taken = taken;
	b->next = taken && !hwt_exit_is_direct(block->last.exit)
			  ? NULL
			  : linked_successor(b, block, taken);
	return true;
}

/* An engine gives up on a circle after a set number of blocks, so it must take all of them. */
static bool soon_needs_packet(const struct builder *b)
{
	struct hwt_block *block = b->next;

	for (unsigned left = MOST_DIRECT_BLOCKS; block && left; left--) {
		if (!b->superblocks->rules->needs_no_packet(&block->last))
			return true;
		block = linked_successor(b, block, hwt_exit_is_direct(block->last.exit));
	}
	return !block;
}

/* Adds blocks until `untaken` branches are passed, and the one after them is taken. */
static bool add_blocks(struct builder *b, unsigned untaken)
{
	const struct hwt_superblock_rules *rules = b->superblocks->rules;

	while (b->end.untaken < HWT_SUPERBLOCK_BRANCHES && b->next) {
		const struct hwt_insn *last = &b->next->last;
		bool needs_packet = !rules->needs_no_packet(last);
		bool taken =
			needs_packet ? b->end.untaken == untaken : hwt_exit_is_direct(last->exit);

		if (needs_packet &&
		    (taken ? last->exit >= HWT_EXIT_FAR : last->exit != HWT_EXIT_CONDITIONAL))
			return false;
		if (!has_room(b, taken))
			break;
		if (!add_block(b, taken))
			return false;
		if (needs_packet && taken)
			return true;
		b->end.untaken += needs_packet;
	}
	b->end.stops_short = b->end.untaken < HWT_SUPERBLOCK_BRANCHES;
	return !b->end.stops_short || soon_needs_packet(b);
}

static enum hwt_side_exit_kind kind_of(const struct builder *b)
{
	enum hwt_exit exit = b->end.block->last.exit;

	if (b->end.taken && !hwt_exit_is_direct(exit))
		return exit == HWT_EXIT_RETURN ? HWT_SIDE_RETURN : HWT_SIDE_INDIRECT;
	return b->end.stops_short || !b->next ? HWT_SIDE_RARE : HWT_SIDE_DIRECT;
}

/* Where a range is open, the next superblock is this exit's own, so that it knows the range. */
static bool link_exit(struct builder *b)
{
	struct hwt_superblocks *superblocks = b->superblocks;
	struct hwt_superblock_start next = { b->next, b->range_size };
	enum hwt_side_exit_kind kind = kind_of(b);

	if (next.block)
		b->end.next = next.range_size ? add_superblock(superblocks, next)
					      : superblock_at(superblocks, next.block);
	if (!b->end.next && (next.block || next.range_size))
		return false;
	b->exit.next = kind == HWT_SIDE_DIRECT
			       ? b->end.next
			       : (uint32_t)superblocks->ends.count * HWT_SIDE_KINDS + kind;
	return kind == HWT_SIDE_DIRECT || hwt_vec_push(&superblocks->ends, b->end);
}

static bool build(struct hwt_superblocks *superblocks, struct hwt_side_exit *exit)
{
	struct place place = place_of(superblocks, exit);
	struct builder b = { superblocks, .next = place.start.block,
			     .range_size = place.start.range_size };

	if (!add_blocks(&b, place.untaken) || !link_exit(&b))
		return false;
	*exit = b.exit;
	return true;
}

bool hwt_side_exit_touch(struct hwt_superblocks *superblocks, struct hwt_side_exit *exit)
{
	if (exit->hits) {
		flush_exit(superblocks, exit, take_hits(exit, 1));
		return true;
	}
	if ((!exit->insns && !build(superblocks, exit)) ||
	    !hwt_vec_push(&superblocks->touched, exit))
		return false;
	exit->hits = 1;
	return true;
}
