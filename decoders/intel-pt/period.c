#include "decoders/intel-pt/period.h"

static void locate(struct hwt_pt_period *period, uint64_t ip)
{
	struct hwt_walker *walker = period->walker;
	const uint8_t *end = period->reader.packets.end;

	hwt_walker_set_guest(walker, period->reader.vmx != HWT_PT_IN_HOST);
	hwt_walker_locate(walker, HWT_NONE, walker->graph.mode, ip);
	if (walker->metadata->user_only)
		return;

	/* Searching again for the same time would read the period once for each system call. */
	uint64_t time = hwt_walker_next_change(walker);
	if (time != period->change.time)
		period->change = (struct hwt_pt_change){
			time,
			time == UINT64_MAX
				? end
				: hwt_pt_clock_find(
					  period->clock,
					  hwt_ns_to_ticks(&walker->metadata->timebase.conv, time),
					  end)
		};
}

void hwt_pt_locate(struct hwt_pt_period *period, const uint8_t *at, uint64_t ip)
{
	hwt_pt_set_time(period, at);
	locate(period, ip);
}

bool hwt_pt_enter(struct hwt_pt_period *period, const uint8_t *at, uint64_t ip)
{
	struct hwt_walker *walker = period->walker;

	hwt_pt_locate(period, at, ip);
	hwt_graph_set_mode(&walker->graph, period->reader.mode);
	hwt_pt_update_tx(period);
	if (period->reader.vmx != HWT_PT_IN_EITHER)
		return hwt_walker_enter(walker, ip);

	/* Neither the host's code nor a guest's can be trusted to be what ran. */
	if (walker->sink.result->closing.kind != HWT_IN_GAP)
		hwt_walker_gap(walker, HWT_GAP_GUEST, ip, 0);
	return false;
}

static void report_transaction(struct hwt_pt_period *period, enum hwt_hw_event_kind kind,
			       uint64_t ip)
{
	hwt_walker_hw_event(period->walker,
			    (struct hwt_hw_event){ kind, true, { .address = ip }, 0 });
}

void hwt_pt_transaction(struct hwt_pt_period *period, const uint8_t *at, uint64_t ip)
{
	bool was_inside = period->walker->in_tx;

	hwt_pt_update_time(period, at);
	hwt_walker_charge_cycles(period->walker, ip, false);
	hwt_pt_update_tx(period);
	if (period->reader.in_tx != was_inside)
		report_transaction(period,
				   was_inside ? HWT_HW_EVENT_TX_COMMIT : HWT_HW_EVENT_TX_BEGIN, ip);
}

/* Erratum SKD022: whether a step that stops the trace is really a VM entry, which ran. */
static bool is_vm_entry(struct hwt_pt_period *period, const struct hwt_pt_step *step)
{
	const uint64_t vmlaunch = 0xc2010f, vmresume = 0xc3010f;
	bool is_vm_exit = step->crosses && period->reader.vmx == HWT_PT_IN_HOST;

	if (!(period->reader.parser.errata & HWT_PT_SKD022) || is_vm_exit)
		return false;

	struct hwt_cursor code = hwt_graph_code(&period->walker->graph, step->from);
	uint64_t opcode = hwt_cursor_uint(&code, 3);
	return opcode == vmlaunch || opcode == vmresume;
}

void hwt_pt_interrupt(struct hwt_pt_period *period, const struct hwt_pt_step *step)
{
	unsigned flags = step->stops ? HWT_BRANCH_ASYNC : HWT_BRANCH_HW_INTERRUPT;
	uint64_t to = step->has_to ? step->to : 0;

	hwt_pt_update_time(period, step->at);
	hwt_pt_update_tx(period);
	if (step->aborted) {
		flags = HWT_BRANCH | HWT_BRANCH_TX_ABORT;
		report_transaction(period, HWT_HW_EVENT_TX_ABORT, step->from);
	}
	if (!step->stops) {
		hwt_walker_branch(period->walker, flags, step->from, step->to);
		hwt_pt_locate(period, step->at, step->to);
	} else if (is_vm_entry(period, step)) {
		hwt_walker_run(period->walker, step->from, 3, 1, true);
		hwt_walker_stop(period->walker, HWT_BRANCH_RETURN | HWT_BRANCH_INTERRUPT,
				step->from, to);
	} else {
		hwt_walker_stop(period->walker, flags, step->from, to);
	}
}

bool hwt_pt_flows_into_next(const struct hwt_pt_period *period)
{
	const struct hwt_pt_reader *now = &period->reader, *next = &period->next.reader;
	bool agrees = next->mode == now->mode && next->vmx == now->vmx;

	return period->next.valid && next->tracing && (agrees || period->next.overflows);
}

void hwt_pt_end_of_data(struct hwt_pt_period *period, uint64_t ip)
{
	if (!period->next.valid)
		hwt_walker_stop(period->walker, 0, ip, 0);
	else if (period->next.overflows)
		hwt_walker_gap(period->walker, HWT_GAP_OVERFLOW, 0, 0);
	else
		hwt_walker_gap(period->walker, HWT_GAP_DISAGREEMENT, ip, 0);
}
