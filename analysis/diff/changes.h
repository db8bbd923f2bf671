/*
 * Pairs the functions of two profiles, which may be of different builds, and lists how the
 * instructions of each changed.
 *
 * Functions pair by signature, within files of the same name. Files that only one side has count
 * as one, so that "server-1.0" pairs with "server-1.1". Static functions that share a signature
 * pair by their source file, or if both sides ran the same build, by their place in it.
 */
#pragma once

#include "analysis/diff/sides.h"
#include "analysis/profile.h"

struct hwt_function_change {
	const struct hwt_function *function; /* that of the later side, if it ran there */
	uint64_t instructions[HWT_SIDES];
	bool has_namesake;
};

/* A zeroed one is empty. The largest change comes first. */
struct hwt_function_changes {
	struct hwt_function_change *items;
	size_t count, capacity;
};

enum hwt_status hwt_compare_profiles(const struct hwt_profile *const profiles[HWT_SIDES],
				     struct hwt_function_changes *changes, struct hwt_error *err);

static inline uint64_t hwt_change_size(const struct hwt_function_change *change)
{
	return hwt_distance(change->instructions[HWT_BEFORE], change->instructions[HWT_AFTER]);
}
