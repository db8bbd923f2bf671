#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

bool hwt_buffer_grow(struct hwt_buffer *buffer, size_t more)
{
	size_t capacity =
		hwt_max(buffer->size + more + 64, buffer->capacity + buffer->capacity / 2);
	uint8_t *bytes = more < SIZE_MAX / 2 ? realloc(buffer->bytes, capacity) : NULL;

	if (!bytes) {
		buffer->failed = true;
		return false;
	}
	buffer->bytes = bytes;
	buffer->capacity = capacity;
	return true;
}

void hwt_buffer_align(struct hwt_buffer *buffer, size_t alignment)
{
	while (buffer->size % alignment && !buffer->failed)
		hwt_buffer_u8(buffer, 0);
}

void hwt_buffer_printf(struct hwt_buffer *buffer, const char *format, ...)
{
	size_t wanted = 128;
	char *room;

	while ((room = (char *)hwt_buffer_room(buffer, wanted))) {
		va_list args;

		va_start(args, format);
		size_t length = (size_t)vsnprintf(room, wanted + 1, format, args);
		va_end(args);
		if (length <= wanted) {
			buffer->size += length;
			return;
		}
		wanted = length;
	}
}

/* The length of the well-formed UTF-8 sequence at `s`, or 0. */
static size_t utf8_length(const uint8_t *s)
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

static bool is_control(const uint8_t *s)
{
	return s[0] < 0x20 || s[0] == 0x7f || (s[0] == 0xc2 && s[1] < 0xa0);
}

void hwt_buffer_name(struct hwt_buffer *buffer, const char *name)
{
	for (const uint8_t *s = (const uint8_t *)name; *s;) {
		size_t length = utf8_length(s);

		if (!length || is_control(s)) {
			hwt_buffer_printf(buffer, "\\x%02x", *s++);
		} else {
			hwt_buffer_put(buffer, s, length);
			s += length;
		}
	}
}

void hwt_buffer_json(struct hwt_buffer *buffer, const char *string)
{
	hwt_buffer_u8(buffer, '"');
	for (const uint8_t *s = (const uint8_t *)string; *s;) {
		size_t length = utf8_length(s);

		if (!length)
			hwt_buffer_text(buffer, "\\ufffd");
		else if (is_control(s))
			hwt_buffer_printf(buffer, "\\u%04x", s[length - 1]);
		else if (*s == '"' || *s == '\\')
			hwt_buffer_printf(buffer, "\\%c", *s);
		else
			hwt_buffer_put(buffer, s, length);
		s += length ? length : 1;
	}
	hwt_buffer_u8(buffer, '"');
}

const char *hwt_buffer_string(struct hwt_buffer *buffer)
{
	uint8_t *end = hwt_buffer_room(buffer, 1);

	if (!end)
		return "";
	*end = '\0';
	return (const char *)buffer->bytes;
}

void hwt_buffer_drop_front(struct hwt_buffer *buffer, size_t size)
{
	if (!size)
		return;
	memmove(buffer->bytes, buffer->bytes + size, buffer->size - size);
	buffer->size -= size;
}

void hwt_buffer_fini(struct hwt_buffer *buffer)
{
	free(buffer->bytes);
	*buffer = (struct hwt_buffer){ 0 };
}
