/*
 * A better layout for a binary's code, worked out from its counts and its basic-block address map:
 * an order for the functions that ran, and in each an order for the blocks that ran.
 */
#pragma once

#include "analysis/counts.h"

struct hwt_function_layout {
	const struct hwt_symbol *symbol;
	const uint32_t *blocks; /* their IDs; the entry is first */
	size_t block_count;
	uint64_t entries;  /* how often its first block ran */
	uint64_t weight;   /* how many bytes of it ran */
	bool has_namesake; /* the binary has another function with that symbol */
};

/* A zeroed one is empty. */
struct hwt_layout {
	HWT_VEC(struct hwt_function_layout) functions;
	struct hwt_arena arena;
};

/* The binary must have been opened. It fails if that has no map of any code that ran. */
enum hwt_status hwt_layout_find(struct hwt_layout *layout, const struct hwt_binary *binary,
				struct hwt_error *err);

void hwt_layout_fini(struct hwt_layout *layout);
