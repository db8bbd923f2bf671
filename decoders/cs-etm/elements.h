/*
 * What each ETMv4 and ETE packet does to the flow, for both engines. Only atoms are left to the
 * engine, which follows them through the code.
 */
#pragma once

#include "decoders/cs-etm/state.h"

/* Applies a packet from the resolver. Returns the atoms that follow, as in hwt_etm_atoms, or 0. */
uint32_t hwt_etm_take_packet(struct hwt_etm_state *state, const struct hwt_etm_packet *packet);

/* There are no more packets. */
void hwt_etm_finish(struct hwt_etm_state *state);
