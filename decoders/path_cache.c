#include "decoders/counters.h"

#define FEWEST_SLOTS HWT_BIT(15)
#define MOST_SLOTS HWT_BIT(18)
#define SLOTS_PER_PATH 2

#define TRIAL_SHARE 4
#define MOST_CREDIT HWT_MIB(4)

_Static_assert(sizeof(struct hwt_path) == 64, "a stride is one cache line");

void hwt_path_cache_clear(struct hwt_path_cache *paths)
{
	hwt_pages_fini(&paths->table);
	paths->entries.count = paths->steps.count = 0;
}

void hwt_path_cache_fini(struct hwt_path_cache *paths)
{
	hwt_path_cache_clear(paths);
	hwt_vec_fini(&paths->entries);
	hwt_vec_fini(&paths->steps);
}

static void earn(struct hwt_path_cache *paths, size_t bytes)
{
	paths->credit = hwt_min(paths->credit + bytes, MOST_CREDIT);
}

void hwt_path_cache_expect(struct hwt_path_cache *paths, size_t bytes)
{
	earn(paths, bytes / TRIAL_SHARE);
}

static bool is_full(const struct hwt_path_cache *paths)
{
	return SLOTS_PER_PATH * paths->entries.count >= paths->table.size / sizeof(struct hwt_path);
}

/* A full table is not rehashed but started afresh: what is still hot soon comes back. */
static bool make_room(struct hwt_walker *walker)
{
	struct hwt_path_cache *paths = &walker->paths;
	size_t slots = hwt_max(2 * paths->table.size / sizeof(struct hwt_path), FEWEST_SLOTS);

	/* No counter can overflow before then. */
	if (paths->bytes_taken >= HWT_BIT(26) || is_full(paths))
		hwt_walker_flush_paths(walker);
	if (!is_full(paths))
		return true;
	hwt_path_cache_clear(paths);
	return hwt_pages_init(&paths->table, hwt_min(slots, MOST_SLOTS) * sizeof(struct hwt_path));
}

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

bool hwt_path_cursor_start(struct hwt_path_cursor *s, struct hwt_walker *walker, uint64_t ip,
			   const struct hwt_return_stack *returns, unsigned deepest)
{
	const uint64_t spare = hwt_mask(HWT_PATH_SPARE_BITS),
		       generation = *walker->graph.generation;
	uint64_t *beneath = walker->paths.beneath;

	if ((walker->counts_ranges && !walker->result->has_first_range) ||
	    walker->range_size > spare || (walker->range_size && walker->range_end != ip) ||
	    generation - 1 >= spare || !hwt_path_fits(ip) ||
	    !load_returns(beneath, returns, generation) || !make_room(walker))
		return false;
	*s = (struct hwt_path_cursor){
		.walker = walker,
		.table = walker->paths.table.bytes,
		.mask = walker->paths.table.size - sizeof(struct hwt_path),
		.place = hwt_path_word(ip, walker->range_size),
		.top = beneath[returns->count + 1],
		.second = &beneath[returns->count],
		.crowded = &beneath[hwt_max(deepest, HWT_PATH_PUSHES) + 1 - HWT_PATH_PUSHES],
	};
	return true;
}

uint64_t hwt_path_cursor_stop(struct hwt_path_cursor s, struct hwt_return_stack *returns,
			      size_t bytes)
{
	struct hwt_walker *walker = s.walker;

	s.second[1] = s.top;
	returns->count = 0;
	for (const uint64_t *word = &walker->paths.beneath[2]; word <= s.second + 1; word++)
		hwt_return_stack_push(returns, hwt_path_address(*word));
	walker->unsettled.instructions += (uint32_t)s.tally;
	walker->unsettled.branches += s.tally >> 32;
	walker->paths.bytes_taken += bytes + 1;
	earn(&walker->paths, bytes);
	walker->range_size = hwt_path_spare(s.place);
	return walker->range_end = hwt_path_address(s.place);
}

uint64_t *hwt_path_cursor_forget(uint64_t *second, const uint64_t *crowded,
				 const struct hwt_path *path, struct hwt_walker *walker)
{
	ptrdiff_t excess = second - crowded + path->peak + 1 - HWT_PATH_PUSHES;
	uint64_t *oldest = &walker->paths.beneath[2];

	if (excess <= 0)
		return second;
	memmove(oldest, oldest + excess, (size_t)(second + 1 - oldest - excess) * sizeof(*oldest));
	return second - excess;
}

static bool add_step(struct hwt_path_draft *draft, bool taken)
{
	struct hwt_path *path = &draft->path;
	struct hwt_block *block = draft->ref.block;

	if (path->length == HWT_PATH_LONGEST)
		return false;
	draft->steps[path->length++] = (struct hwt_path_step){ block, taken };
	draft->range_size =
		taken || !draft->walker->counts_ranges ? 0 : draft->range_size + block->size;
	path->insns += block->insns;
	path->branches += taken;
	return draft->range_size <= hwt_mask(HWT_PATH_SPARE_BITS);
}

bool hwt_path_pass(struct hwt_path_draft *draft, bool taken)
{
	struct hwt_block_ref from = draft->ref;

	if (!add_step(draft, taken))
		return false;
	draft->ref.block = from.block->next[taken];
	if (!draft->ref.block)
		draft->ref = hwt_graph_link(&draft->walker->graph, from, taken);
	return true;
}

bool hwt_path_leap(struct hwt_path_draft *draft, uint64_t target)
{
	if (!add_step(draft, true))
		return false;
	draft->ref = hwt_graph_find(&draft->walker->graph, target);
	return true;
}

bool hwt_path_push(struct hwt_path_draft *draft, uint64_t address)
{
	struct hwt_path *path = &draft->path;

	if (draft->push_count + draft->has_popped == HWT_PATH_PUSHES || !address ||
	    !hwt_path_fits(address))
		return false;
	draft->pushes[draft->push_count++] = address;
	if (++path->growth > path->peak)
		path->peak = path->growth;
	return true;
}

bool hwt_path_pop(struct hwt_path_draft *draft, uint64_t *address)
{
	struct hwt_path *path = &draft->path;

	if (!draft->push_count && draft->has_popped)
		return false; /* the key does not say what lies beneath */
	*address = draft->push_count ? draft->pushes[draft->push_count - 1]
				     : hwt_path_address(path->top);
	if (draft->push_count)
		draft->push_count--;
	else
		draft->has_popped = *address;
	path->growth = (int8_t)(path->growth - (*address != 0));
	return true;
}

/* Goes as far as whole branches fit. */
static void plan_path(struct hwt_path_draft *draft, hwt_path_planner *plan)
{
	unsigned first = hwt_path_done(draft->path.bits);
	bool is_last = false;

	for (unsigned done = first; !is_last; done++) {
		struct hwt_path_draft longer = *draft;

		if (!plan(&longer, done, &is_last) || !hwt_path_fits(hwt_block_start(longer.ref))) {
			draft->path.stops_after = (uint8_t)(done - first + 1);
			return;
		}
		*draft = longer;
	}
}

static bool make(struct hwt_walker *walker, struct hwt_path *slot, const struct hwt_path *key,
		 hwt_path_planner *plan)
{
	struct hwt_path_cache *paths = &walker->paths;
	struct hwt_path_entry entry = { slot, paths->steps.count };

	if (!hwt_vec_reserve(&paths->steps, entry.first_step + HWT_PATH_LONGEST + 1) ||
	    !hwt_vec_push(&paths->entries, entry))
		return false;

	struct hwt_path_draft draft = {
		*key, walker, hwt_graph_find(&walker->graph, hwt_path_address(key->place)),
		hwt_path_spare(key->place), .steps = &paths->steps.items[entry.first_step]
	};
	plan_path(&draft, plan);
	*slot = draft.path;
	draft.steps[slot->length] = (struct hwt_path_step){ draft.ref.block, false };
	paths->steps.count += slot->length + 1u;

	uint64_t generation = hwt_path_spare(key->top);
	slot->next_place = hwt_path_word(hwt_block_start(draft.ref), draft.range_size);
	slot->middle = hwt_path_word(draft.pushes[0], generation);
	if (draft.push_count)
		slot->next_top = hwt_path_word(draft.pushes[draft.push_count - 1], generation);
	else if (!draft.has_popped)
		slot->next_top = key->top;
	paths->credit -= HWT_PATH_PRICE;
	return true;
}

struct hwt_path *hwt_path_obtain(struct hwt_walker *walker, struct hwt_path *slot, uint64_t place,
				 uint64_t top, struct hwt_path_input input, hwt_path_planner *plan)
{
	struct hwt_path_cache *paths = &walker->paths;
	struct hwt_path *first = paths->table.bytes,
			*end = first + paths->table.size / sizeof(*first);

	for (; slot->top; slot = slot + 1 == end ? first : slot + 1) {
		if (hwt_path_has_key(slot, place, top, input))
			return slot;
	}
	if (!hwt_path_cache_is_due(paths) || is_full(paths))
		return NULL;
	return make(walker, slot,
		    &(struct hwt_path){ place, top, input.target, input.bits, .hits = 0 }, plan)
		       ? slot
		       : NULL;
}
