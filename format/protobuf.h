/* Writes the fields of Protocol Buffers, for the formats whose messages are simple enough. */
#pragma once

#include "base/buffer.h"

#define HWT_PB_HAS_LENGTH 2 /* a wire type */

/* These two write where the caller has made room, and return the end. */
HWT_INLINE uint8_t *hwt_pb_spell_varint(uint8_t *to, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*to++ = (uint8_t)(value | 0x80);
	*to++ = (uint8_t)value;
	return to;
}

HWT_INLINE uint8_t *hwt_pb_spell_number(uint8_t *to, unsigned field, uint64_t value)
{
	return hwt_pb_spell_varint(hwt_pb_spell_varint(to, field << 3), value);
}

/* A bare number, as in a packed array. */
void hwt_pb_varint(struct hwt_buffer *out, uint64_t value);

void hwt_pb_number(struct hwt_buffer *out, unsigned field, uint64_t value);

/* Strings must be UTF-8, so it is escaped as hwt_buffer_name() does. */
void hwt_pb_text(struct hwt_buffer *out, unsigned field, const char *text);

/* Starts a message or a packed array. Give the result to hwt_pb_close() after the contents. */
size_t hwt_pb_open(struct hwt_buffer *out, unsigned field);
void hwt_pb_close(struct hwt_buffer *out, size_t start);
