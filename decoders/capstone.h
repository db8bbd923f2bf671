/* The functions of capstone, which is loaded on first use. */
#pragma once

#include <capstone/capstone.h>

#include "base/lazy_library.h"

// clang-format off
#define HWT_CAPSTONE_FUNCTIONS(F) \
	F(cs_, close) \
	F(cs_, disasm) \
	F(cs_, free) \
	F(cs_, open)
// clang-format on

/* Each is NULL until hwt_capstone_load() has succeeded. */
extern struct hwt_capstone {
	HWT_CAPSTONE_FUNCTIONS(HWT_FUNCTION_POINTER)
} hwt_capstone;

enum hwt_status hwt_capstone_load(struct hwt_error *err);
