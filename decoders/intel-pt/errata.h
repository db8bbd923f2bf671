/*
 * Workarounds for the errata that show only beside the code or in later steps. Each does nothing on
 * a CPU that lacks its erratum. The others are applied as packets are read, or as steps are
 * reported.
 */
#pragma once

#include "decoders/intel-pt/period.h"

/*
 * SKL014: whether a direct branch to `ip` leaves the address filters, in which case its TIP.PGD has
 * no address.
 */
bool hwt_pt_leaves_filter(struct hwt_pt_period *period, uint64_t ip);

/* BDM64: whether `step` is an abort that the flow at `ip` cannot lead to. */
bool hwt_pt_is_stray_abort(struct hwt_pt_period *period, const struct hwt_pt_step *step,
			   uint64_t ip);

/*
 * The source of an INTERRUPT step that the flow at `ip` leads to. Some CPUs name the next address.
 */
uint64_t hwt_pt_interrupt_source(struct hwt_pt_period *period, const struct hwt_pt_step *step,
				 uint64_t ip);

/* APL12: whether the OVERFLOW step just read has an address, even though tracing is off. */
bool hwt_pt_is_stray_resumption(const struct hwt_pt_period *period, const struct hwt_pt_step *step);
