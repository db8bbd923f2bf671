/* Where the walker loses the flow, and where it finds it again. */
#include "decoders/walker.h"

static void set_gap_state(struct hwt_walker *walker, struct hwt_gap_state state)
{
	struct hwt_segment_result *result = walker->sink.result;

	if (result->closing.kind == HWT_NOTHING_YET && !walker->muted)
		result->opening = state;
	result->closing = state;
}

bool hwt_walker_enter(struct hwt_walker *walker, uint64_t address)
{
	struct hwt_segment_result *result = walker->sink.result;

	if (hwt_block_is_missing(hwt_graph_find(&walker->graph, address))) {
		hwt_walker_no_code(walker, address);
		return false;
	}
	if (!walker->running)
		hwt_walker_branch(walker, HWT_BRANCH | HWT_BRANCH_BEGIN, 0, address);
	walker->running = true;
	result->first_time = hwt_min(result->first_time, walker->sink.origin.time);
	set_gap_state(walker, (struct hwt_gap_state){ .kind = HWT_FLOWING });
	return true;
}

static void send_gap(struct hwt_walker *walker, const struct hwt_gap *gap)
{
	struct hwt_worker_sink *sink = &walker->sink;

	if (!sink->ops->gap || !hwt_walker_is_reported(walker))
		return;
	sink->ops->gap(sink->state, &sink->origin, gap, hwt_sink_output(sink));
	hwt_sink_after_event(sink);
}

/* The merge drops this gap if the previous segment ended in one, so it gets its own span. */
static void send_opening_gap(struct hwt_worker_sink *sink, const struct hwt_gap *gap)
{
	struct hwt_segment_output *output = &sink->result->output;

	hwt_sink_end_span(sink);
	sink->origin.serial++;
	sink->ops->gap(sink->state, &sink->origin, gap, &output->data);
	sink->had_event = true;
	output->opening_gap = hwt_sink_end_span(sink) ? output->spans.count : 0;
	output->opening_tid = sink->origin.task.tid;
	sink->origin.serial++;
}

static void report(struct hwt_walker *walker, struct hwt_gap gap, uint64_t address)
{
	struct hwt_worker_sink *sink = &walker->sink;
	struct hwt_gap_state before = sink->result->closing;

	gap.where = hwt_graph_location(&walker->graph, address);
	gap.touches = hwt_gap_state_is_in_gap(before, sink->origin.task.tid);
	hwt_event_queue_flush(&walker->queue);
	hwt_walker_close_range(walker);
	hwt_walker_forget_cycles(walker);
	walker->running = false;
	if (sink->origin.is_excluded) {
		set_gap_state(walker, (struct hwt_gap_state){ .kind = HWT_FLOWING });
		send_gap(walker, &gap);
		return;
	}
	set_gap_state(walker, (struct hwt_gap_state){ HWT_IN_GAP, sink->origin.task.tid });
	if (walker->muted)
		return;
	sink->out_of_memory |= !hwt_segment_result_add_gap(sink->result, &gap);
	if (before.kind == HWT_NOTHING_YET && sink->ops->gap)
		send_opening_gap(sink, &gap);
	else if (!gap.touches)
		send_gap(walker, &gap);
}

void hwt_walker_gap(struct hwt_walker *walker, enum hwt_gap_cause cause, uint64_t address,
		    uint64_t bytes)
{
	report(walker, (struct hwt_gap){ .cause = cause, .bytes = bytes }, address);
}

static void set_encoding(struct hwt_gap *gap, struct hwt_cursor bytes, size_t most)
{
	gap->encoding_size = (uint8_t)hwt_min(hwt_cursor_left(&bytes), most);
	hwt_cursor_read(&bytes, gap->encoding, gap->encoding_size);
}

/* The size of an unknown packet is unknown too, but its first bytes say what it is. */
void hwt_walker_unknown_packet(struct hwt_walker *walker, struct hwt_cursor packet,
			       uint64_t skipped)
{
	struct hwt_gap gap = { .cause = HWT_GAP_UNKNOWN_PACKET, .bytes = skipped };

	set_encoding(&gap, packet, 8);
	report(walker, gap, 0);
}

static size_t longest_insn(enum hwt_mode mode)
{
	return mode >= HWT_MODE_A64 ? 4 : 15;
}

void hwt_walker_unknown_insn(struct hwt_walker *walker, uint64_t address)
{
	struct hwt_gap gap = { .cause = HWT_GAP_UNKNOWN_INSN };

	set_encoding(&gap, hwt_graph_code(&walker->graph, address),
		     longest_insn(walker->graph.mode));
	report(walker, gap, address);
}

void hwt_walker_library_defect(struct hwt_walker *walker, const char *defect, uint64_t address,
			       uint64_t skipped)
{
	report(walker,
	       (struct hwt_gap){
		       .cause = HWT_GAP_LIBRARY_DEFECT, .bytes = skipped, .defect = defect },
	       address);
}

void hwt_walker_pathless(struct hwt_walker *walker, uint64_t address, uint64_t insns)
{
	walker->sink.result->totals.pathless_instructions +=
		hwt_walker_is_counted(walker) ? insns : 0;
	hwt_walker_gap(walker, HWT_GAP_UNKNOWN_PATH, address, 0);
}

void hwt_walker_unsynced(struct hwt_walker *walker, uint64_t bytes)
{
	if (walker->segment->fragment->starts_anywhere)
		walker->sink.result->totals.unsynced_bytes += bytes;
	else
		hwt_walker_gap(walker, HWT_GAP_NO_SYNC, 0, bytes);
}

/* Whether the bytes are no known instruction, as opposed to the start of one that is cut short. */
static bool is_unknown_insn(struct hwt_cursor code, enum hwt_mode mode)
{
	uint8_t padded[16] = { 0 };
	size_t size = hwt_min(hwt_cursor_left(&code), sizeof(padded));
	struct hwt_cursor whole = hwt_cursor_over(padded, sizeof(padded));

	hwt_cursor_read(&code, padded, size);
	return size && !hwt_insn_next(&whole, mode, &(struct hwt_insn){ 0 });
}

void hwt_walker_no_code(struct hwt_walker *walker, uint64_t address)
{
	static const enum hwt_gap_cause causes[] = {
		[HWT_IMAGE_LOADED] = HWT_GAP_DISAGREEMENT, /* the code ends there */
		[HWT_IMAGE_MISSING] = HWT_GAP_MISSING_CODE,
		[HWT_IMAGE_MISMATCHED] = HWT_GAP_MISMATCHED_CODE,
	};
	struct hwt_image *image = hwt_graph_location(&walker->graph, address).image;
	struct hwt_cursor code = hwt_graph_code(&walker->graph, address);

	/* Linux runs its copy of a probed instruction there, which is not the program's code. */
	if (image && strcmp(image->path, "[uprobes]") == 0)
		hwt_walker_stop(walker, 0, address, 0);
	else if (walker->in_guest && !hwt_cursor_left(&code))
		hwt_walker_gap(walker, HWT_GAP_GUEST, address, 0);
	else if (is_unknown_insn(code, walker->graph.mode))
		hwt_walker_unknown_insn(walker, address);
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
