#include "decoders/walker.h"

void hwt_walker_init(struct hwt_walker *walker, const struct hwt_history *history,
		     const struct hwt_metadata *metadata, size_t graph_limit,
		     size_t path_cache_limit)
{
	memset(walker, 0, sizeof(*walker));
	hwt_graph_init(&walker->graph, history);
	hwt_path_cache_init(&walker->paths, &walker->counters, &walker->queue, path_cache_limit);
	walker->superblocks.counters = &walker->counters;
	walker->counters.graph = &walker->graph;
	walker->counters.sink = walker->queue.sink = &walker->sink;
	walker->context = (struct hwt_context){ history, &metadata->timebase, .time = 0 };
	walker->metadata = metadata;
	walker->graph_limit = graph_limit;
}

void hwt_walker_fini(struct hwt_walker *walker)
{
	hwt_superblocks_clear(&walker->superblocks);
	hwt_graph_fini(&walker->graph);
	hwt_counters_fini(&walker->counters);
	hwt_path_cache_fini(&walker->paths);
}

/* Reports what the current thread is still owed. */
static void flush_thread(struct hwt_walker *walker)
{
	hwt_event_queue_flush(&walker->queue);
	hwt_counters_charge_thread(&walker->counters);
}

static void flush_all(struct hwt_walker *walker)
{
	flush_thread(walker);
	hwt_path_cache_flush(&walker->paths);
	hwt_superblocks_flush(&walker->superblocks);
	hwt_counters_flush(&walker->counters);
}

void hwt_walker_set_sink(struct hwt_walker *walker, const struct hwt_selection *selection,
			 const struct hwt_sink_ops *ops, void *sink)
{
	walker->sink.origin.is_excluded = true;
	walker->sink.gets_events = false;
	walker->sink.ops = ops;
	walker->sink.state = sink;
	flush_all(walker);
	walker->selection = selection;
	walker->counts_cycles = (ops->count_cycles || (ops->hw_events & HWT_HW_EVENTS_CYCLES)) &&
				hwt_metadata_has_cycles(walker->metadata);
	walker->wants_times = (ops->branch && !ops->ignores_times) || ops->counts_threads_by_time ||
			      selection->by_time;
	walker->timed = ops->branch || walker->wants_times || walker->counts_cycles;
	walker->counters.counts_ranges = ops->count_range;
	hwt_event_queue_configure(&walker->queue);
	hwt_superblocks_clear(&walker->superblocks);
	hwt_path_cache_configure(&walker->paths, ops, walker->timed);
}

/* ---- Thread, time and selection ---- */

static void end_origin(struct hwt_walker *walker, const struct hwt_origin *next)
{
	struct hwt_worker_sink *sink = &walker->sink;

	if (sink->ops->origin_ends && sink->gets_events)
		sink->ops->origin_ends(sink->state, &sink->origin, next, hwt_sink_output(sink));
}

static void note_thread(struct hwt_worker_sink *sink)
{
	const uint64_t *last = hwt_vec_last(&sink->result->threads);
	uint64_t key = hwt_thread_key(&sink->origin);

	if (sink->gets_events && (!last || *last != key))
		sink->out_of_memory |= !hwt_vec_push(&sink->result->threads, key);
}

/* Counters do not know when they were bumped, so all are flushed where the selection changes. */
static void update_selection(struct hwt_walker *walker)
{
	struct hwt_worker_sink *sink = &walker->sink;
	struct hwt_origin next = sink->origin;

	next.is_excluded = !hwt_selection_admits_flow(walker->selection, &next,
						      walker->is_in_range ? walker->range : NULL);
	if (next.is_excluded != sink->origin.is_excluded) {
		if (walker->counters.range_size && !walker->muted)
			hwt_counters_close_range(&walker->counters);
		flush_all(walker);
		next.serial = sink->origin.serial + 1;
		next.skipped = walker->counters.excluded_instructions;
		end_origin(walker, &next);
		sink->origin = next;
	}
	sink->gets_events =
		!next.is_excluded ||
		(sink->ops->wants_context && hwt_selection_admits_thread(walker->selection, &next));
	note_thread(sink);
}

/*
 * `passed` instructions of the segment have run. A range ends only when one more instruction comes,
 * so that its last branch is in it.
 */
static void set_boundary(struct hwt_walker *walker, uint64_t passed)
{
	const struct hwt_segment_range *range = walker->range;

	walker->is_in_range = range && passed == range->start;
	if (!range || (walker->is_in_range && range->end == HWT_NO_BOUNDARY))
		walker->counters.boundary = HWT_NO_BOUNDARY;
	else
		walker->counters.boundary =
			(walker->is_in_range ? range->end + 1 : range->start) - passed;
}

static void cross_boundary(struct hwt_walker *walker)
{
	uint64_t passed = walker->is_in_range ? walker->range->end : walker->range->start;

	flush_thread(walker);
	if (walker->is_in_range)
		walker->range = hwt_selection_range_after(walker->selection, walker->range);
	set_boundary(walker, passed);
	update_selection(walker);
}

void hwt_walker_set_time(struct hwt_walker *walker, uint64_t ticks, const uint8_t *at)
{
	const struct hwt_context *context = &walker->context;
	struct hwt_origin *origin = &walker->sink.origin;

	hwt_context_move(&walker->context, walker->segment, ticks, at);
	if (context->order == walker->sink.order && context->time == origin->time &&
	    context->stamp == origin->stamp)
		return;

	/* A joined run can be a whole loop, and the sink must still see each step of the clock. */
	if (walker->queue.by_function)
		hwt_event_queue_flush(&walker->queue);
	hwt_event_queue_flush_branches(&walker->queue);
	if (walker->sink.ops->counts_threads_by_time)
		hwt_counters_charge_thread(&walker->counters);

	struct hwt_origin next = *origin;
	next.time = context->time;
	next.stamp = context->stamp;
	next.serial++;
	end_origin(walker, &next);
	hwt_sink_end_span(&walker->sink);
	*origin = next;
	walker->sink.order = context->order;
	hwt_sink_check_chunk(&walker->sink);
	if (walker->selection->by_time)
		update_selection(walker);
}

static void choose_code(struct hwt_walker *walker, enum hwt_mode mode)
{
	hwt_graph_set_memory_map(&walker->graph,
				 walker->in_guest
					 ? hwt_history_vm_memory_map(walker->context.history)
					 : walker->host_map,
				 mode);
}

void hwt_walker_set_guest(struct hwt_walker *walker, bool in_guest)
{
	if (in_guest == walker->in_guest)
		return;
	hwt_walker_close_range(walker);
	walker->in_guest = in_guest;
	walker->sink.result->totals.has_guest = true;
	choose_code(walker, walker->graph.mode);
}

void hwt_walker_locate(struct hwt_walker *walker, int tid, enum hwt_mode mode, uint64_t address)
{
	const struct hwt_history *history = walker->context.history;
	struct hwt_origin *origin = &walker->sink.origin;
	uint64_t stamp;
	struct hwt_task task = hwt_context_task(&walker->context, origin->stream, tid,
						walker->in_guest ? 0 : address, &stamp);

	walker->host_map =
		history->guest.is_present
			? hwt_history_guest_memory_map(history, walker->generation)
			: hwt_history_memory_map(history, &task, origin->stream->cpu, stamp);
	choose_code(walker, mode);
	if (task.tid == origin->task.tid && task.pid == origin->task.pid &&
	    task.comm == origin->task.comm && task.space == origin->task.space)
		return;
	flush_thread(walker);
	end_origin(walker, NULL);
	origin->task = task;
	origin->serial++;
	update_selection(walker);
}

uint64_t hwt_walker_next_change(const struct hwt_walker *walker)
{
	const struct hwt_context *context = &walker->context;

	if (!context->stamp_is_exact)
		return UINT64_MAX;
	return hwt_history_next_change(context->history, walker->segment->stream->cpu,
				       walker->host_map, context->stamp);
}

/* ---- Runs and branches ---- */

static void add_run(struct hwt_walker *walker, uint64_t address, uint64_t size, uint64_t insns,
		    bool taken)
{
	struct hwt_counters *counters = &walker->counters;

	if (!insns)
		return;
	counters->thread_instructions += insns;
	if (!walker->sink.gets_events)
		return;

	struct hwt_run run = { hwt_graph_location(&walker->graph, address), size, insns,
			       walker->graph.mode };
	hwt_count_run(counters, &run, 1);
	counters->thread_branches += taken;
	if (walker->queue.has_runs)
		hwt_event_queue_add_run(&walker->queue, &run);
	if (counters->counts_ranges)
		hwt_counters_extend_range(counters, address, size, taken);
}

void hwt_walker_run(struct hwt_walker *walker, uint64_t address, uint64_t size, uint64_t insns,
		    bool taken)
{
	const struct hwt_counters *counters = &walker->counters;

	if (!insns || walker->muted)
		return;
	while (hwt_unlikely(counters->thread_instructions + insns >= counters->boundary)) {
		uint64_t before =
			counters->boundary - counters->thread_instructions - walker->is_in_range;
		struct hwt_run after = { hwt_graph_location(&walker->graph, address), size, insns,
					 walker->graph.mode };

		hwt_run_advance(&after, before);
		add_run(walker, address, size - after.size, before, false);
		cross_boundary(walker);
		address = after.start.address;
		size = after.size;
		insns = after.insns;
	}
	add_run(walker, address, size, insns, taken);
	if (walker->due_cycles && insns)
		hwt_walker_charge_run(walker, address, size, insns);
	if (taken && !insns)
		hwt_walker_count_taken(walker);
}

void hwt_walker_count_taken(struct hwt_walker *walker)
{
	walker->sink.result->totals.branches += hwt_walker_is_counted(walker);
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

void hwt_walker_branch_across(struct hwt_walker *walker, unsigned flags, uint64_t from, uint64_t to,
			      bool to_guest)
{
	struct hwt_branch branch = { .flags = flags };
	bool just_stops = (flags & ~(unsigned)HWT_BRANCH) == HWT_BRANCH_END && !to;

	hwt_walker_charge_cycles(walker, from, true);
	if (!hwt_walker_is_reported(walker)) {
		hwt_walker_set_guest(walker, to_guest);
		return;
	}

	/* The far end of a start or a stop is nowhere, even if firmware has code at 0. */
	if (from || !(flags & HWT_BRANCH_BEGIN))
		branch.from = hwt_graph_location(&walker->graph, from);
	hwt_walker_set_guest(walker, to_guest);
	if (to || !(flags & HWT_BRANCH_END))
		branch.to = hwt_graph_location(&walker->graph, to);
	hwt_walker_close_range(walker);
	if (!(flags & HWT_BRANCH_BEGIN) && !just_stops)
		hwt_count_branch(&walker->counters, &branch, 1);
	branch.flags |= walker->in_tx;
	if (walker->sink.ops->branch)
		hwt_event_queue_send(&walker->queue, &branch);
}

void hwt_walker_branch(struct hwt_walker *walker, unsigned flags, uint64_t from, uint64_t to)
{
	hwt_walker_branch_across(walker, flags, from, to, walker->in_guest);
}

/* The search for a crash starts from these, and so needs no pass of its own. */
static void note_departure(struct hwt_walker *walker, unsigned flags, uint64_t from)
{
	struct hwt_worker_sink *sink = &walker->sink;
	struct hwt_segment_result *result = sink->result;
	const struct hwt_departure *last = hwt_vec_last(&result->departures);
	struct hwt_departure departure = { sink->origin,
					   { flags,
					     .from = hwt_graph_location(&walker->graph, from) },
					   walker->graph.mode };

	result->departures.count -= last && last->origin.task.tid == sink->origin.task.tid;
	sink->out_of_memory |= !hwt_vec_push(&result->departures, departure);
}

void hwt_walker_stop(struct hwt_walker *walker, unsigned flags, uint64_t from, uint64_t to)
{
	flags |= HWT_BRANCH | HWT_BRANCH_END;
	if (walker->running)
		hwt_walker_branch(walker, flags, from, to);
	if (walker->running && !walker->muted && walker->metadata->user_only)
		note_departure(walker, flags, from);
	walker->running = false;
}

void hwt_walker_fault(struct hwt_walker *walker, enum hwt_fault fault, uint64_t address)
{
	if (!fault)
		return;
	walker->sink.result->totals.has_fault = true;
	hwt_walker_hw_event(
		walker,
		(struct hwt_hw_event){ HWT_HW_EVENT_FAULT, true, { .address = address }, fault });
}

void hwt_walker_hw_event(struct hwt_walker *walker, struct hwt_hw_event hw_event)
{
	struct hwt_worker_sink *sink = &walker->sink;

	if (!hwt_walker_is_counted(walker) || !hwt_walker_wants(walker, 1u << hw_event.kind))
		return;
	hwt_event_queue_flush(&walker->queue);
	if (hw_event.where.address)
		hw_event.where = hwt_graph_location(&walker->graph, hw_event.where.address);
	sink->result->totals.hw_events++;
	sink->ops->hw_event(sink->state, &sink->origin, &hw_event, hwt_sink_output(sink));
	hwt_sink_after_event(sink);
}

/* ---- Segments ---- */

static void report_loss(struct hwt_walker *walker, enum hwt_loss loss)
{
	static const enum hwt_gap_cause causes[] = {
		[HWT_LOSS_TRUNCATED] = HWT_GAP_TRUNCATED,
		[HWT_LOSS_NO_DATA] = HWT_GAP_NO_DATA,
		[HWT_LOSS_NOT_STARTED] = HWT_GAP_NOT_STARTED,
		[HWT_LOSS_SINK_HALTED] = HWT_GAP_SINK_HALTED,
		[HWT_LOSS_PARTIAL] = HWT_GAP_PARTIAL,
	};

	if (loss != HWT_LOSS_NONE)
		hwt_walker_gap(walker, causes[loss], 0, 0);
}

void hwt_walker_clear_caches(struct hwt_walker *walker)
{
	flush_all(walker);
	hwt_superblocks_clear(&walker->superblocks);
	hwt_graph_clear(&walker->graph);
	hwt_path_cache_clear(&walker->paths);
}

static void begin_segment(struct hwt_walker *walker, const struct hwt_segment *segment,
			  uint64_t ticks, struct hwt_segment_result *result)
{
	hwt_segment_result_clear(result);
	if (hwt_graph_size(&walker->graph) >= walker->graph_limit)
		hwt_walker_clear_caches(walker);
	hwt_path_cache_expect(&walker->paths, segment->own_size);
	walker->segment = segment;
	walker->sink.result = result;
	walker->sink.origin.stream = segment->stream;
	walker->sink.origin.skipped = walker->counters.excluded_instructions = 0;
	walker->sink.origin.serial++;
	walker->running = walker->in_guest = false;
	walker->muted = !segment->is_first;
	walker->in_tx = 0;
	hwt_walker_forget_cycles(walker);
	walker->range = hwt_selection_range_in(walker->selection, segment->number);
	set_boundary(walker, 0);
	hwt_walker_set_time(walker, ticks, segment->bytes.at);
	hwt_walker_locate(walker, HWT_NONE, walker->graph.mode, 0);
	update_selection(walker);
}

static void end_segment(struct hwt_walker *walker)
{
	walker->muted = false;
	if (walker->segment->is_last)
		report_loss(walker, walker->segment->fragment->loss_after);

	/*
	 * A range that an earlier segment left open cannot go on beyond flow that is not selected.
	 */
	if (walker->sink.origin.is_excluded)
		hwt_counters_close_range(&walker->counters);
	hwt_counters_end_segment(&walker->counters);
	flush_thread(walker);
	end_origin(walker, NULL);
	hwt_sink_end_span(&walker->sink);
}

enum hwt_status hwt_walker_decode(struct hwt_walker *walker,
				  const struct hwt_protocol_ops *protocol,
				  const struct hwt_segment *segment, enum hwt_engine engine,
				  struct hwt_segment_result *result, struct hwt_error *err)
{
	bool is_dated = segment->is_first && walker->metadata->timebase.trace_has_ticks;

	begin_segment(walker, segment,
		      is_dated ? protocol->first_ticks(walker->metadata, segment) : 0, result);
	if (segment->is_first)
		report_loss(walker, segment->fragment->loss_before);

	enum hwt_status status =
		segment->own_size ? protocol->decode(walker, segment, engine, err) : HWT_OK;

	end_segment(walker);
	if (walker->sink.out_of_memory || walker->graph.out_of_memory || result->output.data.failed)
		return hwt_no_memory(err);
	return status;
}

bool hwt_walker_finish(struct hwt_walker *walker)
{
	flush_all(walker);
	return !walker->sink.out_of_memory;
}
