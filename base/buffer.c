#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/utf8.h"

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

void hwt_buffer_name(struct hwt_buffer *buffer, const char *name)
{
	for (const uint8_t *s = (const uint8_t *)name; *s;) {
		size_t length = hwt_utf8_length(s);

		if (!length || hwt_utf8_is_control(s)) {
			hwt_buffer_printf(buffer, "\\x%02x", *s++);
		} else {
			hwt_buffer_put(buffer, s, length);
			s += length;
		}
	}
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
