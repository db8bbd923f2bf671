#include "decoders/intel-pt/period.h"

static void locate(struct hwt_pt_period *period, uint64_t ip)
{
	struct hwt_walker *walker = period->walker;
	const uint8_t *end = period->reader.packets.end;

	hwt_walker_locate(walker, HWT_NONE, period->reader.mode, ip);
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
	hwt_pt_locate(period, at, ip);
	hwt_pt_update_tx(period);
	return hwt_walker_enter(period->walker, ip);
}

static unsigned errata_of(const struct hwt_pt_period *period)
{
	return period->walker->metadata->pt.errata;
}

bool hwt_pt_leaves_filter(struct hwt_pt_period *period, uint64_t ip)
{
	const struct hwt_pt_metadata *pt = &period->walker->metadata->pt;

	if (!pt->range_count || !(errata_of(period) & HWT_PT_SKL014))
		return false;

	const struct hwt_mapping *mapping = hwt_graph_mapping(&period->walker->graph, ip);
	if (!mapping || mapping->image->kind != HWT_IMAGE_FILE)
		return hwt_pt_filters_out(pt, NULL, ip);
	return hwt_pt_filters_out(pt, mapping->image->path, ip - mapping->start + mapping->offset);
}

bool hwt_pt_is_stray_abort(struct hwt_pt_period *period, const struct hwt_pt_step *step,
			   uint64_t ip)
{
	struct hwt_graph *graph = &period->walker->graph;

	if (step->kind != HWT_PT_STEP_INTERRUPT || !step->aborted ||
	    !(errata_of(period) & HWT_PT_BDM64))
		return false;
	for (unsigned left = HWT_PT_MOST_DIRECT_BRANCHES; left; left--) {
		struct hwt_block_ref ref = hwt_graph_find(graph, ip);

		if (step->from == ip || step->from - ip < ref.block->size)
			return false;
		if (!hwt_pt_needs_no_packet(ref.block->last.exit))
			break;
		ip = hwt_block_successor(ref, true);
	}
	return true;
}

/* Erratum SKD022: the VM entry did run, and it is what ended the trace. */
static bool stop_at_vm_entry(struct hwt_pt_period *period, const struct hwt_pt_step *step)
{
	const uint64_t vmlaunch = 0xc2010f, vmresume = 0xc3010f;
	struct hwt_cursor code = hwt_graph_code(&period->walker->graph, step->from);
	uint64_t opcode = hwt_cursor_uint(&code, 3);

	if (!(errata_of(period) & HWT_PT_SKD022) || (opcode != vmlaunch && opcode != vmresume))
		return false;
	hwt_walker_run(period->walker, step->from, 3, 1, true);
	hwt_walker_stop(period->walker, HWT_BRANCH_RETURN | HWT_BRANCH_INTERRUPT, step->from,
			step->has_to ? step->to : 0);
	return true;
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
	hwt_pt_update_tx(period);
	if (period->reader.in_tx != was_inside)
		report_transaction(period,
				   was_inside ? HWT_HW_EVENT_TX_COMMIT : HWT_HW_EVENT_TX_BEGIN, ip);
}

void hwt_pt_interrupt(struct hwt_pt_period *period, const struct hwt_pt_step *step)
{
	unsigned flags = step->stops ? HWT_BRANCH_ASYNC : HWT_BRANCH_HW_INTERRUPT;

	hwt_pt_update_time(period, step->at);
	hwt_pt_update_tx(period);
	if (step->aborted) {
		flags = HWT_BRANCH | HWT_BRANCH_TX_ABORT;
		report_transaction(period, HWT_HW_EVENT_TX_ABORT, step->from);
	}
	if (!step->stops) {
		hwt_walker_branch(period->walker, flags, step->from, step->to);
		hwt_pt_locate(period, step->at, step->to);
	} else if (!stop_at_vm_entry(period, step)) {
		hwt_walker_stop(period->walker, flags, step->from, step->has_to ? step->to : 0);
	}
}

void hwt_pt_end_of_data(struct hwt_pt_period *period, uint64_t ip)
{
	if (period->next.valid)
		hwt_walker_gap(period->walker, HWT_GAP_DISAGREEMENT, ip, 0);
	else
		hwt_walker_stop(period->walker, 0, ip, 0);
}
