/* Limits on what a recording may hold. docs/limits.md lists these and the smaller ones. */
#pragma once

#include "base/error.h"

#define HWT_MOST_CPUS 8192 /* the kernel's own highest NR_CPUS */
#define HWT_MOST_THREADS HWT_BIT(21)
#define HWT_MOST_MAPPINGS HWT_BIT(21)
#define HWT_MOST_GENERATIONS 4096	 /* nested forks that each map more code */
#define HWT_MOST_GUEST_PAGES HWT_BIT(20) /* each version of a page counts */
#define HWT_MOST_GUEST_SEGMENTS 1024

static inline enum hwt_status hwt_check_limit(uint64_t count, uint64_t most, const char *things,
					      struct hwt_error *err)
{
	if (count <= most)
		return HWT_OK;
	return hwt_fail(err, HWT_ERR_UNSUPPORTED,
			"the recording has more than %" PRIu64 " %s, which is hwtrace's limit",
			most, things);
}
