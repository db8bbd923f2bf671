/*
 * No header points to the tables, so they are recognized by their contents. In file order:
 *
 *   offsets      before Linux 6.4: where each symbol is, and then the base of those offsets
 *   count        of symbols
 *   names        for each a length, and that many numbers of tokens; the first letter is its type
 *   markers      where every 256th name starts
 *   tokens       256 strings. A digit is always the token with its own character code
 *   token index  where each starts
 *   offsets      from Linux 6.4 on. From 7.0 on, each is relative to its own address
 */
#include "elf/linux_image.h"

#include "base/text.h"

#define TOKENS 256
#define NAMES_PER_MARKER 256
#define SHORTEST_NAME 2
#define LONGEST_MEAN_NAME 128
#define FEWEST_MARKERS 4
#define MOST_TRIES 16 /* of each search, which could otherwise take quadratic time */

struct tables {
	struct hwt_cursor image;
	const char *tokens[TOKENS];
	size_t tokens_at, index_at, markers_at, marker_count, count_at, names_at, offsets_at;
	uint32_t count;
	bool is_self_relative;
};

static struct hwt_cursor from(const struct tables *t, size_t offset)
{
	struct hwt_cursor c = t->image;

	hwt_cursor_skip(&c, offset);
	return c;
}

/* 0 outside the file. */
static uint64_t number_at(const struct tables *t, size_t offset, size_t size)
{
	struct hwt_cursor c = from(t, offset);

	return hwt_cursor_uint(&c, size);
}

static size_t offset_of(const struct tables *t, struct hwt_cursor c)
{
	return (size_t)(c.at - t->image.at);
}

/* Tables are aligned to 4 or 8 bytes, depending on the kernel's version. */
static size_t align(size_t offset, size_t alignment)
{
	return offset + -offset % alignment;
}

/* ---- Tokens ---- */

static bool read_tokens(struct tables *t, size_t zero_at, size_t index_at)
{
	size_t tokens_at = zero_at - number_at(t, index_at + 2 * (size_t)'0', 2);
	struct hwt_cursor c = from(t, tokens_at);

	for (size_t i = 0; i < TOKENS; i++) {
		if (offset_of(t, c) != tokens_at + number_at(t, index_at + 2 * i, 2))
			return false;
		t->tokens[i] = hwt_cursor_string(&c);
	}
	t->tokens_at = tokens_at;
	t->index_at = index_at;
	return !c.overrun;
}

static bool find_tokens(struct tables *t)
{
	static const char digits[] = { '0', 0, '1', 0, '2', 0, '3', 0, '4', 0,
				       '5', 0, '6', 0, '7', 0, '8', 0, '9', 0 };
	struct hwt_cursor unsearched = t->image;

	for (unsigned tries = 0; tries < TOKENS; tries++) {
		const uint8_t *zero =
			memmem(unsearched.at, hwt_cursor_left(&unsearched), digits, sizeof(digits));

		if (!zero)
			break;

		size_t zero_at = (size_t)(zero - t->image.at);
		struct hwt_cursor end = from(t, zero_at);
		for (unsigned token = '0'; token < TOKENS; token++)
			hwt_cursor_string(&end);
		if (read_tokens(t, zero_at, align(offset_of(t, end), 4)) ||
		    read_tokens(t, zero_at, align(offset_of(t, end), 8)))
			return true;
		unsearched = from(t, zero_at + 1);
	}
	return false;
}

/* ---- Names ---- */

static uint64_t marker(const struct tables *t, size_t index)
{
	return number_at(t, t->markers_at + 4 * index, 4);
}

/* Counts the numbers at `markers_at` that could be markers: they start at 0 and rise plausibly. */
static size_t count_markers(const struct tables *t)
{
	size_t count = marker(t, 0) == 0;

	while (count && marker(t, count) - marker(t, count - 1) - NAMES_PER_MARKER * SHORTEST_NAME <
				(size_t)NAMES_PER_MARKER * LONGEST_MEAN_NAME)
		count++;
	return count;
}

static struct hwt_cursor next_name(struct hwt_cursor *names)
{
	uint64_t length = hwt_cursor_u8(names);

	if (length & 0x80)
		length = (length & 0x7f) | (uint64_t)hwt_cursor_u8(names) << 7;
	return hwt_cursor_split(names, length);
}

static bool names_fit_markers(const struct tables *t)
{
	struct hwt_cursor names = from(t, t->names_at);

	for (size_t i = 0; i < t->count; i++) {
		if (i % NAMES_PER_MARKER == 0 &&
		    offset_of(t, names) != t->names_at + marker(t, i / NAMES_PER_MARKER))
			return false;
		next_name(&names);
	}
	return !names.overrun && t->markers_at - offset_of(t, names) < 8;
}

/* The last marker is a little less than the size of the names, which limits the search for them. */
static bool find_names_before_markers(struct tables *t)
{
	size_t latest = t->markers_at - hwt_min(marker(t, t->marker_count - 1), t->markers_at);

	for (size_t back = 4 + latest % 4;
	     back <= hwt_min(latest, (size_t)NAMES_PER_MARKER * LONGEST_MEAN_NAME); back += 4) {
		t->count_at = latest - back;
		t->count = (uint32_t)number_at(t, t->count_at, 4);
		if (align(t->count, NAMES_PER_MARKER) != t->marker_count * NAMES_PER_MARKER)
			continue;
		for (t->names_at = t->count_at + 4; t->names_at <= t->count_at + 8;
		     t->names_at += 4) {
			if (names_fit_markers(t))
				return true;
		}
	}
	return false;
}

static bool find_names(struct tables *t)
{
	unsigned tries = 0;

	for (t->markers_at = t->tokens_at - t->tokens_at % 4; t->markers_at && tries < MOST_TRIES;
	     t->markers_at -= 4) {
		t->marker_count = count_markers(t);
		if (t->marker_count < FEWEST_MARKERS)
			continue;
		if (find_names_before_markers(t))
			return true;
		tries++;
	}
	return false;
}

/* ---- Offsets ---- */

static uint64_t symbol_offset(const struct tables *t, size_t index)
{
	size_t at = t->offsets_at + 4 * index;
	uint64_t value = number_at(t, at, 4);

	return t->is_self_relative ? at + (uint64_t)hwt_sign_extend(value, 32) : value;
}

static bool try_offsets(struct tables *t, size_t at)
{
	t->offsets_at = at;
	t->is_self_relative = number_at(t, at, 4) != 0;
	for (size_t i = 1; i < t->count; i++) {
		if (symbol_offset(t, i) < symbol_offset(t, i - 1))
			return false;
	}
	return symbol_offset(t, t->count - 1) - 1 < UINT32_MAX;
}

static bool find_offsets(struct tables *t)
{
	return try_offsets(t, t->index_at + 2 * (size_t)TOKENS) ||
	       try_offsets(t, t->count_at - sizeof(uint64_t) - align(4 * (size_t)t->count, 8));
}

/* ---- The list ---- */

/* Decompresses the next symbol: a letter for its type, followed by its name. */
static const char *expand(const struct tables *t, struct hwt_cursor *names, struct hwt_buffer *text)
{
	const size_t longest = 1024;

	text->size = 0;
	for (struct hwt_cursor name = next_name(names);
	     hwt_cursor_left(&name) && text->size < longest;)
		hwt_buffer_text(text, t->tokens[hwt_cursor_u8(&name)]);
	return hwt_buffer_string(text);
}

/*
 * Finds the offset of the Image's first byte, which is _text. If that is not listed, it is worked
 * out from _stext, whose position in the file the PE header gives.
 */
static bool find_origin(const struct tables *t, uint64_t *origin)
{
	const size_t pe_header_at = 0x3c, base_of_code_at = 0x2c;
	struct hwt_buffer text HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_cursor names = from(t, t->names_at);
	size_t pe_at = number_at(t, pe_header_at, 4);

	for (size_t i = 0; i < t->count; i++) {
		const char *symbol = expand(t, &names, &text);

		*origin = symbol_offset(t, i);
		if (*symbol && strcmp(symbol + 1, "_text") == 0)
			return true;
		if (*symbol && strcmp(symbol + 1, "_stext") == 0) {
			*origin -= number_at(t, pe_at + base_of_code_at, 4);
			return pe_at;
		}
	}
	return false;
}

bool hwt_linux_image_symbols(struct hwt_cursor image, struct hwt_buffer *kallsyms)
{
	const size_t magic_at = 0x38;
	struct hwt_buffer text HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct tables t = { .image = image };
	struct hwt_cursor magic = from(&t, magic_at);
	bool follows_code = false;
	uint64_t origin;

	if (!hwt_text_take(&magic, "ARM\x64") || !find_tokens(&t) || !find_names(&t) ||
	    !find_offsets(&t) || !find_origin(&t, &origin))
		return false;

	struct hwt_cursor names = from(&t, t.names_at);
	for (size_t i = 0; i < t.count; i++) {
		const char *symbol = expand(&t, &names, &text);
		bool is_code = *symbol && strchr("tTwW", *symbol);

		/* A function lasts until the next symbol, whatever that is. */
		if (*symbol && (is_code || follows_code))
			hwt_buffer_printf(kallsyms, "%" PRIx64 " %c %s\n",
					  symbol_offset(&t, i) - origin, *symbol, symbol + 1);
		follows_code = is_code;
	}
	kallsyms->failed |= text.failed;
	return true;
}
