#include "decoders/tally.h"

#define FEWEST_SLOTS HWT_BIT(15)
#define MOST_SLOTS HWT_BIT(18)
#define SLOTS_PER_STRIDE 2

#define TRIAL_SHARE 4
#define MOST_CREDIT HWT_MIB(4)

_Static_assert(sizeof(struct hwt_stride) == 64, "a stride is one cache line");

void hwt_strides_clear(struct hwt_strides *strides)
{
	hwt_pages_fini(&strides->table);
	strides->paths.count = strides->steps.count = 0;
}

void hwt_strides_fini(struct hwt_strides *strides)
{
	hwt_strides_clear(strides);
	hwt_vec_fini(&strides->paths);
	hwt_vec_fini(&strides->steps);
}

static void earn(struct hwt_strides *strides, size_t bytes)
{
	strides->credit = hwt_min(strides->credit + bytes, MOST_CREDIT);
}

void hwt_strides_expect(struct hwt_strides *strides, size_t bytes)
{
	earn(strides, bytes / TRIAL_SHARE);
}

static bool is_full(const struct hwt_strides *strides)
{
	return SLOTS_PER_STRIDE * strides->paths.count >=
	       strides->table.size / sizeof(struct hwt_stride);
}

/* A full table is not rehashed but started afresh: what is still hot soon comes back. */
static bool make_room(struct hwt_walker *walker)
{
	struct hwt_strides *strides = &walker->strides;
	size_t slots = hwt_max(2 * strides->table.size / sizeof(struct hwt_stride), FEWEST_SLOTS);

	/* No counter can overflow before then. */
	if (strides->bytes_taken >= HWT_BIT(26) || is_full(strides))
		hwt_walker_flush_strides(walker);
	if (!is_full(strides))
		return true;
	hwt_strides_clear(strides);
	return hwt_pages_init(&strides->table,
			      hwt_min(slots, MOST_SLOTS) * sizeof(struct hwt_stride));
}

/* False if an address does not fit. */
static bool load_returns(uint64_t *words, const struct hwt_return_stack *returns,
			 uint64_t generation)
{
	words[0] = words[1] = generation;
	for (unsigned i = 1; i <= returns->count; i++) {
		uint64_t address = returns->addresses[(returns->top - returns->count + i) %
						      HWT_RETURN_STACK_DEPTH];

		if (!address || !hwt_stride_fits(address))
			return false;
		words[1 + i] = hwt_stride_word(address, generation);
	}
	return true;
}

bool hwt_strider_start(struct hwt_strider *s, struct hwt_walker *walker, uint64_t ip,
		       const struct hwt_return_stack *returns, unsigned deepest)
{
	const uint64_t spare = hwt_mask(HWT_STRIDE_SPARE_BITS),
		       generation = *walker->graph.generation;
	uint64_t *beneath = walker->strides.beneath;

	if ((walker->counts_ranges && !walker->yield->has_first_range) ||
	    walker->range_size > spare || (walker->range_size && walker->range_end != ip) ||
	    generation - 1 >= spare || !hwt_stride_fits(ip) ||
	    !load_returns(beneath, returns, generation) || !make_room(walker))
		return false;
	*s = (struct hwt_strider){
		.walker = walker,
		.table = walker->strides.table.bytes,
		.mask = walker->strides.table.size - sizeof(struct hwt_stride),
		.place = hwt_stride_word(ip, walker->range_size),
		.top = beneath[returns->count + 1],
		.second = &beneath[returns->count],
		.crowded = &beneath[hwt_max(deepest, HWT_STRIDE_PUSHES) + 1 - HWT_STRIDE_PUSHES],
	};
	return true;
}

uint64_t hwt_strider_stop(struct hwt_strider s, struct hwt_return_stack *returns, size_t bytes)
{
	struct hwt_walker *walker = s.walker;

	s.second[1] = s.top;
	returns->count = 0;
	for (const uint64_t *word = &walker->strides.beneath[2]; word <= s.second + 1; word++)
		hwt_return_stack_push(returns, hwt_stride_address(*word));
	walker->unsettled.instructions += (uint32_t)s.tally;
	walker->unsettled.branches += s.tally >> 32;
	walker->strides.bytes_taken += bytes + 1;
	earn(&walker->strides, bytes);
	walker->range_size = hwt_stride_spare(s.place);
	return walker->range_end = hwt_stride_address(s.place);
}

uint64_t *hwt_strider_forget(uint64_t *second, const uint64_t *crowded,
			     const struct hwt_stride *stride, struct hwt_walker *walker)
{
	ptrdiff_t excess = second - crowded + stride->peak + 1 - HWT_STRIDE_PUSHES;
	uint64_t *oldest = &walker->strides.beneath[2];

	if (excess <= 0)
		return second;
	memmove(oldest, oldest + excess, (size_t)(second + 1 - oldest - excess) * sizeof(*oldest));
	return second - excess;
}

static bool add_step(struct hwt_stride_draft *draft, bool taken)
{
	struct hwt_stride *stride = &draft->stride;
	struct hwt_block *block = draft->spot.block;

	if (stride->length == HWT_STRIDE_LONGEST)
		return false;
	draft->steps[stride->length++] = (struct hwt_stride_step){ block, taken };
	draft->range_size =
		taken || !draft->walker->counts_ranges ? 0 : draft->range_size + block->size;
	stride->insns += block->insns;
	stride->branches += taken;
	return draft->range_size <= hwt_mask(HWT_STRIDE_SPARE_BITS);
}

bool hwt_stride_pass(struct hwt_stride_draft *draft, bool taken)
{
	struct hwt_spot from = draft->spot;

	if (!add_step(draft, taken))
		return false;
	draft->spot.block = from.block->next[taken];
	if (!draft->spot.block)
		draft->spot = hwt_graph_link(&draft->walker->graph, from, taken);
	return true;
}

bool hwt_stride_leap(struct hwt_stride_draft *draft, uint64_t target)
{
	if (!add_step(draft, true))
		return false;
	draft->spot = hwt_graph_find(&draft->walker->graph, target);
	return true;
}

bool hwt_stride_push(struct hwt_stride_draft *draft, uint64_t address)
{
	struct hwt_stride *stride = &draft->stride;

	if (draft->push_count + draft->has_popped == HWT_STRIDE_PUSHES || !address ||
	    !hwt_stride_fits(address))
		return false;
	draft->pushes[draft->push_count++] = address;
	if (++stride->growth > stride->peak)
		stride->peak = stride->growth;
	return true;
}

bool hwt_stride_pop(struct hwt_stride_draft *draft, uint64_t *address)
{
	struct hwt_stride *stride = &draft->stride;

	if (!draft->push_count && draft->has_popped)
		return false; /* the key does not say what lies beneath */
	*address = draft->push_count ? draft->pushes[draft->push_count - 1]
				     : hwt_stride_address(stride->top);
	if (draft->push_count)
		draft->push_count--;
	else
		draft->has_popped = *address;
	stride->growth = (int8_t)(stride->growth - (*address != 0));
	return true;
}

/* Goes as far as whole branches fit. */
static void plan_stride(struct hwt_stride_draft *draft, hwt_stride_planner *plan)
{
	unsigned first = hwt_stride_done(draft->stride.bits);
	bool is_last = false;

	for (unsigned done = first; !is_last; done++) {
		struct hwt_stride_draft longer = *draft;

		if (!plan(&longer, done, &is_last) ||
		    !hwt_stride_fits(hwt_spot_start(longer.spot))) {
			draft->stride.stops_after = (uint8_t)(done - first + 1);
			return;
		}
		*draft = longer;
	}
}

static bool make(struct hwt_walker *walker, struct hwt_stride *slot, const struct hwt_stride *key,
		 hwt_stride_planner *plan)
{
	struct hwt_strides *strides = &walker->strides;
	struct hwt_stride_path path = { slot, strides->steps.count };

	if (!hwt_vec_reserve(&strides->steps, path.first_step + HWT_STRIDE_LONGEST + 1) ||
	    !hwt_vec_push(&strides->paths, path))
		return false;

	struct hwt_stride_draft draft = {
		*key, walker, hwt_graph_find(&walker->graph, hwt_stride_address(key->place)),
		hwt_stride_spare(key->place), .steps = &strides->steps.items[path.first_step]
	};
	plan_stride(&draft, plan);
	*slot = draft.stride;
	draft.steps[slot->length] = (struct hwt_stride_step){ draft.spot.block, false };
	strides->steps.count += slot->length + 1u;

	uint64_t generation = hwt_stride_spare(key->top);
	slot->next_place = hwt_stride_word(hwt_spot_start(draft.spot), draft.range_size);
	slot->middle = hwt_stride_word(draft.pushes[0], generation);
	if (draft.push_count)
		slot->next_top = hwt_stride_word(draft.pushes[draft.push_count - 1], generation);
	else if (!draft.has_popped)
		slot->next_top = key->top;
	strides->credit -= HWT_STRIDE_PRICE;
	return true;
}

struct hwt_stride *hwt_stride_obtain(struct hwt_walker *walker, struct hwt_stride *slot,
				     uint64_t place, uint64_t top, struct hwt_stride_input input,
				     hwt_stride_planner *plan)
{
	struct hwt_strides *strides = &walker->strides;
	struct hwt_stride *first = strides->table.bytes,
			  *end = first + strides->table.size / sizeof(*first);

	for (; slot->top; slot = slot + 1 == end ? first : slot + 1) {
		if (hwt_stride_has_key(slot, place, top, input))
			return slot;
	}
	if (!hwt_strides_are_due(strides) || is_full(strides))
		return NULL;
	return make(walker, slot,
		    &(struct hwt_stride){ place, top, input.target, input.bits, .hits = 0 }, plan)
		       ? slot
		       : NULL;
}
