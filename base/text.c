#include "base/text.h"

static bool is_blank(uint8_t c)
{
	return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

struct hwt_cursor hwt_text_line(struct hwt_cursor *text)
{
	size_t length = 0;

	while (length < hwt_cursor_left(text) && text->at[length] != '\n' &&
	       text->at[length] != '\r')
		length++;

	struct hwt_cursor line = hwt_cursor_split(text, length);
	hwt_text_take(text, "\r");
	hwt_text_take(text, "\n");
	return line;
}

struct hwt_cursor hwt_text_until(struct hwt_cursor *text, char separator)
{
	const uint8_t *found = memchr(text->at, separator, hwt_cursor_left(text));
	struct hwt_cursor before =
		hwt_cursor_split(text, (size_t)((found ? found : text->end) - text->at));

	hwt_cursor_skip(text, found != NULL);
	return before;
}

struct hwt_cursor hwt_text_word(struct hwt_cursor *text)
{
	size_t length = 0;

	while (hwt_cursor_left(text) && is_blank(*text->at))
		hwt_cursor_skip(text, 1);
	while (length < hwt_cursor_left(text) && !is_blank(text->at[length]))
		length++;
	return hwt_cursor_split(text, length);
}

struct hwt_cursor hwt_text_trim(struct hwt_cursor text)
{
	while (hwt_cursor_left(&text) && is_blank(*text.at))
		hwt_cursor_skip(&text, 1);
	while (hwt_cursor_left(&text) && is_blank(text.end[-1]))
		hwt_cursor_split_tail(&text, 1);
	return text;
}

bool hwt_text_take(struct hwt_cursor *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return length <= hwt_cursor_left(text) && memcmp(text->at, prefix, length) == 0 &&
	       hwt_cursor_skip(text, length);
}

/* 16 if it is no digit. */
static unsigned digit_value(uint8_t c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	c |= 0x20;
	return c >= 'a' && c <= 'f' ? c - 'a' + 10u : 16;
}

bool hwt_text_take_number(struct hwt_cursor *text, unsigned base, uint64_t *number)
{
	struct hwt_cursor rest = *text;
	uint64_t value = 0;

	if (base != 10 && (hwt_text_take(&rest, "0x") || hwt_text_take(&rest, "0X")))
		base = 16;
	else if (!base)
		base = 10;

	const uint8_t *first = rest.at;
	while (hwt_cursor_left(&rest) && digit_value(*rest.at) < base) {
		if (__builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit_value(hwt_cursor_u8(&rest)), &value))
			return false;
	}
	if (rest.at == first)
		return false;
	*text = rest;
	*number = value;
	return true;
}
