/* Splits text into lines, words and numbers. The parts are cursors, and do not end in NUL. */
#pragma once

#include <strings.h>

#include "base/cursor.h"

/* Some editors start a UTF-8 file with this. */
#define HWT_BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The next line, without its end, which may be LF, CR LF or CR. */
struct hwt_cursor hwt_text_line(struct hwt_cursor *text);

/* Returns the text before the first `separator`, or all of it, and steps past the separator. */
struct hwt_cursor hwt_text_until(struct hwt_cursor *text, char separator);

/* The next run of characters other than blanks; empty if there is none. */
struct hwt_cursor hwt_text_word(struct hwt_cursor *text);

/* Without blanks at either end. */
struct hwt_cursor hwt_text_trim(struct hwt_cursor text);

/* Steps over `prefix`, if the text starts with it. */
bool hwt_text_take(struct hwt_cursor *text, const char *prefix);

/*
 * Steps over a number. Base 16 allows a leading 0x, and base 0 is hexadecimal with it
 * and decimal without.
 */
bool hwt_text_take_number(struct hwt_cursor *text, unsigned base, uint64_t *number);

static inline struct hwt_cursor hwt_text_of(const char *string)
{
	return hwt_cursor_over(string, strlen(string));
}

static inline bool hwt_text_is(struct hwt_cursor text, const char *string)
{
	return hwt_text_take(&text, string) && !hwt_cursor_left(&text);
}

/* Like hwt_text_is(), but ignores letter case. */
static inline bool hwt_text_is_like(struct hwt_cursor text, const char *string)
{
	return hwt_cursor_left(&text) == strlen(string) &&
	       strncasecmp((const char *)text.at, string, strlen(string)) == 0;
}

static inline bool hwt_text_is_number(struct hwt_cursor text, unsigned base, uint64_t *number)
{
	return hwt_text_take_number(&text, base, number) && !hwt_cursor_left(&text);
}

static inline bool hwt_starts_with(const char *string, const char *prefix)
{
	return strncmp(string, prefix, strlen(prefix)) == 0;
}

/* The arguments for "%.*s". */
#define HWT_TEXT_ARGUMENTS(text) (int)hwt_cursor_left(&(text)), (const char *)(text).at
