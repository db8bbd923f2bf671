#include "decoders/counters.h"

void hwt_walker_init(struct hwt_walker *walker, const struct hwt_history *history,
		     const struct hwt_metadata *metadata)
{
	memset(walker, 0, sizeof(*walker));
	hwt_graph_init(&walker->graph, history);
	hwt_path_cache_expect(&walker->paths,
			      HWT_MIB(1)); /* so even a short trace gives them a trial */
	walker->history = history;
	walker->metadata = metadata;
}

void hwt_walker_fini(struct hwt_walker *walker)
{
	hwt_graph_fini(&walker->graph);
	hwt_vec_fini(&walker->touched);
	hwt_path_cache_fini(&walker->paths);
}

void hwt_walker_aim(struct hwt_walker *walker, const struct hwt_selection *selection,
		    const struct hwt_sink_ops *ops, void *sink)
{
	/* What a pass left unfinished is dropped. */
	walker->selected = false;
	hwt_walker_flush(walker);
	walker->selection = selection;
	walker->ops = ops;
	walker->sink = sink;
	walker->batches = ops->branches;
	walker->lists_runs = ops->run;
	walker->joins_runs = ops->by_function;
	walker->counts_ranges = ops->count_range;
	hwt_path_cache_clear(&walker->paths);
	walker->timed = ops->branch || selection->by_time;
}

/* ---- Thread and time ---- */

/* Closes the output so far, at the current time. */
static void cut_piece(struct hwt_walker *walker)
{
	struct hwt_segment_result *result = walker->result;
	const struct hwt_piece *last = hwt_vec_last(&result->pieces);
	struct hwt_piece piece = { walker->order, walker->origin.stamp, result->output.size };

	if (piece.end > (last ? last->end : 0))
		walker->out_of_memory |= !hwt_vec_push(&result->pieces, piece);
}

static void note_thread(struct hwt_walker *walker)
{
	const uint64_t *last = hwt_vec_last(&walker->result->threads);
	uint64_t key = hwt_thread_key(&walker->origin);

	if (walker->selected && (!last || *last != key))
		walker->out_of_memory |= !hwt_vec_push(&walker->result->threads, key);
}

bool hwt_selection_admits(const struct hwt_selection *wanted, const struct hwt_origin *origin)
{
	return hwt_idset_admits(&wanted->cpus, origin->stream->cpu) &&
	       hwt_idset_admits(&wanted->pids, origin->task.pid) &&
	       hwt_idset_admits(&wanted->tids, origin->task.tid) &&
	       (!wanted->by_thread || wanted->thread_key == hwt_thread_key(origin)) &&
	       (!wanted->by_time ||
		(origin->time >= wanted->from && origin->time <= wanted->until));
}

static void update_selection(struct hwt_walker *walker)
{
	bool selected = hwt_selection_admits(walker->selection, &walker->origin);

	if (selected != walker->selected) {
		if (walker->range_size)
			hwt_walker_close_range(walker);
		hwt_walker_flush(walker);
	}
	walker->selected = selected;
	note_thread(walker);
}

static uint64_t position_of(const struct hwt_segment *segment, const uint8_t *at)
{
	return segment->position + (uint64_t)(at - segment->bytes.at);
}

/* How many of the segment's attributions begin by `at`. */
static size_t attributions_passed(const struct hwt_segment *segment, const uint8_t *at)
{
	return segment->attributions ? hwt_vec_rank(&segment->attributions->list, position,
						    position_of(segment, at))
				     : 0;
}

const uint8_t *hwt_walker_next_attribution(const struct hwt_walker *walker, const uint8_t *at)
{
	const struct hwt_segment *segment = walker->segment;
	size_t passed = attributions_passed(segment, at);

	if (!passed || passed == segment->attributions->list.count)
		return segment->bytes.end;
	return segment->bytes.at +
	       hwt_min(segment->attributions->list.items[passed].position - segment->position,
		       hwt_cursor_left(&segment->bytes));
}

void hwt_walker_set_time(struct hwt_walker *walker, uint64_t ticks, const uint8_t *at)
{
	const struct hwt_timebase *timebase = &walker->metadata->timebase;
	const struct hwt_segment *segment = walker->segment;
	const struct hwt_aux_range *mark =
		hwt_fragment_aux_range(segment->fragment, position_of(segment, at));
	size_t passed = attributions_passed(segment, at);
	bool has_ticks = ticks && timebase->trace_has_ticks,
	     exact = has_ticks && timebase->conv.valid;

	/* Without a time of its own, trace takes that of the AUX record that announced it. */
	uint64_t time = exact ? hwt_ticks_to_ns(&timebase->conv, ticks) : mark->time;

	if (hwt_time_unit(timebase) == HWT_TIME_TICKS)
		time = ticks;
	walker->mark = mark;
	walker->attribution = passed ? &segment->attributions->list.items[passed - 1] : NULL;
	walker->stamp_is_exact = exact && timebase->records_have_time;

	uint64_t latest = passed ? walker->attribution->stamp : mark->stamp;
	uint64_t order = timebase->trace_has_ticks ? time : latest;
	uint64_t stamp = walker->stamp_is_exact ? time : latest;

	if (order == walker->order && time == walker->origin.time && stamp == walker->origin.stamp)
		return;
	if (walker->joins_runs) /* so that every step of the clock is still heard */
		hwt_walker_flush_run(walker);
	hwt_walker_flush_batch(walker);
	cut_piece(walker);
	walker->order = order;
	walker->origin.stamp = stamp;
	walker->origin.time = time;
	walker->origin.serial++;
	if (walker->selection->by_time)
		update_selection(walker);
}

/* For trace that does not name its thread. */
static int deduce_thread(const struct hwt_walker *walker)
{
	const struct hwt_stream *stream = walker->origin.stream;
	int tid = stream->tid;

	if (tid == HWT_NONE && walker->stamp_is_exact)
		tid = hwt_history_running(walker->history, stream->cpu, walker->origin.stamp);
	return tid == HWT_NONE ? walker->mark->tid : tid;
}

/* `*stamp` may move back, as for hwt_history_task_running(). */
static struct hwt_task find_task(const struct hwt_walker *walker, int tid, uint64_t address,
				 uint64_t *stamp)
{
	const struct hwt_attribution *attribution = walker->attribution;

	if (attribution && !walker->stamp_is_exact) {
		struct hwt_task task = hwt_history_task(walker->history, attribution->tid, *stamp);

		if (attribution->space || !walker->metadata->timebase.conv.valid)
			task.space = attribution->space;
		return task;
	}
	if (attribution || walker->history->is_seen_from_container)
		tid = attribution ? attribution->tid : HWT_NONE;
	return hwt_history_task_running(
		walker->history, tid == HWT_NONE ? deduce_thread(walker) : tid, address, stamp);
}

void hwt_walker_locate(struct hwt_walker *walker, int tid, enum hwt_mode mode, uint64_t address)
{
	const struct hwt_history *history = walker->history;
	struct hwt_task *current = &walker->origin.task;
	uint64_t stamp = walker->origin.stamp;
	struct hwt_task task = find_task(walker, tid, address, &stamp);

	hwt_graph_set_memory_map(
		&walker->graph,
		history->guest.is_present
			? hwt_history_guest_memory_map(history, walker->generation)
			: hwt_history_memory_map(history, &task, walker->origin.stream->cpu, stamp),
		mode);
	if (task.tid == current->tid && task.pid == current->pid && task.comm == current->comm &&
	    task.space == current->space)
		return;
	hwt_walker_settle(walker);
	*current = task;
	walker->origin.serial++;
	update_selection(walker);
}

uint64_t hwt_walker_next_change(const struct hwt_walker *walker)
{
	if (!walker->stamp_is_exact)
		return UINT64_MAX;
	return hwt_history_next_change(walker->history, walker->origin.stream->cpu,
				       walker->graph.memory_map, walker->origin.stamp);
}

/* ---- Branches and gaps ---- */

static void deliver(struct hwt_walker *walker, struct hwt_branch *branch)
{
	hwt_walker_flush_run(walker);
	branch->flags |= walker->in_tx;
	walker->ops->branch(walker->sink, &walker->origin, branch, &walker->result->output);
}

void hwt_walker_report_now(struct hwt_walker *walker, struct hwt_block_ref from,
			   struct hwt_block_ref to)
{
	if (!walker->ops->branch || !walker->selected)
		return;

	struct hwt_branch branch = { from.block->last.flags, hwt_block_last_location(from),
				     hwt_likely(to.block->region)
					     ? hwt_block_location(to)
					     : hwt_walker_location(walker, hwt_block_start(to)) };
	deliver(walker, &branch);
}

void hwt_walker_branch(struct hwt_walker *walker, unsigned flags, uint64_t from, uint64_t to)
{
	if (!hwt_walker_is_heard(walker))
		return;

	/* The far end of a start or a stop is nowhere, even if firmware has code at 0. */
	const struct hwt_location nowhere = { 0 };
	struct hwt_branch branch = {
		flags,
		!from && (flags & HWT_BRANCH_BEGIN) ? nowhere : hwt_walker_location(walker, from),
		!to && (flags & HWT_BRANCH_END) ? nowhere : hwt_walker_location(walker, to)
	};
	bool just_stops = (flags & ~(unsigned)HWT_BRANCH) == HWT_BRANCH_END && !to;

	hwt_walker_close_range(walker);
	if (!(flags & HWT_BRANCH_BEGIN) && !just_stops)
		hwt_walker_count_branch(walker, &branch, 1);
	if (walker->ops->branch)
		deliver(walker, &branch);
}

static void set_gap_state(struct hwt_walker *walker, struct hwt_gap_state state)
{
	if (walker->result->closing.kind == HWT_NOTHING_YET && !walker->muted)
		walker->result->opening = state;
	walker->result->closing = state;
}

bool hwt_walker_enter(struct hwt_walker *walker, uint64_t address)
{
	if (hwt_block_is_missing(hwt_graph_find(&walker->graph, address))) {
		hwt_walker_no_code(walker, address);
		return false;
	}
	if (!walker->running)
		hwt_walker_branch(walker, HWT_BRANCH | HWT_BRANCH_BEGIN, 0, address);
	walker->running = true;
	walker->result->first_time = hwt_min(walker->result->first_time, walker->origin.time);
	set_gap_state(walker, (struct hwt_gap_state){ .kind = HWT_FLOWING });
	return true;
}

void hwt_walker_stop(struct hwt_walker *walker, unsigned flags, uint64_t from, uint64_t to)
{
	if (walker->running)
		hwt_walker_branch(walker, flags | HWT_BRANCH | HWT_BRANCH_END, from, to);
	walker->running = false;
}

static void print_gap(struct hwt_walker *walker, const struct hwt_gap *gap, bool opens_segment)
{
	struct hwt_segment_result *result = walker->result;

	walker->ops->gap(walker->sink, &walker->origin, gap, &result->output);
	if (opens_segment) {
		result->opening_gap_printed = result->output.size > 0;
		cut_piece(walker);
		walker->origin
			.serial++; /* the piece may be dropped, so the next must stand alone */
	}
}

void hwt_walker_gap(struct hwt_walker *walker, enum hwt_gap_cause cause, uint64_t address,
		    uint64_t bytes)
{
	struct hwt_segment_result *result = walker->result;
	struct hwt_gap_state before = result->closing;
	struct hwt_gap gap = {
		.cause = cause,
		.where = hwt_walker_location(walker, address),
		.bytes = bytes,
		.touches = before.kind == HWT_IN_GAP && before.tid == walker->origin.task.tid,
	};

	hwt_walker_flush_run(walker);
	hwt_walker_close_range(walker);
	walker->running = false;
	if (!walker->selected) {
		set_gap_state(walker, (struct hwt_gap_state){ .kind = HWT_FLOWING });
		return;
	}
	set_gap_state(walker, (struct hwt_gap_state){ HWT_IN_GAP, walker->origin.task.tid });
	if (walker->muted)
		return;

	const struct hwt_gap *last = hwt_vec_last(&result->gaps);
	if (gap.touches && last && last->cause == cause && last->where.image == gap.where.image &&
	    !bytes)
		return;
	walker->out_of_memory |= !hwt_vec_push(&result->gaps, gap);
	if (!gap.touches && walker->ops->gap)
		print_gap(walker, &gap, before.kind == HWT_NOTHING_YET);
}

void hwt_walker_hw_event(struct hwt_walker *walker, struct hwt_hw_event hw_event)
{
	if (!hwt_walker_is_heard(walker) || !hwt_walker_wants(walker, 1u << hw_event.kind))
		return;
	hwt_walker_flush_run(walker);
	if (hw_event.where.address)
		hw_event.where = hwt_walker_location(walker, hw_event.where.address);
	walker->result->totals.hw_events++;
	walker->ops->hw_event(walker->sink, &walker->origin, &hw_event, &walker->result->output);
}

void hwt_walker_pathless(struct hwt_walker *walker, uint64_t address, uint64_t insns)
{
	walker->result->totals.pathless_instructions += hwt_walker_is_heard(walker) ? insns : 0;
	hwt_walker_gap(walker, HWT_GAP_UNKNOWN_PATH, address, 0);
}

void hwt_walker_unsynced(struct hwt_walker *walker, uint64_t bytes)
{
	if (walker->segment->fragment->starts_anywhere)
		walker->result->totals.unsynced_bytes += bytes;
	else
		hwt_walker_gap(walker, HWT_GAP_NO_SYNC, 0, bytes);
}

void hwt_walker_no_code(struct hwt_walker *walker, uint64_t address)
{
	static const enum hwt_gap_cause causes[] = {
		[HWT_IMAGE_LOADED] = HWT_GAP_DISAGREEMENT, /* the bytes there are no instruction */
		[HWT_IMAGE_MISSING] = HWT_GAP_MISSING_CODE,
		[HWT_IMAGE_MISMATCHED] = HWT_GAP_MISMATCHED_CODE,
	};
	struct hwt_image *image = hwt_walker_location(walker, address).image;
	struct hwt_cursor code = hwt_graph_code(&walker->graph, address);

	/* Linux runs a probed instruction there, and takes a probed return; neither is the
	 * program's. */
	if (image && strcmp(image->path, "[uprobes]") == 0)
		hwt_walker_stop(walker, 0, address, 0);
	else if (image && image->kind == HWT_IMAGE_KERNEL &&
		 hwt_image_load(image) == HWT_IMAGE_LOADED && !hwt_cursor_left(&code))
		hwt_walker_gap(walker, HWT_GAP_MISSING_CODE, address, 0);
	else
		hwt_walker_gap(walker, image ? causes[hwt_image_load(image)] : HWT_GAP_NO_MAPPING,
			       address, 0);
}

void hwt_walker_stuck(struct hwt_walker *walker, struct hwt_block_ref ref)
{
	if (hwt_block_is_missing(ref))
		hwt_walker_no_code(walker, hwt_block_start(ref));
	else
		hwt_walker_gap(walker, HWT_GAP_DISAGREEMENT, hwt_block_start(ref), 0);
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

static void begin_segment(struct hwt_walker *walker, const struct hwt_segment *segment,
			  uint64_t ticks, struct hwt_segment_result *result)
{
	result->output.size = result->pieces.count = result->gaps.count = result->threads.count = 0;
	result->totals = (struct hwt_totals){ 0 };
	result->opening = result->closing = (struct hwt_gap_state){ .kind = HWT_NOTHING_YET };
	result->opening_gap_printed = false;
	result->first_time = UINT64_MAX;

	result->has_first_range = false;
	if (hwt_graph_is_large(&walker->graph)) {
		hwt_walker_flush(walker);
		hwt_graph_clear(&walker->graph);
		hwt_path_cache_clear(&walker->paths);
	}
	hwt_path_cache_expect(&walker->paths, segment->own_size);
	walker->segment = segment;
	walker->result = result;
	walker->origin.stream = segment->stream;
	walker->origin.serial++;
	walker->running = false;
	walker->muted = !segment->is_first;
	walker->in_tx = 0;
	hwt_walker_set_time(walker, ticks, segment->bytes.at);
	hwt_walker_locate(walker, HWT_NONE, walker->graph.mode, 0);
	update_selection(walker);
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

	walker->muted = false;
	if (segment->is_last)
		report_loss(walker, segment->fragment->loss_after);
	hwt_walker_pass_range_on(walker);
	hwt_walker_settle(walker);
	cut_piece(walker);
	if (walker->out_of_memory || walker->graph.out_of_memory || result->output.failed)
		return hwt_no_memory(err);
	return status;
}

bool hwt_walker_finish(struct hwt_walker *walker)
{
	hwt_walker_flush(walker);
	return !walker->out_of_memory;
}

void hwt_segment_result_fini(struct hwt_segment_result *result)
{
	hwt_buffer_fini(&result->output);
	hwt_vec_fini(&result->pieces);
	hwt_vec_fini(&result->gaps);
	hwt_vec_fini(&result->threads);
}
