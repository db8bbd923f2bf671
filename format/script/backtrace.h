/* A call stack made ready to print, with source lines. */
#pragma once

#include "symbols/source.h"

struct hwt_source_location {
	struct hwt_location location;
	struct hwt_source_line source;
};

/* A zeroed one is empty. */
struct hwt_backtrace {
	HWT_VEC(struct hwt_source_location) frames; /* innermost first; a caller's is its call */
	const char *why_partial;		    /* NULL if it reaches the thread's start */

	/*
	 * So many frames are left out before `frames.items[omitted_at]`, and so many inlined in
	 * them.
	 */
	size_t omitted, omitted_inlined, omitted_at;
};

#define HWT_CALLS_NOT_TRACED "older calls may not be in the trace"

/* With `is_brief`, a deep stack keeps only its two ends. False if memory ran out. */
bool hwt_backtrace_fill(struct hwt_backtrace *backtrace, const struct hwt_location *frames,
			size_t count, bool is_brief);
void hwt_backtrace_fini(struct hwt_backtrace *backtrace);
