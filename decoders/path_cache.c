#include "decoders/path_cache.h"

#define FEWEST_SLOTS HWT_BIT(15)
#define MOST_SLOTS HWT_BIT(18)
#define SLOTS_PER_PATH 2
#define BYTES_PER_SLOT 128 /* with the steps of a typical path */

#define FIRST_CREDIT HWT_KIB(256) /* so that even a short trace gives the cache a trial */
#define MOST_CREDIT HWT_MIB(4)
#define BYTES_PER_FREE_CREDIT 16

_Static_assert(sizeof(struct hwt_path) == 64, "a path is one cache line");

void hwt_path_cache_init(struct hwt_path_cache *cache, struct hwt_counters *counters,
			 struct hwt_event_queue *queue, size_t memory)
{
	*cache = (struct hwt_path_cache){ counters, queue, MOST_SLOTS, .credit = FIRST_CREDIT };
	while (cache->most_slots > FEWEST_SLOTS && cache->most_slots * BYTES_PER_SLOT > memory)
		cache->most_slots /= 2;
}

void hwt_path_cache_clear(struct hwt_path_cache *cache)
{
	hwt_pages_fini(&cache->table);
	hwt_vec_fini(&cache->transfers);
	hwt_arena_fini(&cache->transfer_arena);
	cache->entries.count = cache->steps.count = 0;
	cache->cost = HWT_PATH_COST;
}

void hwt_path_cache_fini(struct hwt_path_cache *cache)
{
	hwt_path_cache_clear(cache);
	hwt_vec_fini(&cache->entries);
	hwt_vec_fini(&cache->steps);
}

void hwt_path_cache_configure(struct hwt_path_cache *cache, const struct hwt_sink_ops *ops,
			      bool is_timed)
{
	hwt_path_cache_clear(cache);
	cache->has_every_branch = ops->branches;
	cache->has_transfers = ops->transfers || cache->has_every_branch;
	cache->has_plain_counts = !is_timed && !ops->count_range;
	cache->is_enabled = cache->most_slots && (!ops->branch || cache->has_transfers);
}

static void earn(struct hwt_path_cache *cache, size_t credit)
{
	cache->credit = hwt_min(cache->credit + credit, MOST_CREDIT);
}

void hwt_path_cache_expect(struct hwt_path_cache *cache, size_t bytes)
{
	earn(cache, bytes / BYTES_PER_FREE_CREDIT);
}

void hwt_path_cache_note_replay(struct hwt_path_cache *cache, size_t bytes)
{
	cache->unflushed_bytes += bytes + 1;
	earn(cache, bytes);
}

/* ---- Flushing ---- */

static void flush_path(struct hwt_counters *counters, struct hwt_path *path,
		       const struct hwt_path_step *step)
{
	uint64_t times = path->hits, range_size = hwt_path_tag(path->ip);

	path->hits = 0;
	for (const struct hwt_path_step *end = step + path->block_count; times && step < end;
	     step++) {
		hwt_count_block_times(counters, step->block, step->taken, times, &range_size);
		if (step->taken && !step->block->next[true])
			hwt_count_edge(counters, step->block, step[1].block, times);
	}
}

void hwt_path_cache_flush(struct hwt_path_cache *cache)
{
	if (!cache->unflushed_bytes)
		return;
	hwt_vec_each(entry, &cache->entries)
		flush_path(cache->counters, entry->path, &cache->steps.items[entry->first_step]);
	cache->unflushed_bytes = 0;
}

static size_t slot_count(const struct hwt_path_cache *cache)
{
	return cache->table.size / sizeof(struct hwt_path);
}

static bool is_full(const struct hwt_path_cache *cache)
{
	return SLOTS_PER_PATH * cache->entries.count >= slot_count(cache);
}

/* A full table is not rehashed but started afresh, since what is still hot soon comes back. */
bool hwt_path_cache_make_room(struct hwt_path_cache *cache)
{
	size_t slots = hwt_min(hwt_max(2 * slot_count(cache), FEWEST_SLOTS), cache->most_slots);

	/* No path's hits can overflow within so many bytes. */
	if (cache->unflushed_bytes >= HWT_BIT(26) || is_full(cache))
		hwt_path_cache_flush(cache);
	if (!is_full(cache))
		return true;
	hwt_path_cache_clear(cache);
	return (!cache->has_transfers || hwt_vec_reserve(&cache->transfers, slots)) &&
	       hwt_pages_init(&cache->table, slots * sizeof(struct hwt_path));
}

/* ---- Building ---- */

static struct hwt_branch branch_to(const struct hwt_path_builder *builder, struct hwt_block_ref to)
{
	return (struct hwt_branch){ builder->ref.block->last.flags,
				    hwt_block_last_location(builder->ref), hwt_block_location(to) };
}

static bool add_transfer(struct hwt_path_builder *builder, struct hwt_branch branch,
			 struct hwt_symbolized target)
{
	if (builder->path.transfer_count == HWT_PATH_TRANSFERS)
		return false;
	builder->transfers[builder->path.transfer_count++] =
		(struct hwt_transfer){ target.function, target.is_entry, builder->path.insns,
				       hwt_block_end(builder->ref), .branch = branch };
	return true;
}

/* Notes the branch if a call stack could care about it. */
static bool add_change_of_frame(struct hwt_path_builder *builder, struct hwt_branch branch)
{
	struct hwt_symbolized target = hwt_symbolize_frame(branch.to.image, branch.to.offset);

	if (!(branch.flags & ~(unsigned)(HWT_BRANCH | HWT_BRANCH_CONDITIONAL)) &&
	    target.function == hwt_symbolize_frame(branch.from.image, branch.from.offset).function)
		return true;
	return add_transfer(builder, branch, target);
}

/* Code that changes function without a branch is left to the walker. */
static bool follow_functions(struct hwt_path_builder *builder, struct hwt_block_ref to, bool taken)
{
	struct hwt_block *block = builder->ref.block;

	hwt_block_mark(block);
	if (block->last.marks & HWT_BLOCK_FALLS_OUT)
		return false;
	if (!taken)
		return to.block->region == block->region;
	return (block->last.marks & HWT_BLOCK_JUMPS_WITHIN) ||
	       add_change_of_frame(builder, branch_to(builder, to));
}

/* So is code that is missing. */
static bool follow_transfers(struct hwt_path_builder *builder, struct hwt_block_ref to, bool taken)
{
	if (!to.block->region)
		return false;
	if (!builder->cache->has_every_branch)
		return follow_functions(builder, to, taken);
	return !taken ||
	       add_transfer(builder, branch_to(builder, to), (struct hwt_symbolized){ 0 });
}

static bool add_step(struct hwt_path_builder *builder, struct hwt_block_ref to, bool taken)
{
	struct hwt_path *path = &builder->path;
	struct hwt_block *block = builder->ref.block;

	if (path->block_count == HWT_PATH_BLOCKS)
		return false;

	/* A range is placed by the block that ends it, so all of it must be in that one's region.
	 */
	if (builder->cache->counters->counts_ranges &&
	    builder->range_size > block->offset - block->region->start)
		return false;
	builder->steps[path->block_count++] = (struct hwt_path_step){ block, taken };
	builder->range_size = taken || !builder->cache->counters->counts_ranges
				      ? 0
				      : builder->range_size + block->size;
	path->insns += block->insns;
	path->branches += taken;
	if (builder->cache->has_transfers && !follow_transfers(builder, to, taken))
		return false;
	builder->ref = to;
	return builder->range_size <= hwt_mask(HWT_PATH_TAG_BITS);
}

bool hwt_path_add_direct(struct hwt_path_builder *builder, bool taken)
{
	struct hwt_block_ref to = { builder->ref.block->next[taken], builder->ref.bias };

	if (!to.block)
		to = hwt_graph_link(builder->cache->counters->graph, builder->ref, taken);
	return add_step(builder, to, taken);
}

bool hwt_path_add_indirect(struct hwt_path_builder *builder, uint64_t target)
{
	return add_step(builder, hwt_graph_find(builder->cache->counters->graph, target), true);
}

bool hwt_path_push(struct hwt_path_builder *builder, uint64_t address)
{
	struct hwt_path *path = &builder->path;

	if (builder->push_count + builder->has_popped == HWT_PATH_PUSHES || !address ||
	    !hwt_path_fits(address))
		return false;
	builder->pushes[builder->push_count++] = address;
	if (++path->growth > path->peak)
		path->peak = path->growth;
	return true;
}

bool hwt_path_pop(struct hwt_path_builder *builder, uint64_t *address)
{
	struct hwt_path *path = &builder->path;

	if (!builder->push_count && builder->has_popped)
		return false; /* the key holds only the top of the return stack */
	*address = builder->push_count ? builder->pushes[builder->push_count - 1]
				       : hwt_path_address(path->top);
	if (builder->push_count)
		builder->push_count--;
	else
		builder->has_popped = *address;
	path->growth = (int8_t)(path->growth - (*address != 0));
	return true;
}

/* Adds the input's branches for as long as whole ones fit. */
static void build(struct hwt_path_builder *builder, hwt_path_extend_fn *extend)
{
	unsigned first = hwt_path_done(builder->path.bits);
	bool is_last = false;

	for (unsigned done = first; !is_last; done++) {
		struct hwt_path_builder longer = *builder;

		if (!extend(&longer, done, &is_last) ||
		    !hwt_path_fits(hwt_block_start(longer.ref))) {
			builder->path.stops_after = (uint8_t)(done - first + 1);
			return;
		}
		*builder = longer;
	}
}

/* Fills in where the path leads. */
static void complete(struct hwt_path_builder *builder)
{
	struct hwt_path *path = &builder->path;
	uint64_t generation = hwt_path_tag(path->top);

	builder->steps[path->block_count] = (struct hwt_path_step){ builder->ref.block, false };
	path->next_ip = hwt_path_word(hwt_block_start(builder->ref), builder->range_size);
	path->middle = hwt_path_word(builder->pushes[0], generation);
	if (builder->push_count)
		path->next_top =
			hwt_path_word(builder->pushes[builder->push_count - 1], generation);
	else if (!builder->has_popped)
		path->next_top = path->top;
}

static bool keep_transfers(struct hwt_path_cache *cache, const struct hwt_path *slot,
			   const struct hwt_path_builder *builder)
{
	static struct hwt_transfer none[HWT_PATH_TRANSFERS];
	size_t size = builder->path.transfer_count * sizeof(struct hwt_transfer);
	struct hwt_transfer *kept =
		size ? hwt_arena_copy(&cache->transfer_arena, builder->transfers, size) : none;

	if (cache->has_transfers)
		cache->transfers.items[slot - (struct hwt_path *)cache->table.bytes] = kept;
	return kept;
}

static bool add_path(struct hwt_path_cache *cache, struct hwt_path *slot,
		     const struct hwt_path *key, hwt_path_extend_fn *extend)
{
	struct hwt_path_entry entry = { slot, cache->steps.count };
	struct hwt_transfer transfers[HWT_PATH_TRANSFERS];

	if (!hwt_vec_reserve(&cache->steps, entry.first_step + HWT_PATH_BLOCKS + 1))
		return false;

	struct hwt_path_builder builder = {
		.path = *key,
		.cache = cache,
		.ref = hwt_graph_find(cache->counters->graph, hwt_path_address(key->ip)),
		.range_size = hwt_path_tag(key->ip),
		.steps = &cache->steps.items[entry.first_step],
		.transfers = transfers,
	};
	build(&builder, extend);
	complete(&builder);
	if (!keep_transfers(cache, slot, &builder) || !hwt_vec_push(&cache->entries, entry))
		return false;
	*slot = builder.path;
	cache->steps.count += slot->block_count + 1u;
	cache->credit -= cache->cost;
	if (cache->has_plain_counts)
		cache->cost = HWT_PATH_COST + cache->entries.count / HWT_PATHS_PER_EXTRA_COST;
	return true;
}

struct hwt_path *hwt_path_obtain(struct hwt_path_cache *cache, struct hwt_path *slot, uint64_t ip,
				 uint64_t top, struct hwt_path_input input,
				 hwt_path_extend_fn *extend)
{
	struct hwt_path *first = cache->table.bytes, *end = first + slot_count(cache);
	struct hwt_path key = { ip, top, input.target, input.bits, .hits = 0 };

	for (; slot->top; slot = slot + 1 == end ? first : slot + 1) {
		if (hwt_path_has_key(slot, ip, top, input))
			return slot;
	}
	if (!hwt_path_cache_is_worthwhile(cache) || is_full(cache))
		return NULL;
	return add_path(cache, slot, &key, extend) ? slot : NULL;
}
