/* Choices that look random, but are the same in every run. */
#pragma once

#include <stdint.h>

/* A number below `limit`. */
static inline unsigned pick(uint64_t *seed, unsigned limit)
{
	*seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (unsigned)(*seed >> 33) % limit;
}
