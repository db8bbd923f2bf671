#include "format/script/lines.h"

#include "analysis/samples/synth.h"
#include "format/script/call_lines.h"
#include "format/script/last_lines.h"

/* Prints the cursor's events: text that the workers made, or instructions. */
static enum hwt_status print_events(struct hwt_printer *printer, struct hwt_flow *flow,
				    const struct hwt_flow_cursor_options *options,
				    struct hwt_error *err)
{
	struct hwt_flow_cursor *cursor HWT_CLEANUP(hwt_flow_cursor_destroy) = NULL;

	HWT_TRY(hwt_flow_cursor_create(flow, options, &cursor, err));
	for (struct hwt_flow_event event;;) {
		HWT_TRY(hwt_flow_cursor_next(cursor, &event, err));
		if (event.kind == HWT_FLOW_END)
			return HWT_OK;
		if (event.kind != HWT_FLOW_BRANCH)
			HWT_TRY(hwt_print_event(printer, &event, err));
	}
}

static enum hwt_status print_synthesized(struct hwt_printer *printer, const struct hwt_synth *synth,
					 struct hwt_error *err)
{
	struct hwt_flow_event event = synth->event;

	if (event.kind == HWT_FLOW_BRANCH)
		return hwt_print_with_ipc(printer, &event, synth->branch_ipc, err);
	if (event.kind != HWT_FLOW_RUN && event.kind != HWT_FLOW_HW_EVENT)
		return hwt_print_event(printer, &event, err);
	if (!printer->options->instructions)
		return hwt_print_sample(printer, event.origin, &synth->sample, err);
	event.run = (struct hwt_run){ synth->sample.ip, .insns = 1, .mode = event.run.mode };
	return hwt_print_with_ipc(printer, &event, synth->sample.ipc, err);
}

static enum hwt_status print_samples(struct hwt_printer *printer, struct hwt_flow *flow,
				     struct hwt_error *err)
{
	struct hwt_synth synth HWT_CLEANUP(hwt_synth_fini) = { 0 };
	const struct hwt_flow_event *event = &synth.event;

	HWT_TRY(hwt_synth_init(&synth, flow, &printer->options->itrace, err));
	for (;;) {
		HWT_TRY(hwt_synth_next(&synth, err));
		if (event->kind == HWT_FLOW_END)
			return HWT_OK;
		HWT_TRY(print_synthesized(printer, &synth, err));
	}
}

/* The first printer is this thread's, and the others are the workers'. */
static enum hwt_status print_with(struct hwt_printer *printers, struct hwt_flow *flow,
				  struct hwt_error *err)
{
	const struct hwt_line_options *options = printers->options;
	const struct hwt_formatter formatter = { hwt_print_branches, hwt_print_transfers,
						 hwt_print_gap, printers + 1, sizeof(*printers) };
	const struct hwt_flow_cursor_options events = {
		.wants_runs = options->instructions,
		.formatter = options->instructions ? NULL : &formatter,
	};

	if (options->last)
		return hwt_print_last(printers, flow, err);
	if (options->calls)
		return hwt_print_calls(printers, flow, err);
	if (hwt_itrace_needs_order(&options->itrace))
		return print_samples(printers, flow, err);
	return print_events(printers, flow, &events, err);
}

enum hwt_status hwt_print_lines(struct hwt_flow *flow, struct hwt_line_options options,
				struct hwt_output *out, struct hwt_error *err)
{
	struct hwt_placements placements HWT_CLEANUP(hwt_placements_fini) = { 0 };
	unsigned count = flow->options.jobs + 1;

	HWT_TRY(hwt_placements_find(&placements, flow, &options.itrace, err));

	struct hwt_printer *printers = calloc(count, sizeof(*printers));
	if (!printers)
		return hwt_no_memory(err);
	options.emulated = flow->recording->emulator;
	options.user_only = flow->recording->metadata.user_only;
	options.counts_ticks = hwt_time_unit(&flow->recording->metadata.timebase) == HWT_TIME_TICKS;
	for (unsigned i = 0; i < count; i++) {
		hwt_printer_init(&printers[i], flow, &options, out);
		printers[i].placements = &placements;
	}

	enum hwt_status status = print_with(printers, flow, err);
	for (unsigned i = 0; i < count; i++)
		hwt_printer_fini(&printers[i]);
	free(printers);
	return status;
}
