/* The two things that a diff compares. */
#pragma once

#include "base/compiler.h"

enum hwt_side {
	HWT_BEFORE,
	HWT_AFTER,
	HWT_SIDES,
};

#define hwt_each_side(side) for (enum hwt_side(side) = HWT_BEFORE; (side) < HWT_SIDES; (side)++)

static inline uint64_t hwt_distance(uint64_t a, uint64_t b)
{
	return a < b ? b - a : a - b;
}

static inline const char *hwt_side_name(enum hwt_side side)
{
	return side == HWT_BEFORE ? "before" : "after";
}
