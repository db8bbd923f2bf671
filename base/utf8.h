/* Checks UTF-8, for the code that escapes names taken from a recording. */
#pragma once

#include "base/compiler.h"

/* The length of the well-formed UTF-8 sequence at `s`, or 0. */
static inline size_t hwt_utf8_length(const uint8_t *s)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };

	if (s[0] < 0x80)
		return 1;
	if (s[0] < 0xc0 || s[0] >= 0xf8)
		return 0;

	size_t length = 2 + (s[0] >= 0xe0) + (s[0] >= 0xf0);
	uint32_t point = s[0] & (0x7fu >> length);
	for (size_t i = 1; i < length; i++) {
		if ((s[i] & 0xc0) != 0x80)
			return 0;
		point = point << 6 | (s[i] & 0x3f);
	}

	bool surrogate = point >= 0xd800 && point <= 0xdfff;
	return point >= smallest[length] && point <= 0x10ffff && !surrogate ? length : 0;
}

/* Whether the well-formed sequence at `s` is a C0 or C1 control character, or DEL. */
static inline bool hwt_utf8_is_control(const uint8_t *s)
{
	return s[0] < 0x20 || s[0] == 0x7f || (s[0] == 0xc2 && s[1] < 0xa0);
}
