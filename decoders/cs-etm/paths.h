/* Atoms and their addresses, taken as paths. */
#pragma once

#include "decoders/cs-etm/state.h"

/*
 * Takes packets from the track's `ip` on, for as long as they are ordinary. Returns the atoms that
 * are left of the last, as in hwt_etm_atoms.
 */
uint32_t hwt_etm_take_paths(struct hwt_etm_state *state, struct hwt_cursor *all,
			    uint64_t addresses[HWT_ETM_HISTORY]);
