/*
 * Writes JSON into a buffer, one value at a time, and sees to the commas, quotes and escapes.
 *
 *	struct hwt_json json = { .out = &buffer };
 *
 *	hwt_json_open_object(&json, NULL);
 *	hwt_json_string(&json, "name", name);
 *	hwt_json_close_object(&json);
 *
 * A `key` is NULL for an element of an array, and for the outermost value. Keys are not escaped, so
 * they must not come from a recording. If memory runs out, the buffer's `failed` is set.
 *
 * A timeline has millions of values. The functions are inline so that the compiler can work out
 * each key's length and punctuation, which makes them as fast as copying a literal.
 */
#pragma once

#include "base/buffer.h"

struct hwt_json {
	struct hwt_buffer *out;
	bool is_spaced; /* a space after each comma and colon, for people to read */

	bool needs_comma; /* the open object or array has a value already */
	bool needs_new_line;
	unsigned indent; /* of that line */
};

/* For more values of an object or array whose start, with at least one, was written separately. */
HWT_INLINE struct hwt_json hwt_json_resume(struct hwt_buffer *out)
{
	return (struct hwt_json){ .out = out, .needs_comma = true };
}

/* The next value or closing bracket starts a line. */
HWT_INLINE void hwt_json_new_line(struct hwt_json *json, unsigned indent)
{
	json->needs_new_line = true;
	json->indent = indent;
}

/* Starts a line for the next member of the outermost object, and returns `json`. */
static inline struct hwt_json *hwt_json_member(struct hwt_json *json)
{
	hwt_json_new_line(json, 2);
	return json;
}

/* ---- The steps that all values share ---- */

/* Appends a string with its quotes. Bytes that are not UTF-8 become U+FFFD. */
void hwt_json_quote(struct hwt_buffer *out, const char *string);

/* Writes all that precedes a value. Returns room for `size` bytes of it, or NULL. */
HWT_INLINE uint8_t *hwt_json_start_value(struct hwt_json *json, const char *key, size_t size)
{
	const struct hwt_json before = *json;
	size_t key_size = key ? strlen(key) : 0;
	uint8_t *to =
		hwt_buffer_room(json->out, sizeof(",\n\"\": ") + json->indent + key_size + size);

	json->needs_comma = true;
	json->needs_new_line = false;
	if (!to)
		return NULL;
	if (before.needs_comma)
		to = mempcpy(to, ", ", 1 + (before.is_spaced && !before.needs_new_line));
	if (before.needs_new_line) {
		*to++ = '\n';
		memset(to, ' ', before.indent);
		to += before.indent;
	}
	if (key) {
		*to++ = '"';
		to = mempcpy(mempcpy(to, key, key_size), "\": ", 3);
		to -= !before.is_spaced;
	}
	return to;
}

HWT_INLINE void hwt_json_end_value(struct hwt_json *json, const uint8_t *end)
{
	json->out->size = (size_t)(end - json->out->bytes);
}

#define HWT_JSON_LONGEST_NUMBER 24

/* Much faster than printf. Returns the end of the digits. */
static inline uint8_t *hwt_json_put_digits(uint8_t *to, uint64_t number)
{
	uint8_t *end = to + 1;

	for (uint64_t limit = 10; number >= limit && end < to + 20; limit *= 10)
		end++;
	for (uint8_t *digit = end; digit > to; number /= 10)
		*--digit = (uint8_t)('0' + number % 10);
	return end;
}

/* A point and three digits. */
HWT_INLINE uint8_t *hwt_json_put_fraction(uint8_t *to, uint32_t thousandths)
{
	uint32_t hundreds = thousandths / 100, tens = thousandths / 10;
	uint32_t text = '.' | ('0' + hundreds) << 8 | ('0' + tens - 10 * hundreds) << 16 |
			('0' + thousandths - 10 * tens) << 24;

	return mempcpy(to, &text, sizeof(text));
}

/* ---- Values ---- */

/* A value that is JSON already, such as one that the caller keeps from hwt_json_quote(). */
HWT_INLINE void hwt_json_raw(struct hwt_json *json, const char *key, const void *text, size_t size)
{
	uint8_t *to = hwt_json_start_value(json, key, size);

	if (to)
		hwt_json_end_value(json, mempcpy(to, text, size));
}

HWT_INLINE void hwt_json_null(struct hwt_json *json, const char *key)
{
	hwt_json_raw(json, key, "null", 4);
}

HWT_INLINE void hwt_json_bool(struct hwt_json *json, const char *key, bool value)
{
	hwt_json_raw(json, key, value ? "true" : "false", value ? 4 : 5);
}

HWT_INLINE void hwt_json_uint(struct hwt_json *json, const char *key, uint64_t value)
{
	uint8_t *to = hwt_json_start_value(json, key, HWT_JSON_LONGEST_NUMBER);

	if (to)
		hwt_json_end_value(json, hwt_json_put_digits(to, value));
}

HWT_INLINE void hwt_json_int(struct hwt_json *json, const char *key, int64_t value)
{
	uint8_t *to = hwt_json_start_value(json, key, HWT_JSON_LONGEST_NUMBER);
	uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;

	if (!to)
		return;
	if (value < 0)
		*to++ = '-';
	hwt_json_end_value(json, hwt_json_put_digits(to, magnitude));
}

/* `value` / 1000, with three decimals. */
HWT_INLINE void hwt_json_thousandths(struct hwt_json *json, const char *key, uint64_t value)
{
	uint8_t *to = hwt_json_start_value(json, key, HWT_JSON_LONGEST_NUMBER);

	if (to)
		hwt_json_end_value(
			json,
			hwt_json_put_fraction(hwt_json_put_digits(to, value / 1000), value % 1000));
}

/* Null for HWT_NONE. */
void hwt_json_id(struct hwt_json *json, const char *key, int id);

/* A string such as "0x1f", because many readers lose the low bits of a 64-bit number. */
void hwt_json_hex(struct hwt_json *json, const char *key, uint64_t value);

/* Null for NULL. */
void hwt_json_string(struct hwt_json *json, const char *key, const char *value);

/* ---- Objects and arrays ---- */

HWT_INLINE void hwt_json_open_object(struct hwt_json *json, const char *key)
{
	hwt_json_raw(json, key, "{", 1);
	json->needs_comma = false;
}

HWT_INLINE void hwt_json_open_array(struct hwt_json *json, const char *key)
{
	hwt_json_raw(json, key, "[", 1);
	json->needs_comma = false;
}

HWT_INLINE void hwt_json_close_object(struct hwt_json *json)
{
	json->needs_comma = false;
	hwt_json_raw(json, NULL, "}", 1);
}

HWT_INLINE void hwt_json_close_array(struct hwt_json *json)
{
	json->needs_comma = false;
	hwt_json_raw(json, NULL, "]", 1);
}
