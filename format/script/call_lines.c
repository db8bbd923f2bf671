#include "format/script/call_lines.h"

#include "analysis/labels.h"
#include "flow/aggregator.h"

static enum hwt_status print_call(void *context, void *state, const struct hwt_call_thread *thread,
				  struct hwt_error *err)
{
	struct hwt_printer *printer = context;
	const struct hwt_call *call = hwt_current_call(thread);

	(void)state;
	printer->style->head(printer->options, thread->origin, &printer->out->pending);
	printer->style->call(call, thread->depth - 1, &printer->out->pending);
	return hwt_output_spill(printer->out, err);
}

static enum hwt_status print_gap(void *context, void *state, const struct hwt_call_thread *thread,
				 const struct hwt_gap *gap, struct hwt_error *err)
{
	struct hwt_printer *printer = context;

	(void)state;
	hwt_print_gap(printer, thread->origin, gap, &printer->out->pending);
	return hwt_output_spill(printer->out, err);
}

enum hwt_status hwt_print_calls(struct hwt_printer *printer, struct hwt_flow *flow,
				struct hwt_error *err)
{
	static const struct hwt_call_ops ops = { .enter = print_call,
						 .gap = print_gap,
						 .wants_every_call = true };

	HWT_TRY(hwt_label_calls(flow, err));
	return hwt_aggregate_one(flow, (struct hwt_aggregator){ printer, .calls = &ops }, err);
}
