#include "decoders/counters.h"

#define CHANGES_LEVEL (HWT_BRANCH_ASYNC | HWT_BRANCH_SYSCALL | HWT_BRANCH_INTERRUPT)

struct hwt_location hwt_walker_location(struct hwt_walker *walker, uint64_t address)
{
	const struct hwt_mapping *mapping = hwt_graph_mapping(&walker->graph, address);

	if (!mapping)
		return (struct hwt_location){ .address = address };
	return (struct hwt_location){ address, mapping->image,
				      address - mapping->start + mapping->offset };
}

/* ---- Branches and runs, for sinks that want them in order ---- */

void hwt_walker_flush_batch(struct hwt_walker *walker)
{
	if (walker->batch_size && walker->selected)
		walker->ops->branches(walker->sink, &walker->origin, walker->batch,
				      walker->batch_size, &walker->result->output);
	walker->batch_size = 0;
}

void hwt_walker_flush_run(struct hwt_walker *walker)
{
	hwt_walker_flush_batch(walker);
	if (walker->pending.insns && walker->selected)
		walker->ops->run(walker->sink, &walker->origin, &walker->pending,
				 &walker->result->output);
	walker->pending.size = walker->pending.insns = 0;
	walker->pending_in = NULL;
}

void hwt_walker_start_run(struct hwt_walker *walker, struct hwt_block_ref ref)
{
	const struct hwt_region *region = ref.block->region;

	hwt_walker_flush_run(walker);
	walker->pending.start = hwt_block_location(ref);
	walker->pending.mode = region->mode;
	walker->pending_in = region;
}

static void list_by_function(struct hwt_walker *walker, struct hwt_run rest)
{
	for (hwt_walker_flush_run(walker); rest.insns; hwt_walker_flush_run(walker)) {
		uint64_t until = hwt_symbolize(rest.start.image, rest.start.offset).until;

		walker->pending = rest;
		walker->pending.insns = hwt_run_advance_to(&rest, until);
		walker->pending.size -= rest.size;
	}
}

static void list_run(struct hwt_walker *walker, const struct hwt_run *run)
{
	struct hwt_run *pending = &walker->pending;

	if (walker->joins_runs) {
		list_by_function(walker, *run);
	} else if (pending->insns && pending->start.image == run->start.image &&
		   pending->mode == run->mode &&
		   pending->start.address + pending->size == run->start.address) {
		pending->size += run->size;
		pending->insns += run->insns;
	} else {
		hwt_walker_flush_run(walker);
		*pending = *run;
	}
}

void hwt_walker_list_block(struct hwt_walker *walker, struct hwt_block_ref ref)
{
	const struct hwt_block *block = ref.block;

	if (walker->lists_runs)
		list_run(walker, &(struct hwt_run){ { hwt_block_start(ref), block->region->image,
						      block->offset },
						    block->size,
						    block->insns,
						    block->region->mode });
}

static void mark(struct hwt_block *block)
{
	enum hwt_exit exit = block->last.exit;
	uint64_t end = block->offset + block->size,
		 target = end + (uint64_t)block->last.displacement;
	uint64_t until = hwt_symbolize(block->region->image, block->offset).until;
	bool may_go_on = exit == HWT_EXIT_CONDITIONAL || exit >= HWT_EXIT_WAYPOINT;

	block->last.marks = HWT_MARKED;
	if (end > until || (end == until && may_go_on))
		block->last.marks |= HWT_FALLS_OUT;
	else if (exit <= HWT_EXIT_JUMP && target >= block->region->start &&
		 target < block->region->end &&
		 hwt_symbolize(block->region->image, target).until == until)
		block->last.marks |= HWT_JUMPS_WITHIN;
}

/* ---- Ranges ---- */

static struct hwt_range take_open_range(struct hwt_walker *walker)
{
	struct hwt_range range = { .size = walker->range_size, .mode = walker->graph.mode };

	if (range.size && walker->selected)
		range.start = hwt_walker_location(walker, walker->range_end - range.size);
	walker->range_size = 0;
	return range;
}

static void count_range(struct hwt_walker *walker, const struct hwt_range *range, uint64_t times)
{
	if (range->start.image)
		walker->out_of_memory |= !walker->ops->count_range(walker->sink, range, times);
}

void hwt_walker_close_range(struct hwt_walker *walker)
{
	if (!walker->counts_ranges || walker->muted)
		return;

	struct hwt_range range = take_open_range(walker);
	if (walker->result->has_first_range)
		count_range(walker, &range, 1);
	else
		walker->result->first_range = range;
	walker->result->has_first_range = true;
}

void hwt_walker_extend_range(struct hwt_walker *walker, uint64_t address, uint64_t size, bool taken)
{
	if (walker->range_size && address != walker->range_end)
		hwt_walker_close_range(walker);
	walker->range_size += size;
	walker->range_end = address + size;
	if (taken)
		hwt_walker_close_range(walker);
}

void hwt_walker_pass_range_on(struct hwt_walker *walker)
{
	walker->result->last_range = take_open_range(walker);
}

/* ---- Counts ---- */

static void count_run(struct hwt_walker *walker, const struct hwt_run *run, uint64_t times)
{
	if (walker->ops->count_run)
		walker->out_of_memory |= !walker->ops->count_run(walker->sink, run, times);
}

void hwt_walker_count_branch(struct hwt_walker *walker, const struct hwt_branch *branch,
			     uint64_t times)
{
	bool is_wanted =
		walker->counts_ranges ||
		(!(branch->flags & (HWT_BRANCH_RETURN | HWT_BRANCH_END)) && branch->to.image);

	if (walker->ops->count_branch && is_wanted && !(branch->flags & CHANGES_LEVEL))
		walker->out_of_memory |= !walker->ops->count_branch(walker->sink, branch, times);
}

static void count_edge(struct hwt_walker *walker, const struct hwt_block *from,
		       const struct hwt_block *to, uint64_t times)
{
	struct hwt_branch branch = {
		.flags = from->last.flags,
		.from = { 0, from->region->image, from->offset + from->size - from->last.size },
		.to = { 0, to->region ? to->region->image : NULL, to->offset },
	};

	if (walker->selected)
		hwt_walker_count_branch(walker, &branch, times);
}

void hwt_walker_touch(struct hwt_walker *walker, struct hwt_block *block)
{
	if (walker->joins_runs && !block->last.marks)
		mark(block);
	walker->out_of_memory |= !hwt_vec_push(&walker->touched, block);
}

void hwt_walker_replace_edge(struct hwt_walker *walker, struct hwt_edge *edge,
			     const struct hwt_block *from, const struct hwt_block *to)
{
	if (edge->from)
		count_edge(walker, edge->from, edge->to, edge->times);
	else
		walker->used_edges[walker->used_edge_count++] = (uint16_t)(edge - walker->edges);
	*edge = (struct hwt_edge){ .from = from, .to = to };
}

struct hwt_block_ref hwt_walker_step_unlinked(struct hwt_walker *walker, struct hwt_block_ref from,
					      bool taken)
{
	struct hwt_block_ref to = hwt_graph_link(&walker->graph, from, taken);

	/* A block's hits do not say where a branch to another mapping went. */
	if (taken && !from.block->next[true])
		count_edge(walker, from.block, to.block, 1);
	return to;
}

static void flush_block(struct hwt_walker *walker, struct hwt_block *block)
{
	uint64_t taken = block->hits[true], times = taken + block->hits[false];
	struct hwt_run run = {
		.start = { 0, block->region->image, block->offset },
		.size = block->size,
		.insns = block->insns,
		.mode = block->region->mode,
	};

	block->hits[false] = block->hits[true] = 0;
	if (times && walker->selected)
		count_run(walker, &run, times);
	if (taken && block->next[true])
		count_edge(walker, block, block->next[true], taken);
}

static void flush_path(struct hwt_walker *walker, struct hwt_path *path,
		       const struct hwt_path_step *step)
{
	uint64_t times = path->hits, range_size = hwt_path_spare(path->place);

	path->hits = 0;
	for (const struct hwt_path_step *end = step + path->length; times && step < end; step++) {
		struct hwt_block *block = step->block;

		if (!block->hits[step->taken])
			hwt_walker_touch(walker, block);
		block->hits[step->taken] += times;
		range_size += block->size;
		if (!step->taken)
			continue;
		if (!block->next[true])
			count_edge(walker, block, step[1].block, times);
		if (walker->counts_ranges && walker->selected)
			count_range(
				walker,
				&(struct hwt_range){ { 0, block->region->image,
						       block->offset + block->size - range_size },
						     range_size,
						     block->region->mode },
				times);
		range_size = 0;
	}
}

void hwt_walker_flush_paths(struct hwt_walker *walker)
{
	struct hwt_path_cache *paths = &walker->paths;

	if (!paths->bytes_taken)
		return;
	hwt_vec_each(entry, &paths->entries)
		flush_path(walker, entry->path, &paths->steps.items[entry->first_step]);
	paths->bytes_taken = 0;
}

void hwt_walker_settle(struct hwt_walker *walker)
{
	uint64_t instructions = walker->selected ? walker->unsettled.instructions : 0;

	hwt_walker_flush_run(walker);
	if (instructions) {
		walker->result->totals.instructions += instructions;
		walker->result->totals.branches += walker->unsettled.branches;
	}
	if (instructions && walker->ops->count_thread)
		walker->out_of_memory |=
			!walker->ops->count_thread(walker->sink, &walker->origin, instructions);
	walker->unsettled.instructions = walker->unsettled.branches = 0;
}

void hwt_walker_flush(struct hwt_walker *walker)
{
	hwt_walker_settle(walker);
	hwt_walker_flush_paths(walker);
	hwt_vec_each(block, &walker->touched)
		flush_block(walker, *block);
	for (size_t i = 0; i < walker->used_edge_count; i++) {
		struct hwt_edge *edge = &walker->edges[walker->used_edges[i]];

		count_edge(walker, edge->from, edge->to, edge->times);
		edge->from = NULL;
	}
	walker->touched.count = walker->used_edge_count = 0;
}

void hwt_walker_run(struct hwt_walker *walker, uint64_t address, uint64_t size, uint64_t insns,
		    bool taken)
{
	if (!insns || !hwt_walker_is_heard(walker))
		return;

	struct hwt_run run = { hwt_walker_location(walker, address), size, insns,
			       walker->graph.mode };
	count_run(walker, &run, 1);
	walker->unsettled.instructions += insns;
	walker->unsettled.branches += taken;
	if (walker->lists_runs)
		list_run(walker, &run);
	if (walker->counts_ranges)
		hwt_walker_extend_range(walker, address, size, taken);
}

void hwt_walker_count_taken(struct hwt_walker *walker)
{
	walker->result->totals.branches += hwt_walker_is_heard(walker);
	hwt_walker_close_range(walker);
}

bool hwt_walker_run_until(struct hwt_walker *walker, struct hwt_block_ref ref, uint64_t address)
{
	uint64_t wanted = address - hwt_block_start(ref), size = 0, insns = 0;
	struct hwt_cursor code = hwt_graph_code(&walker->graph, hwt_block_start(ref));

	for (struct hwt_insn insn; size < wanted && hwt_insn_next(&code, walker->graph.mode, &insn);
	     insns++)
		size += insn.size;
	if (size == wanted)
		hwt_walker_run(walker, hwt_block_start(ref), size, insns, false);
	return size == wanted;
}
