/* Turns what a big-endian machine recorded into little-endian. Trace is bytes, and stays as it is.
 */
#pragma once

#include "perfdata/reader.h"

/* An unsigned integer of up to eight bytes, in either order. */
static inline uint64_t hwt_take_ordered(struct hwt_cursor *c, size_t size, bool is_big_endian)
{
	uint64_t value = hwt_cursor_uint(c, size);

	return is_big_endian ? __builtin_bswap64(value) >> (64 - 8 * size) : value;
}

void hwt_swap_attr(struct hwt_attr_bytes *attr);

/* One whole record, in place. `perf` must have the events that it may belong to. */
void hwt_swap_record(const struct hwt_perf_file *perf, struct hwt_buffer *record);
