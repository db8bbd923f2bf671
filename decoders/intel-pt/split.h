/*
 * Finds the TNTs and TIPs in trace that is dense with timing packets, and sums up the cycles
 * between them, 64 bytes at a time with AVX-512. A loop that takes one packet after another
 * mispredicts most MTCs, so at the shortest MTC period this makes counting a quarter faster.
 */
#pragma once

#include "decoders/intel-pt/packet.h"

/* About so many bytes are split at a time. With more, stopping early would waste more. */
#define HWT_PT_SPLIT_BYTES 512

/* A run of short TNTs, TIPs, PADs, MTCs, and CYCs of under 1,024 cycles. */
struct hwt_pt_split {
	size_t size;
	uint16_t cycles;

	/* For each TNT and TIP: where it starts, and the run's cycles up to there. */
	size_t count;
	uint16_t offsets[HWT_PT_SPLIT_BYTES + 32], cycles_before[HWT_PT_SPLIT_BYTES + 32];
};

/*
 * Splits a run from the start of `packets`, which is empty if they start with any other packet.
 * Eight bytes can be read from each of its offsets. False near the end, or if the CPU cannot do
 * this.
 */
bool hwt_pt_split(struct hwt_cursor packets, struct hwt_pt_split *split);
