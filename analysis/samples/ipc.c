#include "analysis/samples/ipc.h"

void hwt_ipc_meter_update(struct hwt_ipc_meter *meter, const struct hwt_flow_event *event)
{
	bool is_count = hwt_flow_event_is_cycles(event);

	if (event->kind == HWT_FLOW_RUN) {
		meter->total.instructions += event->run.insns;
		meter->is_exact = false;
	} else if (is_count && event->hw_event.value) {
		meter->total.cycles += event->hw_event.value;
		meter->is_exact = event->hw_event.trace_has_address;
	} else if (is_count || event->kind == HWT_FLOW_GAP) {
		/* The cycles of the instructions so far will never be known. */
		*meter = (struct hwt_ipc_meter){ .is_exact = false };
	}
}

struct hwt_ipc hwt_ipc_meter_read(struct hwt_ipc_meter *meter, enum hwt_ipc_line line,
				  uint64_t more)
{
	struct hwt_ipc now = { meter->total.instructions, meter->total.cycles + more };
	struct hwt_ipc *before = &meter->reported[line];
	struct hwt_ipc since = { now.instructions - before->instructions,
				 now.cycles - before->cycles };

	if (since.cycles)
		*before = now;
	return since;
}
