#include "base/json.h"

#include "base/utf8.h"

void hwt_json_quote(struct hwt_buffer *out, const char *string)
{
	const uint8_t *s = (const uint8_t *)string, *unwritten = s;

	hwt_buffer_u8(out, '"');
	while (*s) {
		size_t length = hwt_utf8_length(s);

		if (length && !hwt_utf8_is_control(s) && *s != '"' && *s != '\\') {
			s += length;
			continue;
		}
		hwt_buffer_put(out, unwritten, (size_t)(s - unwritten));
		if (!length)
			hwt_buffer_text(out, "\\ufffd");
		else if (hwt_utf8_is_control(s))
			hwt_buffer_printf(out, "\\u%04x", s[length - 1]);
		else
			hwt_buffer_printf(out, "\\%c", *s);
		unwritten = s += length ? length : 1;
	}
	hwt_buffer_put(out, unwritten, (size_t)(s - unwritten));
	hwt_buffer_u8(out, '"');
}

void hwt_json_id(struct hwt_json *json, const char *key, int id)
{
	if (id == HWT_NONE)
		hwt_json_null(json, key);
	else
		hwt_json_int(json, key, id);
}

void hwt_json_hex(struct hwt_json *json, const char *key, uint64_t value)
{
	uint8_t *to = hwt_json_start_value(json, key, HWT_JSON_LONGEST_NUMBER);

	if (!to)
		return;
	to = mempcpy(to, "\"0x", 3);
	for (int shift = (63 - __builtin_clzll(value | 1)) & ~3; shift >= 0; shift -= 4)
		*to++ = (uint8_t) "0123456789abcdef"[value >> shift & 15];
	*to++ = '"';
	hwt_json_end_value(json, to);
}

void hwt_json_string(struct hwt_json *json, const char *key, const char *value)
{
	if (!value) {
		hwt_json_null(json, key);
		return;
	}
	hwt_json_raw(json, key, "", 0);
	hwt_json_quote(json->out, value);
}
