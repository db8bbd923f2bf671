#include "analysis/pgo/layout.h"

#include "analysis/execution_counts.h"
#include "analysis/pgo/chains.h"
#include "base/text.h"
#include "elf/bb_addr_map.h"

/* A block that ran, or the entry of a function that did. */
struct block {
	uint64_t start, end; /* file offsets */
	uint64_t times;
	const struct hwt_mapped_block *mapped;
	size_t node; /* its place in the compiler's order of those blocks */
};

struct planner {
	struct hwt_layout *layout;
	struct hwt_image *image;
	struct hwt_execution_counts counts;
	struct hwt_chains chains;
	struct hwt_map seen; /* the symbols of the functions that have been laid out */
	bool has_map, lacks_symbols;

	/* Of the function at hand. */
	struct hwt_mapped_blocks mapped;
	HWT_VEC(struct block) blocks, by_start;
};

static void planner_fini(struct planner *p)
{
	hwt_execution_counts_fini(&p->counts);
	hwt_chains_fini(&p->chains);
	hwt_map_fini(&p->seen);
	hwt_vec_fini(&p->mapped);
	hwt_vec_fini(&p->blocks);
	hwt_vec_fini(&p->by_start);
}

/* ---- Blocks ---- */

static int by_start(const void *a, const void *b)
{
	const struct block *x = a, *y = b;

	return x->start != y->start ? hwt_compare(x->start, y->start)
				    : hwt_compare(x->node, y->node);
}

/* An empty block that leads nowhere is never reached, though other code is at its address. */
static enum hwt_status list_blocks(struct planner *p, uint64_t *weight, struct hwt_error *err)
{
	p->blocks.count = p->by_start.count = 0;
	hwt_vec_each(mapped, &p->mapped) {
		struct block block = { .mapped = mapped, .node = p->blocks.count };

		if (hwt_elf_offset_of(&p->image->found.elf, mapped->address, &block.start) &&
		    (mapped->size || mapped->can_fall_through))
			block.times = hwt_times_run(&p->counts, block.start);
		if (!block.times && block.node)
			continue;
		block.end = block.start + mapped->size;
		*weight += block.times * mapped->size;
		HWT_TRY(hwt_vec_add(&p->blocks, block, err));
		HWT_TRY(hwt_vec_add(&p->by_start, block, err));
	}
	hwt_vec_sort(&p->by_start, by_start);
	return HWT_OK;
}

/* NULL if the offset is in no block of the function. */
static const struct block *block_at(const struct planner *p, uint64_t offset)
{
	size_t rank = hwt_vec_rank(&p->by_start, start, offset);
	const struct block *block = rank ? &p->by_start.items[rank - 1] : NULL;

	return block && offset < block->end ? block : NULL;
}

/* To fall through from a block with one way out saves a whole instruction, so that wins a tie. */
static enum hwt_status add_edge(struct planner *p, const struct block *from, const struct block *to,
				uint64_t times, struct hwt_error *err)
{
	const struct hwt_chain_edge edge = { from->node, to->node,
					     times + (times >= from->times ? times / 16 + 1 : 0),
					     !from->mapped->has_indirect_branch };

	return times ? hwt_vec_add(&p->chains.edges, edge, err) : HWT_OK;
}

/*
 * What no jump explains fell through from the block before. That also holds where a call or an
 * interrupt came between the two. A jump to an address is given to the first block there.
 */
static enum hwt_status add_edges_to(struct planner *p, const struct block *block,
				    struct hwt_error *err)
{
	const struct block *before =
		block->node && block[-1].mapped + 1 == block->mapped ? block - 1 : NULL;
	uint64_t unexplained = block->times;

	if (!before || before->start != block->start) {
		const struct hwt_count *jumps = p->counts.jumps.items;

		for (size_t i = hwt_vec_rank(&p->counts.jumps, to, block->start);
		     i-- && jumps[i].to == block->start;) {
			const struct block *from = block_at(p, jumps[i].from);

			unexplained -= hwt_min(jumps[i].times, unexplained);
			if (from)
				HWT_TRY(add_edge(p, from, block, jumps[i].times, err));
		}
	}
	return before && before->mapped->can_fall_through
		       ? add_edge(p, before, block, unexplained, err)
		       : HWT_OK;
}

static enum hwt_status order_blocks(struct planner *p, struct hwt_function_layout *function,
				    struct hwt_error *err)
{
	size_t count = p->blocks.count;
	uint32_t *ids = hwt_arena_alloc(&p->layout->arena, count * sizeof(*ids));

	if (!ids)
		return hwt_no_memory(err);
	hwt_vec_each(block, &p->blocks)
		HWT_TRY(add_edges_to(p, block, err));
	HWT_TRY(hwt_chains_order(&p->chains, count, err));
	for (size_t i = 0, node = 0; i < count; i++, node = p->chains.nodes.items[node].next)
		ids[i] = p->blocks.items[node].mapped->id;
	function->blocks = ids;
	function->block_count = count;
	return HWT_OK;
}

/* Functions that the linker folded into one are mapped more than once. */
static enum hwt_status add_function(struct planner *p, struct hwt_error *err)
{
	struct hwt_function_layout function = { 0 };

	HWT_TRY(list_blocks(p, &function.weight, err));
	if (!function.weight)
		return HWT_OK;

	const struct block *entry = p->blocks.items;
	struct hwt_symbolized found = hwt_symbolize(p->image, entry->start);
	struct hwt_symbol *symbol =
		found.is_entry ? hwt_function_real_symbol(found.function) : NULL;

	p->lacks_symbols |= !symbol;
	if (!symbol || hwt_map_get(&p->seen, symbol->start, 0))
		return HWT_OK;
	if (!hwt_map_put(&p->seen, symbol->start, 0, symbol))
		return hwt_no_memory(err);
	function.symbol = symbol;
	function.entries = entry->times;
	HWT_TRY(order_blocks(p, &function, err));
	return hwt_vec_add(&p->layout->functions, function, err);
}

static enum hwt_status read_maps(struct planner *p, struct hwt_error *err)
{
	const struct hwt_elf *elf = &p->image->found.elf;
	size_t address_size = gelf_getclass(elf->handle) == ELFCLASS32 ? 4 : 8;
	GElf_Shdr header;

	hwt_elf_each_section(section, header, elf) {
		if (!hwt_is_bb_addr_map(&header))
			continue;
		p->has_map = true;
		HWT_TRY(hwt_bb_addr_map_check(&header, err));

		struct hwt_cursor map = hwt_elf_section_bytes(elf, &header);
		do {
			HWT_TRY(hwt_bb_addr_map_next(&map, address_size, &p->mapped, err));
			HWT_TRY(add_function(p, err));
		} while (hwt_cursor_left(&map));
	}
	return HWT_OK;
}

/* ---- Functions ---- */

static int by_weight(const void *a, const void *b)
{
	const struct hwt_function_layout *x = a, *y = b;

	return x->weight != y->weight ? hwt_compare(y->weight, x->weight)
				      : hwt_compare(x->symbol->start, y->symbol->start);
}

/* NULL if that code is in no function of the layout. */
static const struct hwt_function_layout *function_at(const struct planner *p, uint64_t offset)
{
	const struct hwt_symbol *symbol =
		offset == HWT_OUTSIDE ? NULL
				      : hwt_symbolize_frame(p->image, offset).function->symbol;

	return symbol ? hwt_map_get(&p->seen, symbol->start, 0) : NULL;
}

static enum hwt_status add_calls(struct planner *p, struct hwt_error *err)
{
	const struct hwt_function_layout *first = p->layout->functions.items;

	hwt_vec_each(function, &p->layout->functions) {
		if (!hwt_map_put(&p->seen, function->symbol->start, 0, function))
			return hwt_no_memory(err);
	}
	hwt_vec_each(branch, &p->counts.binary->branches) {
		const struct hwt_function_layout *caller = function_at(p, branch->from),
						 *callee = function_at(p, branch->to);

		if (!caller || !callee || callee->symbol->start != branch->to)
			continue;

		const struct hwt_chain_edge call = { (size_t)(caller - first),
						     (size_t)(callee - first), branch->times,
						     false };
		HWT_TRY(hwt_vec_add(&p->chains.edges, call, err));
	}
	return HWT_OK;
}

static enum hwt_status order_functions(struct planner *p, struct hwt_error *err)
{
	size_t count = p->layout->functions.count,
	       size = count * sizeof(struct hwt_function_layout);

	hwt_vec_sort(&p->layout->functions, by_weight);
	HWT_TRY(add_calls(p, err));
	HWT_TRY(hwt_chains_order(&p->chains, count, err));

	const struct hwt_function_layout *unordered =
		hwt_arena_copy(&p->layout->arena, p->layout->functions.items, size);
	if (!unordered)
		return hwt_no_memory(err);
	for (size_t i = 0, node = 0; i < count; i++, node = p->chains.nodes.items[node].next)
		p->layout->functions.items[i] = unordered[node];
	return HWT_OK;
}

static void mark_namesake(const struct hwt_string_map *by_name, const struct hwt_symbol *symbol)
{
	struct hwt_function_layout *function =
		hwt_string_map_get(by_name, hwt_text_of(symbol->mangled));

	if (function && function->symbol->start != symbol->start)
		function->has_namesake = true;
}

static enum hwt_status find_namesakes(struct planner *p, struct hwt_error *err)
{
	struct hwt_string_map by_name HWT_CLEANUP(hwt_string_map_fini) = { 0 };
	const struct hwt_symbols *symbols = hwt_image_symbols(p->image);

	hwt_vec_each(function, &p->layout->functions) {
		struct hwt_cursor name = hwt_text_of(function->symbol->mangled);

		if (hwt_string_map_get(&by_name, name))
			function->has_namesake = true;
		else if (!hwt_string_map_put(&by_name, name, function))
			return hwt_no_memory(err);
	}
	hwt_vec_each(symbol, &symbols->list)
		mark_namesake(&by_name, symbol);
	hwt_vec_each(symbol, &symbols->aliases)
		mark_namesake(&by_name, symbol);
	return HWT_OK;
}

enum hwt_status hwt_layout_find(struct hwt_layout *layout, const struct hwt_binary *binary,
				struct hwt_error *err)
{
	struct planner p HWT_CLEANUP(planner_fini) = { .layout = layout, .image = binary->image };

	HWT_TRY(hwt_execution_counts_init(&p.counts, binary, err));
	HWT_TRY(read_maps(&p, err));
	if (!p.has_map)
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"it has no basic-block address map; build it with clang's "
				"-fbasic-block-address-map");
	if (p.lacks_symbols)
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"it is stripped, so the functions in its map have no names");
	if (!layout->functions.count)
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"none of the code in its basic-block address map ran");
	HWT_TRY(order_functions(&p, err));
	return find_namesakes(&p, err);
}

void hwt_layout_fini(struct hwt_layout *layout)
{
	hwt_vec_fini(&layout->functions);
	hwt_arena_fini(&layout->arena);
}
