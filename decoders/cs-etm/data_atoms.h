/*
 * A unit that traces data gives loads and stores atoms too, so that its data trace can refer to
 * them. Only R-profile and M-profile units can, and only in AArch32. The block graph ends no block
 * at a load or store, so such trace is followed one instruction at a time.
 */
#pragma once

#include "decoders/cs-etm/state.h"

static inline bool hwt_etm_has_data_atoms(const struct hwt_etm_cpu *cpu)
{
	return cpu->config & (HWT_TRCCONFIGR_LOAD_ATOMS | HWT_TRCCONFIGR_STORE_ATOMS);
}

/*
 * Which of those two settings give the A32 or T32 instruction at the cursor an atom. That of a
 * branch, such as POP {PC}, is not one more.
 */
unsigned hwt_etm_data_access(struct hwt_cursor code, bool is_thumb);

/* The IP must be known. False if the atom is a branch's, and so is left to the engine. */
bool hwt_etm_take_data_atom(struct hwt_etm_state *state, bool taken);
