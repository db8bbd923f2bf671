/* Programs repeat their branches, so each line is put together from two remembered halves. */
#include "output/lines.h"

#include "output/line_style.h"
#include "output/synth.h"
#include "output/words.h"
#include "perfdata/walk.h"

#define TAIL_SLOTS 32768
#define MOST_TAIL_BYTES HWT_MIB(16)

struct tail {
	struct hwt_branch branch;
	uint32_t start, size; /* in `tail_text` */
};

struct printer {
	const struct hwt_line_options *options;
	const struct hwt_line_style *style;
	uint64_t head_serial;
	struct hwt_buffer head, tail_text, scratch;
	struct tail tails[TAIL_SLOTS];

	/* For the ordered stage. */
	const struct hwt_recording *recording;
	struct hwt_outlet *out;
	struct hwt_record_walk walk;
	struct hwt_sample sample;
};

static bool same_place(const struct hwt_place *a, const struct hwt_place *b)
{
	return a->address == b->address && a->image == b->image && a->offset == b->offset;
}

static HWT_COLD void spell_tail(struct printer *printer, struct tail *tail,
				const struct hwt_branch *branch)
{
	if (printer->tail_text.size > MOST_TAIL_BYTES) {
		memset(printer->tails, 0, sizeof(printer->tails));
		printer->tail_text.size = 0;
	}
	tail->branch = *branch;
	tail->start = (uint32_t)printer->tail_text.size;
	printer->style->tail(printer->options, branch, &printer->tail_text);
	tail->size = (uint32_t)printer->tail_text.size - tail->start;
}

static void print_branch(void *sink, const struct hwt_origin *origin,
			 const struct hwt_branch *branch, struct hwt_buffer *out)
{
	struct printer *printer = sink;

	if (!(branch->flags & printer->options->itrace.kinds))
		return;
	if (hwt_unlikely(origin->serial != printer->head_serial)) {
		printer->head.size = 0;
		printer->head_serial = origin->serial;
		printer->style->head(printer->options, origin, &printer->head);
		out->failed |= printer->head.failed;
	}

	struct tail *tail =
		&printer->tails[hwt_hash_pair(branch->from.address, branch->to.address) %
				TAIL_SLOTS];
	if (hwt_unlikely(tail->branch.flags != branch->flags ||
			 !same_place(&tail->branch.from, &branch->from) ||
			 !same_place(&tail->branch.to, &branch->to))) {
		spell_tail(printer, tail, branch);
		out->failed |= printer->tail_text.failed;
	}
	hwt_buffer_put(out, printer->head.bytes, printer->head.size);
	hwt_buffer_put(out, printer->tail_text.bytes + tail->start, tail->size);
}

static void print_gap(void *sink, const struct hwt_origin *origin, const struct hwt_gap *gap,
		      struct hwt_buffer *out)
{
	struct printer *printer = sink;

	if (!printer->options->itrace.gaps)
		return;
	printer->scratch.size = 0;
	hwt_describe_gap(&printer->scratch, gap, origin->stream);
	printer->style->gap(printer->options, origin, gap, hwt_buffer_string(&printer->scratch),
			    out);
}

static enum hwt_status print_recorded(struct printer *printer, const struct hwt_moment *moment,
				      const struct hwt_origin *origin, struct hwt_buffer *out,
				      struct hwt_error *err)
{
	struct hwt_record record;

	printer->walk.offset = moment->file_offset;
	HWT_TRY(hwt_record_walk_next(&printer->walk, &record, err));
	if (record.type == HWT_RECORD_TRIGGER)
		printer->style->trigger(printer->options, origin, record.text, out);
	if (record.type != PERF_RECORD_SAMPLE)
		return HWT_OK;

	/* The side-band may never have mentioned the thread, but the sample knows its process. */
	struct hwt_origin whole = *origin;
	if (origin->task.pid == HWT_NONE) {
		whole.task.pid = record.pid;
		whole.task.space =
			hwt_history_task(&printer->recording->history, record.pid, moment->stamp)
				.space;
	}
	HWT_TRY(hwt_sample_resolve(&printer->sample, printer->recording, &record,
				   hwt_history_scene(&printer->recording->history, &whole.task,
						     moment->cpu, moment->stamp),
				   err));
	printer->style->sample(printer->options, &whole, &printer->sample, out);
	return HWT_OK;
}

static enum hwt_status print_moment(void *sink, const struct hwt_moment *moment,
				    const struct hwt_origin *origin, struct hwt_buffer *out,
				    struct hwt_error *err)
{
	struct printer *printer = sink;
	const struct hwt_line_options *options = printer->options;

	if (moment->kind == HWT_MOMENT_SAMPLE ||
	    (moment->kind == HWT_MOMENT_TRIGGER && options->itrace.gaps))
		return print_recorded(printer, moment, origin, out, err);
	if (options->itrace.gaps && moment->kind == HWT_MOMENT_AWAY)
		printer->style->break_off(options, origin, "untraced_cpu", "ran on an untraced CPU",
					  out);
	else if (options->itrace.gaps)
		printer->style->break_off(options, origin, "paused",
					  "the recorder paused the trace", out);
	return HWT_OK;
}

/* ---- The same, one by one, for samples that depend on those before them ---- */

static enum hwt_status spill(struct printer *printer, struct hwt_error *err)
{
	return hwt_outlet_spill(printer->out, err);
}

static enum hwt_status next_branch(void *printer, const struct hwt_origin *origin,
				   const struct hwt_branch *branch, struct hwt_error *err)
{
	print_branch(printer, origin, branch, &((struct printer *)printer)->out->pending);
	return spill(printer, err);
}

static enum hwt_status next_gap(void *printer, const struct hwt_origin *origin,
				const struct hwt_gap *gap, struct hwt_error *err)
{
	print_gap(printer, origin, gap, &((struct printer *)printer)->out->pending);
	return spill(printer, err);
}

static enum hwt_status next_sample(void *context, const struct hwt_origin *origin,
				   const struct hwt_sample *sample, const struct hwt_signal *signal,
				   struct hwt_error *err)
{
	struct printer *printer = context;

	(void)signal;
	printer->style->sample(printer->options, origin, sample, &printer->out->pending);
	return spill(printer, err);
}

static enum hwt_status next_moment(void *printer, const struct hwt_origin *origin,
				   const struct hwt_moment *moment, struct hwt_error *err)
{
	HWT_TRY(print_moment(printer, moment, origin, &((struct printer *)printer)->out->pending,
			     err));
	return spill(printer, err);
}

enum hwt_status hwt_print_lines(struct hwt_flow *flow, struct hwt_line_options options,
				struct hwt_outlet *out, struct hwt_error *err)
{
	static const struct hwt_sink_ops ops = { .branch = print_branch, .gap = print_gap };
	unsigned count = flow->options.jobs + 1;
	struct printer *printers = calloc(count, sizeof(*printers));

	if (!printers)
		return hwt_no_memory(err);
	options.emulated = flow->recording->emulator;
	options.user_only = flow->recording->metadata.user_only;
	options.counts_ticks = hwt_time_unit(&flow->recording->metadata.timebase) == HWT_TIME_TICKS;
	for (unsigned i = 0; i < count; i++) {
		printers[i].out = out;
		printers[i].recording = flow->recording;
		printers[i].walk = hwt_record_walk_start(&flow->recording->perf);
		printers[i].options = &options;
		printers[i].style = options.json ? &hwt_json_lines_style : &hwt_perf_script_style;
	}

	struct hwt_sink sink = { .ops = &ops,
				 .states = printers,
				 .state_size = sizeof(*printers),
				 .moment = print_moment,
				 .out = out };
	struct hwt_synth_outputs outputs = { printers, next_branch, next_gap, next_sample,
					     next_moment };
	enum hwt_status status = hwt_itrace_needs_order(&options.itrace)
					 ? hwt_synthesize(flow, &options.itrace, &outputs, err)
					 : hwt_flow_run(flow, &sink, err);

	for (unsigned i = 0; i < count; i++) {
		hwt_buffer_fini(&printers[i].head);
		hwt_buffer_fini(&printers[i].tail_text);
		hwt_buffer_fini(&printers[i].scratch);
		hwt_record_walk_fini(&printers[i].walk);
		hwt_sample_fini(&printers[i].sample);
	}
	free(printers);
	return status;
}
