#include "decoders/graph.h"

_Static_assert(sizeof(struct hwt_block) == 64 || sizeof(void *) != 8, "a block is one cache line");

static const uint64_t no_generation = 0;

void hwt_graph_init(struct hwt_graph *graph, const struct hwt_history *history)
{
	memset(graph, 0, sizeof(*graph));
	graph->history = history;
	graph->missing.last.exit = HWT_EXIT_MISSING;
	graph->generation = &no_generation;
}

void hwt_graph_fini(struct hwt_graph *graph)
{
	hwt_map_fini(&graph->generations);
	hwt_map_fini(&graph->regions);
	free(graph->blocks.slots);
	hwt_arena_fini(&graph->block_arena);
	hwt_arena_fini(&graph->arena);
}

size_t hwt_graph_size(const struct hwt_graph *graph)
{
	return graph->block_arena.total + graph->arena.total +
	       graph->blocks.capacity * sizeof(struct hwt_block *);
}

void hwt_graph_clear(struct hwt_graph *graph)
{
	const struct hwt_history *history = graph->history;

	hwt_graph_fini(graph);
	hwt_graph_init(graph, history);
}

void hwt_graph_set_memory_map(struct hwt_graph *graph, struct hwt_memory_map memory_map,
			      enum hwt_mode mode)
{
	if (memory_map.own.space == graph->memory_map.own.space &&
	    memory_map.own.mapping_count == graph->memory_map.own.mapping_count &&
	    memory_map.kernel_mapping_count == graph->memory_map.kernel_mapping_count &&
	    mode == graph->mode)
		return;

	uint64_t *generation = hwt_map_obtain(
		&graph->generations,
		(uint64_t)(uintptr_t)memory_map.own.space * HWT_MODE_COUNT + mode,
		(uint64_t)memory_map.own.mapping_count << 32 | memory_map.kernel_mapping_count,
		&graph->arena, sizeof(*generation));

	graph->out_of_memory |= !generation;
	if (generation && !*generation)
		*generation = graph->generations.count;
	graph->generation = generation ? generation : &no_generation;
	graph->memory_map = memory_map;
	graph->mode = mode;
	graph->recent = (struct hwt_mapping){ 0 };
}

const struct hwt_mapping *hwt_graph_mapping(struct hwt_graph *graph, uint64_t address)
{
	struct hwt_mapping *recent = &graph->recent;

	if (address >= recent->start && address < recent->end)
		return recent;
	graph->recent_region = NULL;
	return hwt_history_find(graph->history, graph->memory_map, address, recent) ? recent : NULL;
}

struct hwt_location hwt_graph_location(struct hwt_graph *graph, uint64_t address)
{
	const struct hwt_mapping *mapping = hwt_graph_mapping(graph, address);

	if (!mapping)
		return (struct hwt_location){ .address = address };
	return (struct hwt_location){ address, mapping->image,
				      address - mapping->start + mapping->offset };
}

struct hwt_cursor hwt_graph_code(struct hwt_graph *graph, uint64_t address)
{
	const struct hwt_mapping *mapping = hwt_graph_mapping(graph, address);

	if (!mapping)
		return hwt_cursor_over(NULL, 0);
	return hwt_image_code(mapping->image, address - mapping->start + mapping->offset);
}

static const struct hwt_region *region_of(struct hwt_graph *graph,
					  const struct hwt_mapping *mapping)
{
	uint64_t start = mapping->offset, end = start + (mapping->end - mapping->start);

	for (uint64_t probe = hwt_hash_pair(start, end) + graph->mode;; probe++) {
		struct hwt_region *region =
			hwt_map_obtain(&graph->regions, (uintptr_t)mapping->image, probe,
				       &graph->arena, sizeof(*region));

		if (region && !region->image)
			*region = (struct hwt_region){ mapping->image, start, end, graph->mode };
		if (!region ||
		    (region->start == start && region->end == end && region->mode == graph->mode))
			return region;
	}
}

/* An instruction that starts inside the region may end outside it. */
static void disassemble(struct hwt_block *block, const struct hwt_region *region, uint64_t offset)
{
	struct hwt_cursor code = hwt_image_code(region->image, offset);
	struct hwt_insn insn;

	*block = (struct hwt_block){ .offset = offset,
				     .region = region,
				     .last.exit = HWT_EXIT_MISSING };
	while (hwt_insn_next(&code, region->mode, &insn)) {
		block->size += insn.size;
		block->insns++;
		block->last = insn;
		if (insn.exit != HWT_EXIT_NONE || block->size >= region->end - offset ||
		    block->insns == HWT_MOST_INSNS_IN_BLOCK)
			break;
	}
}

/* Where the block is, or belongs. */
static struct hwt_block **slot_of(const struct hwt_graph *graph, const struct hwt_region *region,
				  uint64_t offset)
{
	for (size_t i = hwt_hash_pair(offset, (uintptr_t)region);; i++) {
		struct hwt_block **slot = &graph->blocks.slots[i & (graph->blocks.capacity - 1)];

		if (!*slot || ((*slot)->offset == offset && (*slot)->region == region))
			return slot;
	}
}

static bool grow(struct hwt_graph *graph)
{
	struct hwt_block **old = graph->blocks.slots;
	size_t old_capacity = graph->blocks.capacity, capacity = hwt_max(4 * old_capacity, 4096);
	struct hwt_block **slots = calloc(capacity, sizeof(*slots));

	if (!slots)
		return false;
	graph->blocks.slots = slots;
	graph->blocks.capacity = capacity;
	for (size_t i = 0; i < old_capacity; i++) {
		if (old[i])
			*slot_of(graph, old[i]->region, old[i]->offset) = old[i];
	}
	free(old);
	return true;
}

/* NULL if no instruction can be read there. */
static struct hwt_block *block_at(struct hwt_graph *graph, const struct hwt_region *region,
				  uint64_t offset)
{
	struct hwt_block fresh;

	if (3 * graph->blocks.count >= graph->blocks.capacity && !grow(graph)) {
		graph->out_of_memory = true;
		return NULL;
	}

	struct hwt_block **slot = slot_of(graph, region, offset);
	if (*slot)
		return *slot;
	disassemble(&fresh, region, offset);
	if (!fresh.insns)
		return NULL;
	graph->blocks.count++;
	*slot = hwt_arena_copy(&graph->block_arena, &fresh, sizeof(fresh));
	graph->out_of_memory |= !*slot;
	return *slot;
}

static struct hwt_block_ref look_up(struct hwt_graph *graph, uint64_t address)
{
	/* Outside 64-bit mode, a branch's offset wraps around the end of the address space. */
	if (graph->mode == HWT_MODE_X86_32 || graph->mode == HWT_MODE_X86_16)
		address = (uint32_t)address;

	const struct hwt_mapping *mapping = hwt_graph_mapping(graph, address);
	struct hwt_block *block = NULL;

	if (mapping && !graph->recent_region)
		graph->recent_region = region_of(graph, mapping);

	const struct hwt_region *region = mapping ? graph->recent_region : NULL;
	graph->out_of_memory |= mapping && !region;
	if (region)
		block = block_at(graph, region, address - mapping->start + mapping->offset);
	if (!block)
		return (struct hwt_block_ref){ &graph->missing, address };
	return (struct hwt_block_ref){ block, address - block->offset };
}

struct hwt_block_ref hwt_graph_find_uncached(struct hwt_graph *graph, uint64_t address)
{
	struct hwt_graph_cache_entry *entry = hwt_graph_cache_slot(graph, address);

	*entry = (struct hwt_graph_cache_entry){ address, graph->generation,
						 look_up(graph, address) };
	return entry->ref;
}

struct hwt_block *hwt_graph_link_within(struct hwt_graph *graph, struct hwt_block *from, bool taken)
{
	const struct hwt_region *region = from->region;
	uint64_t offset = hwt_block_successor((struct hwt_block_ref){ from, 0 }, taken);

	if (!from->next[taken] && offset >= region->start && offset < region->end)
		from->next[taken] = block_at(graph, region, offset);
	return from->next[taken];
}

struct hwt_block_ref hwt_graph_link(struct hwt_graph *graph, struct hwt_block_ref from, bool taken)
{
	struct hwt_block_ref to = { hwt_graph_link_within(graph, from.block, taken), from.bias };

	return to.block ? to : hwt_graph_find(graph, hwt_block_successor(from, taken));
}

void hwt_block_mark(struct hwt_block *block)
{
	const struct hwt_region *region = block->region;
	enum hwt_exit exit = block->last.exit;

	if (block->last.marks)
		return;

	uint64_t end = block->offset + block->size;
	uint64_t target = end + (uint64_t)block->last.displacement;
	uint64_t function_end = hwt_symbolize(region->image, block->offset).until;
	bool may_fall_through = exit == HWT_EXIT_CONDITIONAL || exit >= HWT_EXIT_WAYPOINT;

	block->last.marks = HWT_BLOCK_MARKED;
	if (end > function_end || (end == function_end && may_fall_through))
		block->last.marks |= HWT_BLOCK_FALLS_OUT;
	else if (exit <= HWT_EXIT_JUMP && target >= region->start && target < region->end &&
		 hwt_symbolize(region->image, target).until == function_end)
		block->last.marks |= HWT_BLOCK_JUMPS_WITHIN;
}
