/*
 * The checked cursor, through which every byte from a file is read.
 *
 * A read past the end yields zero, leaves the cursor where it was and sets `overrun`, which then
 * stays set, so a parser reads a whole structure and then checks once. Integers are little-endian.
 */
#pragma once

#include <string.h>

#include "base/compiler.h"

struct hwt_cursor {
	const uint8_t *at; /* borrowed */
	const uint8_t *end;
	bool overrun;
};

static inline struct hwt_cursor hwt_cursor_over(const void *bytes, size_t size)
{
	const uint8_t *start = bytes ? bytes : (const void *)"";

	return (struct hwt_cursor){ .at = start, .end = start + size };
}

/* A cursor over the current contents of a struct hwt_buffer. */
#define hwt_cursor_of(buffer) hwt_cursor_over((buffer)->bytes, (buffer)->size)

static inline size_t hwt_cursor_left(const struct hwt_cursor *c)
{
	return (size_t)(c->end - c->at);
}

/* Steps over `size` bytes, if there are that many. */
static inline bool hwt_cursor_skip(struct hwt_cursor *c, uint64_t size)
{
	if (hwt_unlikely(size > hwt_cursor_left(c))) {
		c->overrun = true;
		return false;
	}
	c->at += size;
	return true;
}

static inline void hwt_cursor_read(struct hwt_cursor *c, void *out, size_t size)
{
	if (hwt_cursor_skip(c, size))
		memcpy(out, c->at - size, size);
	else
		memset(out, 0, size);
}

/* An unsigned integer of up to eight bytes. */
static inline uint64_t hwt_cursor_uint(struct hwt_cursor *c, size_t size)
{
	uint64_t value = 0;

	/* One fixed-size load is much cheaper than a copy of variable length. */
	if (!__builtin_constant_p(size) && hwt_cursor_left(c) >= sizeof(value)) {
		memcpy(&value, c->at, sizeof(value));
		c->at += size;
		return value & hwt_mask(8 * (unsigned)size);
	}
	hwt_cursor_read(c, &value, size);
	return value;
}

static inline uint8_t hwt_cursor_u8(struct hwt_cursor *c)
{
	return hwt_cursor_skip(c, 1) ? c->at[-1] : 0;
}

static inline uint16_t hwt_cursor_u16(struct hwt_cursor *c)
{
	return (uint16_t)hwt_cursor_uint(c, 2);
}

static inline uint32_t hwt_cursor_u32(struct hwt_cursor *c)
{
	return (uint32_t)hwt_cursor_uint(c, 4);
}

static inline int32_t hwt_cursor_i32(struct hwt_cursor *c)
{
	return (int32_t)hwt_cursor_u32(c);
}

static inline uint64_t hwt_cursor_u64(struct hwt_cursor *c)
{
	return hwt_cursor_uint(c, 8);
}

/* Takes the next `size` bytes as a cursor of their own. */
static inline struct hwt_cursor hwt_cursor_split(struct hwt_cursor *c, uint64_t size)
{
	const uint8_t *start = c->at;
	bool fits = hwt_cursor_skip(c, size);

	return (struct hwt_cursor){ .at = start, .end = c->at, .overrun = !fits };
}

/* Takes the last `size` bytes as a cursor of their own. */
static inline struct hwt_cursor hwt_cursor_split_tail(struct hwt_cursor *c, uint64_t size)
{
	const uint8_t *end = c->end;

	if (size > hwt_cursor_left(c))
		c->overrun = true;
	else
		c->end -= size;
	return (struct hwt_cursor){ .at = c->end, .end = end, .overrun = c->overrun };
}

/* A NUL-terminated string, in place. */
static inline const char *hwt_cursor_string(struct hwt_cursor *c)
{
	const char *start = (const char *)c->at;

	return hwt_cursor_skip(c, strnlen(start, hwt_cursor_left(c)) + 1) ? start : "";
}
