#include "format/script/call_lines.h"

#include "flow/stacks/calls.h"

static enum hwt_status on_enter(void *context, struct hwt_caller *thread, struct hwt_error *err)
{
	struct hwt_printer *printer = context;
	const struct hwt_call *call = hwt_current_call(thread);

	printer->style->head(printer->options, thread->origin, &printer->out->pending);
	printer->style->call(hwt_function_label(call->function), thread->calls.count - 1,
			     call->entry != HWT_SEEN, &printer->out->pending);
	return hwt_output_spill(printer->out, err);
}

static enum hwt_status on_gap(void *context, struct hwt_caller *thread, const struct hwt_gap *gap,
			      struct hwt_error *err)
{
	struct hwt_printer *printer = context;

	hwt_print_gap(printer, thread->origin, gap, &printer->out->pending);
	return hwt_output_spill(printer->out, err);
}

enum hwt_status hwt_print_calls(struct hwt_printer *printer, struct hwt_flow *flow,
				struct hwt_error *err)
{
	struct hwt_calls calls HWT_CLEANUP(hwt_calls_fini) = { 0 };

	return hwt_calls_follow(
		&calls, flow,
		&(struct hwt_call_watcher){ .context = printer, .enter = on_enter, .gap = on_gap },
		err);
}
