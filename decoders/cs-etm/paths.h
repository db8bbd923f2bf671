/*
 * Decodes ETM atoms and their addresses through the path cache (see decoders/path_cache.h), which
 * replays several branches with one lookup.
 */
#pragma once

#include "decoders/cs-etm/state.h"

/*
 * Consumes packets from `state->ip` on, until one cannot be part of a cached path. Returns the
 * unused atoms of the last packet, as in hwt_etm_atoms.
 */
uint32_t hwt_etm_take_paths(struct hwt_etm_state *state, struct hwt_cursor *all,
			    uint64_t addresses[HWT_ETM_HISTORY]);
