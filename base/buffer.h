/*
 * A growable buffer of bytes, binary or text. A zeroed one is ready.
 *
 * If memory runs out the write is dropped and `failed` stays set, so a writer appends freely and
 * calls hwt_buffer_check() once.
 */
#pragma once

#include <string.h>

#include "base/error.h"

struct hwt_buffer {
	uint8_t *bytes;
	size_t size, capacity;
	bool failed;
};

bool hwt_buffer_grow(struct hwt_buffer *buffer, size_t more);

/* Room for `more` bytes at the end, or NULL. The caller adds what it wrote to `size`. */
static inline uint8_t *hwt_buffer_room(struct hwt_buffer *buffer, size_t more)
{
	if (hwt_unlikely(more >= buffer->capacity - buffer->size) && !hwt_buffer_grow(buffer, more))
		return NULL;
	return buffer->bytes + buffer->size;
}

static inline void hwt_buffer_put(struct hwt_buffer *buffer, const void *bytes, size_t size)
{
	uint8_t *room = hwt_buffer_room(buffer, size);

	if (room && size) {
		memcpy(room, bytes, size);
		buffer->size += size;
	}
}

/* The low `size` bytes of `value`, little-endian. */
static inline void hwt_buffer_uint(struct hwt_buffer *buffer, uint64_t value, size_t size)
{
	uint8_t *room = hwt_buffer_room(buffer, sizeof(value));

	if (room) {
		memcpy(room, &value, sizeof(value));
		buffer->size += size;
	}
}

static inline void hwt_buffer_u8(struct hwt_buffer *buffer, uint64_t value)
{
	hwt_buffer_uint(buffer, value, 1);
}

static inline void hwt_buffer_u32(struct hwt_buffer *buffer, int64_t value)
{
	hwt_buffer_uint(buffer, (uint64_t)value, 4);
}

static inline void hwt_buffer_u64(struct hwt_buffer *buffer, uint64_t value)
{
	hwt_buffer_uint(buffer, value, 8);
}

static inline void hwt_buffer_text(struct hwt_buffer *buffer, const char *text)
{
	hwt_buffer_put(buffer, text, strlen(text));
}

/* Appends zeros until the size is a multiple of `alignment`. */
void hwt_buffer_align(struct hwt_buffer *buffer, size_t alignment);

void hwt_buffer_printf(struct hwt_buffer *buffer, const char *format, ...) HWT_PRINTF(2);

/* Appends to a list that fills the whole buffer, after a comma unless it is the first. */
static inline void hwt_buffer_item(struct hwt_buffer *buffer, const char *item)
{
	hwt_buffer_printf(buffer, "%s%s", buffer->size ? ", " : "", item);
}

/* Appends a name from a recording, with control characters spelled \xNN. */
void hwt_buffer_name(struct hwt_buffer *buffer, const char *name);

/* The contents as a C string, valid until the next write. */
const char *hwt_buffer_string(struct hwt_buffer *buffer);

void hwt_buffer_drop_front(struct hwt_buffer *buffer, size_t size);

static inline enum hwt_status hwt_buffer_check(const struct hwt_buffer *buffer,
					       struct hwt_error *err)
{
	return buffer->failed ? hwt_no_memory(err) : HWT_OK;
}

void hwt_buffer_fini(struct hwt_buffer *buffer);
