/*
 * The coverage of several binaries, by source file. A header may be in many of them, and under
 * several spellings of its path.
 */
#pragma once

#include "analysis/coverage.h"
#include "base/string_map.h"

struct hwt_covered_file {
	const char *path; /* as it was first spelled */

	/* By kind and line, with one for each function. Their own `file` is NULL. */
	HWT_VEC(struct hwt_coverage_entry) entries;
};

/* A zeroed one is empty. */
struct hwt_covered_files {
	HWT_VEC(struct hwt_covered_file *) list; /* in the order in which they were added */
	struct hwt_string_map by_path;
	struct hwt_arena arena;
};

/* `coverage` is not needed afterwards, but its binary's functions are. */
enum hwt_status hwt_covered_files_add(struct hwt_covered_files *files,
				      const struct hwt_coverage *coverage, struct hwt_error *err);
void hwt_covered_files_fini(struct hwt_covered_files *files);
