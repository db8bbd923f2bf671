#include "format/script/printer.h"

#include "base/text.h"
#include "format/gaps.h"
#include "format/ipc.h"

#define CHUNK 64
#define SHORT_HEAD 16
#define IS_INSTRUCTION (1u << 31) /* in a tail's flags, above its mode */

/*
 * What a line says after its thread and time. It is formatted once for each branch in the code,
 * which makes `decode` ten times as fast.
 */
struct tail {
	struct hwt_branch branch; /* of an instruction, only `from` and the mode */
	size_t size;
	uint8_t text[];
};

void hwt_printer_init(struct hwt_printer *printer, const struct hwt_flow *flow,
		      const struct hwt_line_options *options, struct hwt_output *out)
{
	printer->out = out;
	printer->recording = flow->recording;
	printer->most_tail_bytes = hwt_flow_worker_memory(flow) / 4;
	printer->walk = hwt_record_walk_start(&flow->recording->perf);
	printer->options = options;
	printer->style = options->json ? &hwt_json_lines_style : &hwt_perf_script_style;
}

void hwt_printer_fini(struct hwt_printer *printer)
{
	hwt_buffer_fini(&printer->head);
	hwt_buffer_fini(&printer->tails);
	hwt_buffer_fini(&printer->scratch);
	hwt_record_walk_fini(&printer->walk);
	hwt_sample_fini(&printer->sample);
	hwt_disassembler_fini(&printer->disassembler);
}

static void format_instruction(struct hwt_printer *printer, const struct hwt_location *location,
			       enum hwt_mode mode, bool is_unfinished, struct hwt_buffer *out)
{
	struct hwt_cursor code = location->image ? hwt_image_code(location->image, location->offset)
						 : hwt_cursor_over(NULL, 0);
	struct hwt_insn_text text = { "(no code)" };

	if (hwt_cursor_left(&code))
		text = hwt_disassemble(&printer->disassembler, code, mode, location->address);
	printer->style->instruction(
		printer->options,
		&(struct hwt_source_location){ *location,
					       hwt_source_at(location->image, location->offset) },
		text.text, is_unfinished, out);
}

static bool same_location(const struct hwt_location *a, const struct hwt_location *b)
{
	return a->address == b->address && a->image == b->image && a->offset == b->offset;
}

static const struct tail *tail_before(const struct hwt_buffer *tails, uint32_t text)
{
	return (const struct tail *)(tails->bytes + text) - 1;
}

/* The slot that has the branch's tail, or else the empty one for it. */
HWT_INLINE uint32_t *find_slot(struct hwt_printer *printer, const struct hwt_branch *branch)
{
	uint64_t source = branch->from.address + (uintptr_t)branch->from.image;

	for (uint64_t i = hwt_hash_pair(source, branch->to.address);; i++) {
		uint32_t *slot = &printer->tail_slots[i % HWT_TAIL_SLOTS];

		if (hwt_unlikely(!*slot))
			return slot;

		const struct hwt_branch *known = &tail_before(&printer->tails, *slot)->branch;
		if (hwt_likely(known->flags == branch->flags &&
			       same_location(&known->from, &branch->from) &&
			       same_location(&known->to, &branch->to)))
			return slot;
	}
}

/* Returns what is now in its slot; 0 if memory ran out. */
static HWT_COLD uint32_t format_tail(struct hwt_printer *printer, const struct hwt_branch *branch)
{
	struct hwt_buffer *tails = &printer->tails;
	struct tail tail = { .branch = *branch };

	hwt_buffer_align(tails, _Alignof(struct tail));
	hwt_buffer_put(tails, &tail, sizeof(tail));

	size_t text = tails->size;
	if (branch->flags & IS_INSTRUCTION)
		format_instruction(printer, &branch->from, branch->flags & ~IS_INSTRUCTION, false,
				   tails);
	else
		printer->style->tail(printer->options, branch, tails);
	if (!hwt_buffer_room(tails, CHUNK) || tails->failed)
		return 0;
	((struct tail *)(tails->bytes + text) - 1)->size = tails->size - text;
	printer->tail_count++;
	return *find_slot(printer, branch) = (uint32_t)text;
}

/* Most new origins are only a small step of the clock, which the head may not show. */
static void update_head(struct hwt_printer *printer, const struct hwt_origin *origin)
{
	const struct hwt_line_options *options = printer->options;
	const struct hwt_origin *old = &printer->head_origin;

	if (origin->stream != old->stream || origin->task.tid != old->task.tid ||
	    origin->task.pid != old->task.pid || origin->task.comm != old->task.comm ||
	    hwt_head_time(options, origin->time) != hwt_head_time(options, old->time)) {
		printer->head.size = 0;
		printer->style->head(options, origin, &printer->head);
		hwt_buffer_room(&printer->head, CHUNK);
	}
	printer->head_origin = *origin;
}

/* Makes the head, and empties the cache if it is full. No tail is dropped after this. */
HWT_INLINE void prepare_lines(struct hwt_printer *printer, const struct hwt_origin *origin)
{
	if (hwt_unlikely(origin->serial != printer->head_origin.serial))
		update_head(printer, origin);
	if (hwt_unlikely(printer->tails.size > printer->most_tail_bytes ||
			 printer->tail_count >= HWT_TAIL_SLOTS / 2)) {
		memset(printer->tail_slots, 0, sizeof(printer->tail_slots));
		printer->dropped_tail_bytes += printer->tails.size;
		printer->tails.size = printer->tail_count = 0;
	}
}

/* Where the branch's text starts in `tails`; 0 if memory ran out. */
HWT_INLINE uint32_t obtain_tail(struct hwt_printer *printer, const struct hwt_branch *branch)
{
	uint32_t text = *find_slot(printer, branch);

	return hwt_likely(text) ? text : format_tail(printer, branch);
}

/* Faster than a call to memcpy() for half a line, but both sides need a chunk of room to spare. */
HWT_INLINE uint8_t *copy_chunks(uint8_t *to, const uint8_t *from, size_t size)
{
	size_t done = 0;

	do
		memcpy(to + done, from + done, CHUNK);
	while ((done += CHUNK) < size);
	return to + size;
}

/*
 * Writes a line for each of the tails, which have `size` bytes in all. Their lookups all come
 * first, so that none waits for the length of an earlier line. With copy_chunks(), that gains 10 to
 * 20%.
 */
HWT_INLINE void write_lines(const struct hwt_printer *printer, const uint32_t *texts, size_t count,
			    size_t size, struct hwt_buffer *out)
{
	const struct hwt_buffer head = printer->head, tails = printer->tails;
	uint8_t *at = hwt_buffer_room(out, size + count * head.size + CHUNK);

	out->failed |= head.failed || tails.failed;
	if (out->failed)
		return;
	out->size += size + count * head.size;
	for (size_t i = 0; i < count; i++) {
		const struct tail *tail = tail_before(&tails, texts[i]);

		if (head.size <= SHORT_HEAD)
			memcpy(at, head.bytes, SHORT_HEAD);
		else
			copy_chunks(at, head.bytes, head.size);
		at = copy_chunks(at + head.size, tail->text, tail->size);
	}
}

HWT_INLINE void print_lines(struct hwt_printer *printer, const struct hwt_origin *origin,
			    const struct hwt_branch *branches, size_t count, unsigned kinds,
			    struct hwt_buffer *out)
{
	uint32_t texts[HWT_MOST_BRANCHES_AT_ONCE];
	size_t lines = 0, size = 0;

	prepare_lines(printer, origin);
	for (const struct hwt_branch *branch = branches; branch < branches + count; branch++) {
		if (!(branch->flags & kinds))
			continue;
		if (!(texts[lines] = obtain_tail(printer, branch)))
			break;
		size += tail_before(&printer->tails, texts[lines++])->size;
	}
	write_lines(printer, texts, lines, size, out);
}

void hwt_print_branches(void *state, const struct hwt_origin *origin,
			const struct hwt_branch *branches, size_t count, struct hwt_buffer *out)
{
	struct hwt_printer *printer = state;

	print_lines(printer, origin, branches, count, printer->options->itrace.kinds, out);
}

static HWT_COLD bool remember_tail(struct hwt_printer *printer, struct hwt_transfer *transfer)
{
	uint32_t text = obtain_tail(printer, &transfer->branch);

	transfer->memo = printer->dropped_tail_bytes + text;
	return text;
}

/* A transfer's memo is the place of its text among all tails so far, so a stale one is too low. */
void hwt_print_transfers(void *state, const struct hwt_origin *origin,
			 const struct hwt_transfer_batch *batch, struct hwt_buffer *out)
{
	struct hwt_printer *printer = state;
	uint32_t texts[HWT_MOST_TRANSFERS_AT_ONCE];
	size_t lines = 0, size = 0;

	prepare_lines(printer, origin);

	const uint64_t dropped = printer->dropped_tail_bytes;
	for (size_t i = 0; i < batch->count; i++) {
		struct hwt_transfer *transfer = batch->items[i].transfer;

		if (hwt_unlikely(transfer->memo <= dropped) &&
		    (!(transfer->branch.flags & printer->options->itrace.kinds) ||
		     !remember_tail(printer, transfer)))
			continue;
		texts[lines] = (uint32_t)(transfer->memo - dropped);
		size += tail_before(&printer->tails, texts[lines++])->size;
	}
	write_lines(printer, texts, lines, size, out);
}

void hwt_print_gap(void *state, const struct hwt_origin *origin, const struct hwt_gap *gap,
		   struct hwt_buffer *out)
{
	struct hwt_printer *printer = state;

	if (!printer->options->itrace.gaps)
		return;
	printer->scratch.size = 0;
	hwt_describe_gap(&printer->scratch, gap, origin->stream);
	printer->style->gap(printer->options, origin, gap, hwt_buffer_string(&printer->scratch),
			    out);
}

/* Gives a recorded sample what the trace adds. False if it was not found there. */
static bool add_placement(const struct hwt_printer *printer, struct hwt_record *record)
{
	struct hwt_placement placement;

	if (!printer->placements ||
	    !hwt_placement_of(printer->placements, record->file_offset, &placement))
		return true;
	if (hwt_cursor_u64(&placement.call_chain))
		record->body.callchain = placement.call_chain;
	if (hwt_cursor_u64(&placement.branch_stack))
		record->body.branches = placement.branch_stack;
	return placement.is_placed;
}

static enum hwt_status print_recorded(struct hwt_printer *printer,
				      const struct hwt_sideband_event *sideband_event,
				      const struct hwt_origin *origin, struct hwt_buffer *out,
				      struct hwt_error *err)
{
	struct hwt_record record;

	printer->walk.offset = sideband_event->file_offset;
	HWT_TRY(hwt_record_walk_next(&printer->walk, &record, err));
	if (record.type == HWT_RECORD_TRIGGER)
		printer->style->trigger(printer->options, origin, record.text, out);
	if (record.type != PERF_RECORD_SAMPLE)
		return HWT_OK;

	/* The side-band may never have mentioned the thread, but the sample knows its process. */
	struct hwt_origin whole = *origin;
	if (origin->task.pid == HWT_NONE) {
		whole.task.pid = record.pid;
		whole.task.space = hwt_history_task(&printer->recording->history, record.pid,
						    sideband_event->stamp)
					   .space;
	}

	bool is_unplaced = !add_placement(printer, &record);
	HWT_TRY(hwt_sample_resolve(&printer->sample, printer->recording, &record,
				   hwt_history_memory_map(&printer->recording->history, &whole.task,
							  sideband_event->cpu,
							  sideband_event->stamp),
				   err));
	printer->sample.is_unplaced = is_unplaced;
	printer->style->sample(printer->options, &whole, &printer->sample, out);
	return HWT_OK;
}

static enum hwt_status print_sideband_event(struct hwt_printer *printer,
					    const struct hwt_sideband_event *event,
					    const struct hwt_origin *origin, struct hwt_error *err)
{
	struct hwt_buffer *out = &printer->out->pending;

	if (event->kind != HWT_SIDEBAND_SAMPLE && !printer->options->itrace.gaps)
		return HWT_OK;
	if (!hwt_sideband_event_is_break(event))
		return print_recorded(printer, event, origin, out, err);

	struct hwt_pause_reason reason = hwt_pause_reason(event);
	printer->style->pause(printer->options, origin, reason.key, reason.message, out);
	return HWT_OK;
}

static void print_run(struct hwt_printer *printer, const struct hwt_origin *origin,
		      struct hwt_run run, struct hwt_buffer *out)
{
	for (; run.insns; hwt_run_advance(&run, 1))
		print_lines(printer, origin,
			    &(struct hwt_branch){ .flags = IS_INSTRUCTION | run.mode,
						  .from = run.start },
			    1, IS_INSTRUCTION, out);
}

enum hwt_status hwt_print_event(struct hwt_printer *printer, const struct hwt_flow_event *event,
				struct hwt_error *err)
{
	struct hwt_output *out = printer->out;

	if (event->kind == HWT_FLOW_TEXT)
		return hwt_output_write(out, event->text.at, hwt_cursor_left(&event->text), err);
	if (event->kind == HWT_FLOW_RUN)
		print_run(printer, event->origin, event->run, &out->pending);
	else if (event->kind == HWT_FLOW_BRANCH)
		hwt_print_branches(printer, event->origin, &event->branch, 1, &out->pending);
	else if (event->kind == HWT_FLOW_GAP)
		hwt_print_gap(printer, event->origin, &event->gap, &out->pending);
	else if (event->kind == HWT_FLOW_SIDEBAND)
		HWT_TRY(print_sideband_event(printer, event->sideband, event->origin, err));
	return hwt_output_spill(out, err);
}

enum hwt_status hwt_print_with_ipc(struct hwt_printer *printer, const struct hwt_flow_event *event,
				   struct hwt_ipc ipc, struct hwt_error *err)
{
	struct hwt_buffer *lines = &printer->scratch, *out = &printer->out->pending;

	if (!ipc.cycles || !printer->options->itrace.wants_ipc)
		return hwt_print_event(printer, event, err);
	lines->size = 0;
	if (event->kind == HWT_FLOW_RUN)
		print_run(printer, event->origin, event->run, lines);
	else
		hwt_print_branches(printer, event->origin, &event->branch, 1, lines);
	HWT_TRY(hwt_buffer_check(lines, err));

	/* The cached text may end in a second line, with the source. */
	struct hwt_cursor rest = hwt_cursor_of(lines), first = hwt_text_until(&rest, '\n');
	hwt_buffer_put(out, first.at, hwt_cursor_left(&first));
	hwt_put_ipc_field(out, ipc);
	hwt_buffer_u8(out, '\n');
	hwt_buffer_put(out, rest.at, hwt_cursor_left(&rest));
	return hwt_output_spill(printer->out, err);
}

enum hwt_status hwt_print_sample(struct hwt_printer *printer, const struct hwt_origin *origin,
				 const struct hwt_sample *sample, struct hwt_error *err)
{
	printer->style->sample(printer->options, origin, sample, &printer->out->pending);
	return hwt_output_spill(printer->out, err);
}

void hwt_print_unfinished(struct hwt_printer *printer, const struct hwt_origin *origin,
			  struct hwt_location location, enum hwt_mode mode)
{
	printer->style->head(printer->options, origin, &printer->out->pending);
	format_instruction(printer, &location, mode, true, &printer->out->pending);
}
