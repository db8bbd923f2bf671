/* Chooses how the lines are made: in the workers if each stands alone, and else one by one. */
#include "format/script/lines.h"

#include "analysis/samples/synth.h"
#include "format/script/call_lines.h"
#include "format/script/last.h"

static enum hwt_status spill(struct hwt_printer *printer, struct hwt_error *err)
{
	return hwt_output_spill(printer->out, err);
}

static enum hwt_status next_branch(void *printer, const struct hwt_origin *origin,
				   const struct hwt_branch *branch, struct hwt_error *err)
{
	hwt_print_branch(printer, origin, branch, &((struct hwt_printer *)printer)->out->pending);
	return spill(printer, err);
}

static enum hwt_status next_gap(void *printer, const struct hwt_origin *origin,
				const struct hwt_gap *gap, struct hwt_error *err)
{
	hwt_print_gap(printer, origin, gap, &((struct hwt_printer *)printer)->out->pending);
	return spill(printer, err);
}

static enum hwt_status next_sample(void *context, const struct hwt_origin *origin,
				   const struct hwt_sample *sample,
				   const struct hwt_hw_event *hw_event, struct hwt_error *err)
{
	struct hwt_printer *printer = context;

	(void)hw_event;
	printer->style->sample(printer->options, origin, sample, &printer->out->pending);
	return spill(printer, err);
}

static enum hwt_status next_sideband_event(void *printer, const struct hwt_origin *origin,
					   const struct hwt_sideband_event *sideband_event,
					   struct hwt_error *err)
{
	HWT_TRY(hwt_print_sideband_event(printer, sideband_event, origin,
					 &((struct hwt_printer *)printer)->out->pending, err));
	return spill(printer, err);
}

static enum hwt_status hear_run(void *printer, const struct hwt_subject *subject,
				const struct hwt_run *run, struct hwt_error *err)
{
	hwt_print_run(printer, &subject->origin, *run);
	return spill(printer, err);
}

static enum hwt_status hear_gap(void *printer, const struct hwt_subject *subject,
				const struct hwt_gap *gap, struct hwt_error *err)
{
	return next_gap(printer, &subject->origin, gap, err);
}

static enum hwt_status hear_sideband_event(void *printer, const struct hwt_subject *subject,
					   const struct hwt_sideband_event *sideband_event,
					   struct hwt_error *err)
{
	return next_sideband_event(printer, &subject->origin, sideband_event, err);
}

static enum hwt_status print_with(struct hwt_printer *printers, struct hwt_flow *flow,
				  struct hwt_error *err)
{
	static const struct hwt_sink_ops ops = { .branch = hwt_print_branch,
						 .branches = hwt_print_branches,
						 .gap = hwt_print_gap };
	const struct hwt_line_options *options = printers->options;
	const struct hwt_sink sink = { .ops = &ops,
				       .states = printers,
				       .state_size = sizeof(*printers),
				       .sideband_event = hwt_print_sideband_event,
				       .out = printers->out };
	const struct hwt_synth_outputs outputs = { printers, next_branch, next_gap, next_sample,
						   next_sideband_event };
	const struct hwt_listener lister = { .context = printers,
					     .run = hear_run,
					     .gap = hear_gap,
					     .sideband_event = hear_sideband_event };

	if (options->last)
		return hwt_print_last(printers, flow, err);
	if (options->calls)
		return hwt_print_calls(printers, flow, err);
	if (options->instructions)
		return hwt_flow_listen(flow, &lister, err);
	if (hwt_itrace_needs_order(&options->itrace))
		return hwt_synthesize(flow, &options->itrace, &outputs, err);
	return hwt_flow_run(flow, &sink, err);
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
		hwt_printer_init(&printers[i], flow->recording, &options, out);
		printers[i].placements = &placements;
	}

	enum hwt_status status = print_with(printers, flow, err);
	for (unsigned i = 0; i < count; i++)
		hwt_printer_fini(&printers[i]);
	free(printers);
	return status;
}
