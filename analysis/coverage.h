/* Which source lines, functions and branches of a binary ran, and how often. */
#pragma once

#include "analysis/counts.h"

enum hwt_finding_kind {
	HWT_FOUND_FUNCTION,
	HWT_FOUND_BRANCH,
	HWT_FOUND_LINE,
};

/* A line has one for each function with code of it: inlining and templates make copies. */
struct hwt_finding {
	const char *file;
	enum hwt_finding_kind kind;
	unsigned line;
	const struct hwt_function *function;
	uint64_t offset, times, taken;
};

/* A zeroed one is empty. */
struct hwt_coverage {
	HWT_VEC(struct hwt_finding) findings; /* by file, kind and line */
	struct hwt_map paths;
	struct hwt_arena arena;
};

/* The binary must have been opened. One without line tables gives no findings. */
enum hwt_status hwt_coverage_find(struct hwt_coverage *coverage, const struct hwt_binary *binary,
				  struct hwt_error *err);
void hwt_coverage_fini(struct hwt_coverage *coverage);
