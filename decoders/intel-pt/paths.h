/* Intel PT's common packets, taken as paths. */
#pragma once

#include "decoders/intel-pt/period.h"

/*
 * Takes short TNTs and TIPs from `*ip` on, for as long as they are ordinary. Returns the bits that
 * are left of the last TNT, below a marker bit and with the oldest highest.
 */
uint32_t hwt_pt_take_paths(struct hwt_pt_period *period, uint64_t *ip,
			   struct hwt_return_stack *returns);
