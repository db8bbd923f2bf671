#include "decoders/counters.h"

#define CHANGES_LEVEL (HWT_BRANCH_ASYNC | HWT_BRANCH_SYSCALL | HWT_BRANCH_INTERRUPT)

void hwt_counters_fini(struct hwt_counters *counters)
{
	hwt_vec_fini(&counters->touched);
	hwt_vec_fini(&counters->used_ranges);
	free(counters->ranges);
}

void hwt_count_run(struct hwt_counters *counters, const struct hwt_run *run, uint64_t times)
{
	struct hwt_worker_sink *sink = counters->sink;

	if (!sink->origin.is_excluded && sink->ops->count_run)
		sink->out_of_memory |= !sink->ops->count_run(sink->state, run, times);
}

void hwt_count_branch(struct hwt_counters *counters, const struct hwt_branch *branch,
		      uint64_t times)
{
	struct hwt_worker_sink *sink = counters->sink;
	bool is_wanted =
		counters->counts_ranges ||
		(!(branch->flags & (HWT_BRANCH_RETURN | HWT_BRANCH_END)) && branch->to.image);

	if (!sink->origin.is_excluded && sink->ops->count_branch && is_wanted &&
	    !(branch->flags & CHANGES_LEVEL))
		sink->out_of_memory |= !sink->ops->count_branch(sink->state, branch, times);
}

void hwt_count_range(struct hwt_counters *counters, const struct hwt_range *range, uint64_t times)
{
	struct hwt_worker_sink *sink = counters->sink;

	if (!sink->origin.is_excluded && range->start.image)
		sink->out_of_memory |= !sink->ops->count_range(sink->state, range, times);
}

void hwt_count_edge(struct hwt_counters *counters, const struct hwt_block *from,
		    const struct hwt_block *to, uint64_t times)
{
	struct hwt_branch branch = {
		.flags = from->last.flags,
		.from = { 0, from->region->image, from->offset + from->size - from->last.size },
		.to = { 0, to->region ? to->region->image : NULL, to->offset },
	};

	hwt_count_branch(counters, &branch, times);
}

/* ---- Ranges ---- */

static struct hwt_range take_open_range(struct hwt_counters *counters)
{
	struct hwt_range range = { .size = counters->range_size, .mode = counters->graph->mode };

	if (range.size && !counters->sink->origin.is_excluded)
		range.start = hwt_graph_location(counters->graph, counters->range_end - range.size);
	counters->range_size = 0;
	return range;
}

void hwt_counters_close_range(struct hwt_counters *counters)
{
	struct hwt_segment_result *result = counters->sink->result;

	if (!counters->counts_ranges)
		return;

	struct hwt_range range = take_open_range(counters);
	if (result->has_first_range)
		hwt_count_range(counters, &range, 1);
	else
		result->first_range = range;
	result->has_first_range = true;
}

void hwt_counters_extend_range(struct hwt_counters *counters, uint64_t address, uint64_t size,
			       bool taken)
{
	if (counters->range_size && address != counters->range_end)
		hwt_counters_close_range(counters);
	counters->range_size += size;
	counters->range_end = address + size;
	if (taken)
		hwt_counters_close_range(counters);
}

static void flush_range(struct hwt_counters *counters, struct hwt_counted_range *counted)
{
	const struct hwt_block *last = counted->last;
	struct hwt_range range = {
		{ 0, last->region->image, last->offset + last->size - counted->size },
		counted->size,
		last->region->mode,
	};

	hwt_count_range(counters, &range, counted->times);
	counted->last = NULL;
}

void hwt_counters_replace_range(struct hwt_counters *counters, const struct hwt_block *last)
{
	uint64_t size = counters->range_size;
	bool is_in_region = size <= last->offset + last->size - last->region->start;

	if (!counters->ranges)
		counters->ranges = calloc(HWT_COUNTED_RANGES, sizeof(*counters->ranges));
	if (!counters->ranges || !counters->sink->result->has_first_range || !is_in_region ||
	    size > UINT32_MAX) {
		hwt_counters_close_range(counters);
		return;
	}

	struct hwt_counted_range *range = hwt_counters_range_slot(counters, last);
	if (range->last)
		flush_range(counters, range);
	else
		counters->sink->out_of_memory |= !hwt_vec_push(&counters->used_ranges, range);
	*range = (struct hwt_counted_range){ last, (uint32_t)size, 1 };
	counters->range_size = 0;
}

void hwt_counters_end_segment(struct hwt_counters *counters)
{
	counters->sink->result->last_range = take_open_range(counters);
}

/* ---- Blocks and edges ---- */

void hwt_counters_touch(struct hwt_counters *counters, struct hwt_block *block)
{
	if (counters->sink->ops->by_function)
		hwt_block_mark(block);
	counters->sink->out_of_memory |= !hwt_vec_push(&counters->touched, block);
}

void hwt_count_block_times(struct hwt_counters *counters, struct hwt_block *block, bool taken,
			   uint64_t times, uint64_t *range_size)
{
	if (!block->hits[taken])
		hwt_counters_touch(counters, block);
	block->hits[taken] += times;
	*range_size += block->size;
	if (!taken)
		return;
	if (counters->counts_ranges) {
		struct hwt_range range = {
			{ 0, block->region->image, block->offset + block->size - *range_size },
			*range_size,
			block->region->mode,
		};
		hwt_count_range(counters, &range, times);
	}
	*range_size = 0;
}

void hwt_counters_replace_edge(struct hwt_counters *counters, struct hwt_edge *edge,
			       const struct hwt_block *from, const struct hwt_block *to)
{
	if (edge->from)
		hwt_count_edge(counters, edge->from, edge->to, edge->times);
	else
		counters->used_edges[counters->used_edge_count++] =
			(uint16_t)(edge - counters->edges);
	*edge = (struct hwt_edge){ .from = from, .to = to };
}

static void flush_block(struct hwt_counters *counters, struct hwt_block *block)
{
	uint64_t taken = block->hits[true], times = taken + block->hits[false];
	struct hwt_run run = {
		.start = { 0, block->region->image, block->offset },
		.size = block->size,
		.insns = block->insns,
		.mode = block->region->mode,
	};

	block->hits[false] = block->hits[true] = 0;
	if (times)
		hwt_count_run(counters, &run, times);
	if (taken && block->next[true])
		hwt_count_edge(counters, block, block->next[true], taken);
}

void hwt_counters_flush(struct hwt_counters *counters)
{
	hwt_vec_each(block, &counters->touched)
		flush_block(counters, *block);
	for (size_t i = 0; i < counters->used_edge_count; i++) {
		struct hwt_edge *edge = &counters->edges[counters->used_edges[i]];

		hwt_count_edge(counters, edge->from, edge->to, edge->times);
		edge->from = NULL;
	}
	hwt_vec_each(range, &counters->used_ranges)
		flush_range(counters, *range);
	counters->touched.count = counters->used_edge_count = counters->used_ranges.count = 0;
}

void hwt_counters_charge_thread(struct hwt_counters *counters)
{
	struct hwt_worker_sink *sink = counters->sink;
	uint64_t instructions = sink->origin.is_excluded ? 0 : counters->thread_instructions;

	if (instructions) {
		sink->result->totals.instructions += instructions;
		sink->result->totals.branches += counters->thread_branches;
	}
	if (instructions && sink->ops->count_thread)
		sink->out_of_memory |=
			!sink->ops->count_thread(sink->state, &sink->origin, instructions);
	counters->excluded_instructions += counters->thread_instructions - instructions;
	if (counters->boundary != HWT_NO_BOUNDARY)
		counters->boundary -= counters->thread_instructions;
	counters->thread_instructions = counters->thread_branches = 0;
}
