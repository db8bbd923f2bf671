#include "decoders/intel-pt/errata.h"

static bool has(const struct hwt_pt_period *period, enum hwt_pt_erratum erratum)
{
	return period->reader.parser.errata & erratum;
}

bool hwt_pt_leaves_filter(struct hwt_pt_period *period, uint64_t ip)
{
	const struct hwt_pt_metadata *pt = &period->walker->metadata->pt;

	if (!pt->range_count || !has(period, HWT_PT_SKL014))
		return false;

	const struct hwt_mapping *mapping = hwt_graph_mapping(&period->walker->graph, ip);
	if (!mapping || mapping->image->kind != HWT_IMAGE_FILE)
		return hwt_pt_filters_out(pt, NULL, ip);
	return hwt_pt_filters_out(pt, mapping->image->path, ip - mapping->start + mapping->offset);
}

/*
 * Whether the flow gets from `ip` to `goal` without a packet. If not, `*last` is where it sticks.
 */
static bool leads_to(struct hwt_graph *graph, uint64_t ip, uint64_t goal,
		     struct hwt_block_ref *last)
{
	for (unsigned left = HWT_PT_MOST_DIRECT_BRANCHES;; left--) {
		*last = hwt_graph_find(graph, ip);
		ip = hwt_block_start(*last);
		if (goal == ip || goal - ip < last->block->size)
			return true;
		if (!left || !hwt_pt_needs_no_packet(last->block->last.exit))
			return false;
		ip = hwt_block_successor(*last, true);
	}
}

bool hwt_pt_is_stray_abort(struct hwt_pt_period *period, const struct hwt_pt_step *step,
			   uint64_t ip)
{
	struct hwt_block_ref last;

	return step->aborted && has(period, HWT_PT_BDM64) &&
	       !leads_to(&period->walker->graph, ip, step->from, &last);
}

uint64_t hwt_pt_interrupt_source(struct hwt_pt_period *period, const struct hwt_pt_step *step,
				 uint64_t ip)
{
	struct hwt_block_ref last;

	if (has(period, HWT_PT_FUP_HAS_NEXT_IP) &&
	    !leads_to(&period->walker->graph, ip, step->from, &last) &&
	    last.block->last.exit == HWT_EXIT_FAR && hwt_block_end(last) == step->from)
		return hwt_block_last(last);
	return step->from;
}

bool hwt_pt_is_stray_resumption(const struct hwt_pt_period *period, const struct hwt_pt_step *step)
{
	struct hwt_pt_reader ahead = period->reader;
	enum hwt_pt_step_kind next = HWT_PT_STEP_LOCATION;

	if (step->kind != HWT_PT_STEP_OVERFLOW || !step->has_to || !has(period, HWT_PT_APL12))
		return false;
	while (next == HWT_PT_STEP_LOCATION)
		next = hwt_pt_next_step(&ahead).kind;
	return next == HWT_PT_STEP_ENABLE ||
	       (next == HWT_PT_STEP_END && period->next.valid && !period->next.reader.tracing &&
		!period->next.overflows);
}
