/*
 * Sums up CYC packets, for both engines. A CYC belongs to the first branch in the next packet.
 *
 * As a rule each count goes through the walker. But at its finest, hardware sends a CYC with every
 * other packet, so where only totals are wanted, the path cache's loop counts for itself. The
 * branch then follows from the address that a path starts at, and the counts are kept by that
 * address.
 */
#pragma once

#include "decoders/intel-pt/packet.h"
#include "decoders/walker.h"

#define HWT_PT_CYCLE_SITES 4096

/* An address, and the first branch from there on that needs a packet. */
struct hwt_pt_cycle_site {
	uint64_t key; /* the address, tagged with the graph's generation as in a path */
	const struct hwt_block *block; /* that the branch ends */
	uint64_t insns;		       /* up to and with it */
	struct hwt_cycle_sum sum;
};

/* Zero it, and set `walker`. */
struct hwt_pt_cycles {
	struct hwt_walker *walker;
	struct hwt_cursor packets; /* those that have not been counted */
	struct hwt_pt_parser parser;
	uint64_t held;			 /* read, but their branch is not yet the walker's next */
	struct hwt_pt_cycle_site *sites; /* owned; NULL until the first is needed */
};

/* Gives the sink what the sites hold, and frees them. The walker's blocks must still be valid. */
void hwt_pt_cycles_finish(struct hwt_pt_cycles *cycles);

/* Counts from the packet at `at` on. */
void hwt_pt_cycles_restart(struct hwt_pt_cycles *cycles, const uint8_t *at);

/* Adds the cycles before the packet at `at` to those held. */
void hwt_pt_cycles_read(struct hwt_pt_cycles *cycles, const uint8_t *at);

/* Saves reading a packet that the engine has read, and that has `count` cycles. */
static inline void hwt_pt_cycles_pass(struct hwt_pt_cycles *cycles, const uint8_t *at,
				      const uint8_t *end, uint64_t count)
{
	if (cycles->packets.at != at || !cycles->walker->counts_cycles)
		return;
	cycles->packets.at = end;
	cycles->held += count;
}

/* Gives the walker the cycles before the packet at `at`. */
static inline void hwt_pt_cycles_catch_up(struct hwt_pt_cycles *cycles, const uint8_t *at)
{
	if (!cycles->walker->counts_cycles)
		return;
	if (cycles->packets.at < at)
		hwt_pt_cycles_read(cycles, at);
	hwt_walker_add_cycles(cycles->walker, cycles->held);
	cycles->held = 0;
}

/* False if there is no memory for the sites. */
bool hwt_pt_cycles_prepare_sites(struct hwt_pt_cycles *cycles);

void hwt_pt_cycles_replace_site(struct hwt_pt_cycles *cycles, struct hwt_pt_cycle_site *site,
				uint64_t key);

HWT_INLINE struct hwt_pt_cycle_site *hwt_pt_cycles_site(struct hwt_pt_cycles *cycles, uint64_t key)
{
	struct hwt_pt_cycle_site *site = &cycles->sites[(key * UINT64_C(0x9e3779b97f4a7c15)) /
							(UINT64_MAX / HWT_PT_CYCLE_SITES + 1)];

	if (hwt_unlikely(site->key != key))
		hwt_pt_cycles_replace_site(cycles, site, key);
	return site;
}
