/*
 * Finds the function that a cold part belongs to. Compilers move the unlikely code of a function
 * `f` to a symbol "f.cold" or "f.cold.N", but several source files may each have their own `f`.
 */
#pragma once

#include "sideband/image.h"

/* The functions of an image that may have cold parts, by name. A zeroed one is ready. */
struct hwt_cold_index {
	struct hwt_string_map by_name;
	bool is_built;
};

/* Where ".cold" starts in the name of a cold part. NULL for any other name. */
const char *hwt_cold_suffix(const char *mangled);

/*
 * Sets `*parent` to NULL if `part` is no cold part, or if the evidence points to no one function.
 * False if memory ran out. Not thread-safe.
 */
bool hwt_cold_find_parent(struct hwt_cold_index *index, struct hwt_image *image,
			  const struct hwt_symbol *part, struct hwt_symbol **parent);

void hwt_cold_index_fini(struct hwt_cold_index *index);

/* Whether the code of `function` has a direct branch to somewhere in `part`. */
bool hwt_branches_into(struct hwt_image *image, const struct hwt_symbol *function,
		       const struct hwt_symbol *part);
