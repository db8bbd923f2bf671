#include "format/script/last_lines.h"

#include "analysis/last.h"
#include "format/crash.h"

static enum hwt_status print_saved(struct hwt_printer *printer, const struct hwt_saved_event *saved,
				   struct hwt_error *err)
{
	struct hwt_origin origin = saved->origin;
	struct hwt_flow_event event = { .kind = saved->kind, .origin = &origin };
	struct hwt_stream stream;

	if (saved->kind == HWT_FLOW_RUN) {
		event.run = saved->run;
	} else if (saved->kind == HWT_FLOW_BRANCH) {
		event.branch = saved->branch;
	} else if (saved->kind == HWT_FLOW_GAP) {
		event.gap = saved->gap;
	} else {
		event.sideband = saved->pause;
		stream = (struct hwt_stream){ .cpu = saved->pause->cpu };
		origin.stream = &stream;
	}
	return hwt_print_event(printer, &event, err);
}

static const char *why_partial(const struct hwt_line_options *options,
			       const struct hwt_ending *ending)
{
	if (ending->extent == HWT_STACK_NOT_DECODED)
		return options->full_stack_advice ? options->full_stack_advice
						  : "only the end of the trace was decoded";
	return ending->extent == HWT_STACK_NOT_TRACED ? HWT_CALLS_NOT_TRACED : NULL;
}

static void print_crash(struct hwt_printer *printer, const struct hwt_crash *crash,
			const struct hwt_backtrace *stack)
{
	struct hwt_buffer *out = &printer->out->pending;
	struct hwt_json json = { .out = out };

	if (!printer->options->json) {
		hwt_crash_text(crash, stack, hwt_palette(false), out);
		return;
	}
	hwt_json_open_object(&json, NULL);
	hwt_json_string(&json, "source", printer->options->emulated ? "emulated" : "hardware");
	hwt_json_string(&json, "type", "crash");
	hwt_crash_json(crash, NULL, &json);
	hwt_json_close_object(&json);
	hwt_buffer_u8(out, '\n');
}

/* `crash` is NULL unless this is its thread. As text, the stack then goes with it. */
static enum hwt_status print_ending(struct hwt_printer *printer, const struct hwt_ending *ending,
				    const struct hwt_crash *crash, struct hwt_error *err)
{
	struct hwt_line_options options = *printer->options;
	struct hwt_backtrace stack HWT_CLEANUP(
		hwt_backtrace_fini) = { .why_partial = why_partial(&options, ending) };

	if (!hwt_backtrace_fill(&stack, ending->frames, ending->frame_count, crash))
		return hwt_no_memory(err);
	if (crash) {
		print_crash(printer, crash, &stack);
		options.fields |= HWT_FIELD_INLINED;
	}
	for (size_t i = 0; i < ending->event_count; i++)
		HWT_TRY(print_saved(printer, &ending->events[i], err));
	if (ending->interrupt)
		hwt_print_unfinished(printer, &ending->interrupt->origin,
				     ending->interrupt->branch.from, ending->mode);
	if (!crash || options.json)
		printer->style->backtrace(&options, ending->thread, &stack, &printer->out->pending);
	return HWT_OK;
}

static enum hwt_status print_endings(struct hwt_printer *printer, struct hwt_flow *flow,
				     const struct hwt_crash *crash, struct hwt_error *err)
{
	const struct hwt_line_options *lines = printer->options;

	/*
	 * Without times, an earlier interrupt or system call at that address would pass for the
	 * crash.
	 */
	bool can_stop =
		crash && (crash->exception || flow->recording->metadata.timebase.trace_has_ticks);
	const struct hwt_last_options options = { lines->last, lines->instructions,
						  lines->full_stack, crash ? &crash->origin : NULL,
						  can_stop ? &crash->event : NULL };
	struct hwt_last *last HWT_CLEANUP(hwt_last_destroy) = NULL;

	HWT_TRY(hwt_last_create(flow, &options, &last, err));
	for (const struct hwt_ending *ending;;) {
		HWT_TRY(hwt_last_next(last, &ending, err));
		if (!ending)
			return HWT_OK;
		HWT_TRY(print_ending(printer, ending, crash, err));
	}
}

/* A part of a thread's trace, or another thread's, does not end in the crash. */
enum hwt_status hwt_print_last(struct hwt_printer *printer, struct hwt_flow *flow,
			       struct hwt_error *err)
{
	const struct hwt_selection *selection = &flow->options.selection;
	struct hwt_crash crash = { .kind = HWT_CRASH_NONE };

	if (!hwt_selection_cuts_threads(selection))
		HWT_TRY(hwt_crash_find(flow, &crash, err));
	if (!crash.kind ||
	    (crash.is_traced && !hwt_selection_admits_thread(selection, &crash.origin)))
		return print_endings(printer, flow, NULL, err);
	if (crash.is_traced && !flow->options.per_thread)
		return print_endings(printer, flow, &crash, err);
	print_crash(printer, &crash, NULL);
	return print_endings(printer, flow, NULL, err);
}
