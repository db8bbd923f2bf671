#include "decoders/intel-pt/cycles.h"

#include "decoders/intel-pt/step.h"

void hwt_pt_cycles_restart(struct hwt_pt_cycles *cycles, const uint8_t *at)
{
	cycles->packets =
		(struct hwt_cursor){ .at = at, .end = cycles->walker->segment->bytes.end };
	cycles->parser = (struct hwt_pt_parser){ .errata = cycles->walker->metadata->pt.errata };
	cycles->held = 0;
}

void hwt_pt_cycles_read(struct hwt_pt_cycles *cycles, const uint8_t *at)
{
	while (cycles->packets.at < at && hwt_cursor_left(&cycles->packets)) {
		struct hwt_pt_packet packet = hwt_pt_read_packet(&cycles->parser, &cycles->packets);

		if (packet.kind == HWT_PT_CYC)
			cycles->held += packet.value;
	}
}

bool hwt_pt_cycles_prepare_sites(struct hwt_pt_cycles *cycles)
{
	if (!cycles->sites)
		cycles->sites = calloc(HWT_PT_CYCLE_SITES, sizeof(*cycles->sites));
	return cycles->sites;
}

static void flush_site(struct hwt_worker_sink *sink, const struct hwt_pt_cycle_site *site)
{
	if (!site->sum.counts)
		return;

	const struct hwt_block *block = site->block;
	struct hwt_location branch = { 0, block->region->image,
				       block->offset + block->size - block->last.size };
	sink->out_of_memory |= !sink->ops->count_cycles(sink->state, &branch, &site->sum);
}

void hwt_pt_cycles_replace_site(struct hwt_pt_cycles *cycles, struct hwt_pt_cycle_site *site,
				uint64_t key)
{
	struct hwt_graph *graph = &cycles->walker->graph;
	struct hwt_block_ref ref = hwt_graph_find(graph, hwt_path_address(key));
	uint32_t insns = ref.block->insns;

	flush_site(&cycles->walker->sink, site);
	for (unsigned left = HWT_PT_MOST_DIRECT_BRANCHES;
	     left && hwt_pt_needs_no_packet(ref.block->last.exit); left--) {
		ref = hwt_graph_find(graph, hwt_block_successor(ref, true));
		insns += ref.block->insns;
	}
	*site = (struct hwt_pt_cycle_site){ key, ref.block, .insns = insns };
}

void hwt_pt_cycles_finish(struct hwt_pt_cycles *cycles)
{
	for (size_t i = 0; cycles->sites && i < HWT_PT_CYCLE_SITES; i++)
		flush_site(&cycles->walker->sink, &cycles->sites[i]);
	free(cycles->sites);
	cycles->sites = NULL;
}
