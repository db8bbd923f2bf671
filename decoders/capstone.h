/*
 * Loads capstone when Arm code is first listed. The loader takes 2 ms to relocate its tables, which
 * would add a twentieth to a short report, and most commands list no code.
 */
#pragma once

#include <capstone/capstone.h>

struct hwt_capstone {
	__typeof__(cs_open) *open;
	__typeof__(cs_disasm) *disasm;
	__typeof__(cs_free) *free;
	__typeof__(cs_close) *close;
};

/* NULL if the library, HWT_CAPSTONE_SONAME, is not installed. Any thread may call it. */
const struct hwt_capstone *hwt_capstone(void);
