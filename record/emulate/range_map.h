/*
 * A map from ranges of addresses to values, in which a newer range hides what it covers of older
 * ones. Each operation takes logarithmic time, and as much again for each range that it hides.
 */
#pragma once

#include "base/compiler.h"

/* The start of each value. One value may be left in several pieces. */
struct hwt_range_value {
	size_t pieces;
	void (*destroy)(void *value); /* called once no piece is left */
};

struct hwt_range {
	uint64_t start, end;
	struct hwt_range_value *value;
};

/* A zeroed one is empty. It lasts as long as the process. */
struct hwt_range_map {
	void *root;
};

/* The piece that holds `address`, or NULL. */
const struct hwt_range *hwt_range_map_find(const struct hwt_range_map *map, uint64_t address);

/*
 * Takes ownership of the value. A NULL one leaves the range empty, and so does a lack of memory.
 */
void hwt_range_map_put(struct hwt_range_map *map, struct hwt_range range);
