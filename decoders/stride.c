#include "decoders/tally.h"

#define TABLE_SIZE (sizeof(struct hwt_stride) << HWT_STRIDE_BITS)

_Static_assert(sizeof(struct hwt_stride) == 64, "a stride is one cache line");

void hwt_strides_clear(struct hwt_strides *strides)
{
	free(strides->memory);
	strides->memory = strides->table = NULL;
	strides->paths.count = 0;
}

void hwt_strides_fini(struct hwt_strides *strides)
{
	hwt_strides_clear(strides);
	hwt_vec_fini(&strides->used);
	hwt_vec_fini(&strides->paths);
}

/* calloc() leaves the pages of a large block untouched, so a short trace pays for few. */
static bool make_table(struct hwt_strides *strides)
{
	const size_t line = _Alignof(struct hwt_stride);

	strides->memory = calloc(1, TABLE_SIZE + line);
	if (strides->memory)
		strides->table = (void *)((char *)strides->memory +
					  (-(uintptr_t)strides->memory & (line - 1)));
	return strides->memory;
}

bool hwt_strider_start(struct hwt_strider *s, struct hwt_walker *walker, uint64_t ip,
		       struct hwt_return_stack *returns)
{
	bool range_is_awkward =
		walker->counts_ranges && (!walker->yield->has_first_range ||
					  walker->range_size > hwt_mask(HWT_STRIDE_RANGE_BITS));

	if (walker->timed || range_is_awkward ||
	    (!walker->strides.table && !make_table(&walker->strides)))
		return false;
	*s = (struct hwt_strider){
		.walker = walker,
		.table = walker->strides.table,
		.ip = ip,
		.generation = (uint64_t)(uintptr_t)walker->graph.generation
			      << 13, /* it is aligned */
		.range = walker->range_size << HWT_STRIDE_RANGE_SHIFT,
		.top = returns->top,
		.depth = returns->count,
		.returns = returns,
	};
	return true;
}

void hwt_strider_stop(struct hwt_strider s)
{
	s.returns->top = s.top;
	s.returns->count = s.depth;
	s.walker->range_size = s.range >> HWT_STRIDE_RANGE_SHIFT;
	s.walker->range_end = s.ip;
}

static bool add_step(struct hwt_stride_draft *draft, bool taken, bool pushes)
{
	struct hwt_stride *stride = &draft->stride;
	int64_t distance = (int64_t)(hwt_spot_end(draft->spot) - stride->key.from);
	uint64_t range_size = taken || !draft->walker->counts_ranges
				      ? 0
				      : draft->range_size + draft->spot.block->size;

	if (stride->length == HWT_STRIDE_LONGEST || range_size > hwt_mask(HWT_STRIDE_RANGE_BITS) ||
	    (pushes && (stride->push_count == HWT_STRIDE_PUSHES || distance != (int32_t)distance)))
		return false;
	if (pushes)
		stride->pushes[stride->push_count++] = (int32_t)distance;
	draft->steps[stride->length++] = (struct hwt_stride_step){ draft->spot.block, taken };
	draft->range_size = range_size;
	return true;
}

bool hwt_stride_pass(struct hwt_stride_draft *draft, bool taken, bool pushes)
{
	struct hwt_spot from = draft->spot;

	if (!add_step(draft, taken, pushes))
		return false;
	draft->spot.block = from.block->next[taken];
	if (!draft->spot.block)
		draft->spot = hwt_graph_link(&draft->walker->graph, from, taken);
	return true;
}

bool hwt_stride_leap(struct hwt_stride_draft *draft, uint64_t target, bool pushes)
{
	if (!add_step(draft, true, pushes))
		return false;
	draft->spot = hwt_graph_find(&draft->walker->graph, target);
	return true;
}

/* A long segment may make strides without end. */
static void start_afresh(struct hwt_walker *walker)
{
	hwt_walker_flush(walker);
	memset(walker->strides.table, 0, TABLE_SIZE);
	walker->strides.paths.count = 0;
}

void hwt_stride_make(struct hwt_walker *walker, struct hwt_stride *slot, uint64_t from,
		     uint64_t input, uint64_t context, hwt_stride_planner *plan)
{
	struct hwt_strides *strides = &walker->strides;
	struct hwt_stride_step steps[HWT_STRIDE_LONGEST + 1];
	struct hwt_stride_draft draft = { .stride.key = { from, input, context },
					  .walker = walker,
					  .spot = hwt_graph_find(&walker->graph, from),
					  .steps = steps };

	draft.range_size = hwt_stride_range_size(&draft.stride);
	plan(&draft);

	size_t count = draft.stride.length + 1u;
	draft.steps[count - 1] =
		(struct hwt_stride_step){ draft.stride.ending == HWT_STRIDE_RETURNS &&
							  !(context & HWT_STRIDE_IS_LEAP)
						  ? NULL
						  : draft.spot.block,
					  false };
	if (hwt_strides_are_many(strides))
		start_afresh(walker);
	if (slot->hits)
		hwt_walker_flush_stride(walker, slot);
	if (!hwt_vec_reserve(&strides->paths, strides->paths.count + count)) {
		walker->out_of_memory = true;
		draft.stride.length = 0; /* so that its path is never read */
		*slot = draft.stride;
		slot->to = hwt_spot_start(draft.spot);
		return;
	}
	memcpy(&strides->paths.items[strides->paths.count], draft.steps,
	       count * sizeof(*draft.steps));
	*slot = draft.stride;
	slot->path = (uint32_t)strides->paths.count;
	slot->to = hwt_spot_start(draft.spot);
	slot->range_after = (uint16_t)(draft.range_size << HWT_STRIDE_RANGE_SHIFT);
	strides->paths.count += count;
}

void hwt_stride_touch(struct hwt_walker *walker, struct hwt_stride *stride)
{
	if (stride->hits == 1)
		walker->out_of_memory |= !hwt_vec_push(&walker->strides.used, stride);
	else
		hwt_walker_flush_stride(walker, stride);
}
