/*
 * Finds the median of any number of calls, in bounded memory: calls with equal costs are only
 * counted. It is exact for up to 65,536 different costs, and beyond that is within 0.2%.
 */
#pragma once

#include "flow/measured_call.h"

struct hwt_slow_call {
	uint64_t slowness; /* the part of its cost that it is ranked by */
	struct hwt_measured_call call;
};

/* A zeroed one is empty. */
struct hwt_median {
	struct hwt_map groups; /* by slowness and instructions */
	struct hwt_arena arena;
	uint64_t calls;
};

enum hwt_status hwt_median_add(struct hwt_median *median, const struct hwt_slow_call *call,
			       struct hwt_error *err);

/* Of two in the middle it takes the faster, and of equal ones the first. */
enum hwt_status hwt_median_find(const struct hwt_median *median, struct hwt_slow_call *found,
				struct hwt_error *err);

void hwt_median_fini(struct hwt_median *median);
