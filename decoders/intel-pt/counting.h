/* Counts Intel PT's most common packets through superblocks (see decoders/superblocks.h). */
#pragma once

#include "decoders/intel-pt/period.h"

/*
 * Consumes short TNTs and TIPs from `*ref` on, for as long as it can. The walker must not be timed.
 * Returns the unused bits of the last TNT, below a marker bit and with the oldest highest.
 */
uint32_t hwt_pt_count_packets(struct hwt_pt_period *period, struct hwt_block_ref *ref,
			      struct hwt_return_stack *returns);
