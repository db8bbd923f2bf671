/* Converts big-endian attrs and records to little-endian. Trace is bytes, and is left alone. */
#pragma once

#include "perfdata/file.h"

/* An unsigned integer of up to eight bytes, in either order. */
static inline uint64_t hwt_take_ordered(struct hwt_cursor *c, size_t size, bool is_big_endian)
{
	uint64_t value = hwt_cursor_uint(c, size);

	return is_big_endian ? __builtin_bswap64(value) >> (64 - 8 * size) : value;
}

void hwt_swap_attr(struct hwt_attr_bytes *attr);

/* Converts one whole record in place. `perf` must have the events that it may belong to. */
void hwt_swap_record(const struct hwt_perf_file *perf, struct hwt_buffer *record);
