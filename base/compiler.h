/* Compiler attributes and the few macros that every layer uses. */
#pragma once

#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "hwtrace needs a little-endian host");

#define HWT_INLINE static inline __attribute__((always_inline))
#define HWT_COLD __attribute__((cold, noinline))
#define HWT_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* Calls fini(&variable) when the variable leaves scope. This is the one cleanup idiom. */
#define HWT_CLEANUP(fini) __attribute__((cleanup(fini)))

#define hwt_likely(condition) __builtin_expect(!!(condition), 1)
#define hwt_unlikely(condition) __builtin_expect(!!(condition), 0)

#define HWT_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define HWT_BIT(n) (UINT64_C(1) << (n))
#define HWT_KIB(n) ((size_t)(n) << 10)
#define HWT_MIB(n) ((size_t)(n) << 20)

/* A CPU, process, thread or trace ID that is not known. perf.data spells it the same way. */
#define HWT_NONE (-1)

static inline uint64_t hwt_min(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t hwt_max(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

/* Three-way comparison, for qsort. */
#define hwt_compare(a, b) (((a) > (b)) - ((a) < (b)))

/* The low `width` bits set; width may be 64. */
static inline uint64_t hwt_mask(unsigned width)
{
	return width >= 64 ? UINT64_MAX : HWT_BIT(width) - 1;
}

static inline uint64_t hwt_field(uint64_t value, unsigned lowest_bit, unsigned width)
{
	return (value >> lowest_bit) & hwt_mask(width);
}

static inline int64_t hwt_sign_extend(uint64_t value, unsigned width)
{
	return (int64_t)(value << (64 - width)) >> (64 - width);
}

static inline const char *hwt_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}
