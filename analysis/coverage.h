/* Which source lines, functions and branches of a binary ran, and how often. */
#pragma once

#include "analysis/counts.h"

enum hwt_coverage_kind {
	HWT_COVERAGE_FUNCTION,
	HWT_COVERAGE_BRANCH,
	HWT_COVERAGE_LINE,
};

/*
 * One function, conditional branch or line. Inlining and templates copy a line, and it then has an
 * entry for each copy. A line of optimised code has none if it cannot be known whether it ran.
 */
struct hwt_coverage_entry {
	const char *file;
	enum hwt_coverage_kind kind;
	unsigned line;
	const struct hwt_function *function; /* of the source, so perhaps an inlined one */
	uint64_t offset;		     /* in the binary's file */
	uint64_t times;
	uint64_t taken;	    /* how many of those times a branch was taken */
	uint64_t continued; /* how often a function's split-off part was entered */
};

/* A zeroed one is empty. */
struct hwt_coverage {
	const struct hwt_function *only; /* if set, just this symbol's code and its cold part's */

	HWT_VEC(struct hwt_coverage_entry) entries; /* by file, kind and line */
	bool is_optimised;			    /* some of the code is, so counts are inexact */
	struct hwt_map paths;
	struct hwt_arena arena;
};

/* The binary must have been opened. One without line tables gives no entries. */
enum hwt_status hwt_coverage_find(struct hwt_coverage *coverage, const struct hwt_binary *binary,
				  struct hwt_error *err);
void hwt_coverage_fini(struct hwt_coverage *coverage);
