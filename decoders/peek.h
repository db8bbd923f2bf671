/*
 * Reads ahead in trace without moving on. These do not check the length for themselves: a hot loop
 * checks once in each step that it has all that it may read.
 */
#pragma once

#include "base/cursor.h"

/* Every CPU has vectors of this size, so the code for them is the same everywhere. */
typedef uint8_t hwt_byte_vector __attribute__((vector_size(16)));

HWT_INLINE uint64_t hwt_peek_u64(struct hwt_cursor packets, size_t offset)
{
	packets.at += offset;
	packets.end = packets.at + sizeof(uint64_t);
	return hwt_cursor_u64(&packets);
}

HWT_INLINE hwt_byte_vector hwt_peek_vector(struct hwt_cursor packets, size_t offset)
{
	struct hwt_cursor part = { .at = packets.at + offset,
				   .end = packets.at + offset + sizeof(hwt_byte_vector) };
	hwt_byte_vector bytes;

	hwt_cursor_read(&part, &bytes, sizeof(bytes));
	return bytes;
}
