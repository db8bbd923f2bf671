/*
 * The faults in Intel PT's packets that a decoder can work around, by Intel's names for them.
 *
 * Three more need no flag, since the decoder puts up with them on every CPU: an OVF that lacks its
 * FUP (SKD010) or is followed by a TIP.PGD (APL11), and a CYC or MTC dropped before a PSB (SKL168).
 */
#pragma once

#include "base/compiler.h"

enum hwt_pt_erratum {
	HWT_PT_BDM64 = 1 << 0, /* the branch before a transaction's abort may be reported wrongly */
	/* A PSB+ just before TIP.PGE may hold a FUP, though tracing is off. */
	HWT_PT_BDM70 = 1 << 1,
	HWT_PT_SKD007 = 1 << 2, /* an OVF may take the place of the rest of a CYC */
	HWT_PT_SKD022 = 1 << 3, /* a VM entry that ends tracing looks like an interrupt before it */
	/* A direct branch out of an address filter may not name its target. */
	HWT_PT_SKL014 = 1 << 4,
	HWT_PT_APL12 = 1 << 5, /* an OVF may be followed by a FUP, though tracing is off */
	HWT_PT_SKZ84 = 1 << 6, /* in a guest, a TMA may be corrupt and have a stray byte after it */
	/* The FUP of an INT names the next instruction. Intel gives this no number. */
	HWT_PT_FUP_HAS_NEXT_IP = 1 << 7,
};

/*
 * Working around these changes nothing in correct trace, so it is done for any CPU not known here.
 */
#define HWT_PT_ERRATA_OF_UNKNOWN_CPU (HWT_PT_BDM70 | HWT_PT_APL12 | HWT_PT_SKL014 | HWT_PT_SKZ84)

/*
 * Looks up the errata from "FAMILY/MODEL[/STEPPING]", or perf's
 * "GenuineIntel,FAMILY,MODEL,STEPPING". False if it is neither.
 */
bool hwt_pt_errata_of(const char *cpu, unsigned *errata);
