/* The variable-length integers of DWARF and of LLVM's sections, read through the checked cursor. */
#pragma once

#include "base/cursor.h"

static inline uint64_t hwt_cursor_uleb128(struct hwt_cursor *c)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = hwt_cursor_u8(c);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			break;
	}
	return value;
}
