#include "format/script/last_lines.h"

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

static void backtrace_fini(struct hwt_backtrace *backtrace)
{
	hwt_vec_fini(&backtrace->frames);
}

static const char *why_partial(const struct hwt_line_options *options,
			       const struct hwt_ending *ending)
{
	if (ending->extent == HWT_STACK_NOT_DECODED)
		return options->full_stack_advice ? options->full_stack_advice
						  : "only the end of the trace was decoded";
	return ending->extent == HWT_STACK_NOT_TRACED ? "older calls may not be in the trace"
						      : NULL;
}

static enum hwt_status print_stack(struct hwt_printer *printer, const struct hwt_ending *ending,
				   struct hwt_error *err)
{
	struct hwt_backtrace backtrace HWT_CLEANUP(
		backtrace_fini) = { .why_partial = why_partial(printer->options, ending) };

	for (size_t i = 0; i < ending->frame_count; i++) {
		const struct hwt_location *location = &ending->frames[i];
		struct hwt_source_location frame = { *location, hwt_source_at(location->image,
									      location->offset) };

		HWT_TRY(hwt_vec_add(&backtrace.frames, frame, err));
	}
	printer->style->backtrace(printer->options, ending->thread, &backtrace,
				  &printer->out->pending);
	return HWT_OK;
}

enum hwt_status hwt_print_ending(struct hwt_printer *printer, const struct hwt_ending *ending,
				 struct hwt_error *err)
{
	for (size_t i = 0; i < ending->event_count; i++)
		HWT_TRY(print_saved(printer, &ending->events[i], err));
	if (ending->interrupt)
		hwt_print_unfinished(printer, &ending->interrupt->origin,
				     ending->interrupt->branch.from, ending->mode);
	return print_stack(printer, ending, err);
}
