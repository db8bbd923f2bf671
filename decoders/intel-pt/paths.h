/*
 * Decodes Intel PT's most common packets through the path cache (see decoders/path_cache.h), which
 * replays several branches with one lookup.
 */
#pragma once

#include "decoders/intel-pt/period.h"

/*
 * Consumes short TNTs and TIPs from `*ip` on, until one cannot be part of a cached path. Returns
 * the unused bits of the last TNT, below a marker bit and with the oldest highest.
 */
uint32_t hwt_pt_take_paths(struct hwt_pt_period *period, uint64_t *ip,
			   struct hwt_return_stack *returns);
