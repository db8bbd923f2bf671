/* The monotonic clock, for timeouts and the emulator. */
#pragma once

#include <time.h>

#include "base/compiler.h"

#define HWT_NS_PER_SECOND UINT64_C(1000000000)
#define HWT_NS_PER_MS UINT64_C(1000000)

/* A printf format for a time in seconds, and its arguments from nanoseconds. */
#define HWT_SECONDS "%" PRIu64 ".%09" PRIu64
#define HWT_SECONDS_OF(ns) (uint64_t)(ns) / HWT_NS_PER_SECOND, (uint64_t)(ns) % HWT_NS_PER_SECOND

static inline uint64_t hwt_nanoseconds(struct timespec time)
{
	return (uint64_t)time.tv_sec * HWT_NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

static inline uint64_t hwt_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return hwt_nanoseconds(now);
}
