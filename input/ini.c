/*
 * inih parses the lines. We feed it one at a time, and keep from it what it would misread:
 * indentation, comments, a colon in a key, and values, which may be longer than its lines.
 */
#include "input/ini.h"

#include <ctype.h>
#include <iconv.h>
#include <ini.h>
#include <stdio.h>

#define LARGEST_FILE HWT_MIB(16)
#define HIDDEN_COLON '\n' /* which no line can hold */

struct parser {
	struct hwt_ini *ini;
	struct hwt_arena *arena;
	struct hwt_cursor text;
	struct hwt_cursor value; /* after the line's '=' */
	int line, section_line, long_line;
	bool out_of_memory;
};

/*
 * Removes a comment: a ';' or '#' at the start or after a blank, and all that follows. In a name
 * such as "Core #1" there is none.
 */
static struct hwt_cursor without_comment(struct hwt_cursor line)
{
	uint8_t before = ' ';

	for (struct hwt_cursor rest = line; hwt_cursor_left(&rest);) {
		uint8_t c = hwt_cursor_u8(&rest);
		struct hwt_cursor ahead = rest;
		bool is_number =
			c == '#' && rest.at > line.at + 1 && isdigit(hwt_cursor_u8(&ahead));

		if ((c == ';' || c == '#') && !is_number && (before == ' ' || before == '\t'))
			return hwt_cursor_over(line.at, (size_t)(rest.at - 1 - line.at));
		before = c;
	}
	return line;
}

static void replace(char *string, char from, char to)
{
	while ((string = strchr(string, from)))
		*string = to;
}

static char *next_line(char *room, int size, void *context)
{
	struct parser *p = context;

	if (!hwt_cursor_left(&p->text))
		return NULL;

	struct hwt_cursor line =
		hwt_text_trim(without_comment(hwt_text_trim(hwt_text_line(&p->text))));
	p->value = line;

	bool is_section = hwt_text_take(&p->value, "[");
	struct hwt_cursor key = hwt_text_until(&p->value, '=');
	bool has_value = !is_section && key.end != line.end;
	struct hwt_cursor shown = has_value ? hwt_text_trim(key) : line;

	p->line++;
	if (is_section)
		p->section_line = p->line;
	if (snprintf(room, (size_t)size, "%.*s%s", HWT_TEXT_ARGUMENTS(shown),
		     has_value ? "=" : "") >= size - 1)
		p->long_line = p->long_line ? p->long_line : p->line;
	if (has_value)
		replace(room, ':', HIDDEN_COLON);
	return room;
}

/* Copies text to the arena, without the blanks or quotes around it. */
static char *keep(struct parser *p, struct hwt_cursor padded)
{
	struct hwt_cursor text = hwt_text_trim(padded), inner = text;
	struct hwt_cursor last = hwt_cursor_split_tail(&inner, 1);

	if (hwt_text_take(&inner, "\"") && hwt_text_is(last, "\""))
		text = inner;

	char *kept = hwt_arena_printf(p->arena, "%.*s", HWT_TEXT_ARGUMENTS(text));
	p->out_of_memory |= !kept;
	return kept;
}

/* `value` is empty unless the line is KEY:VALUE. */
static int take_entry(void *context, const char *section, const char *hidden_key, const char *value)
{
	struct parser *p = context;
	char *key = keep(p, hwt_text_of(hidden_key));
	struct hwt_ini_entry entry = { keep(p, hwt_text_of(section)), key,
				       keep(p, *value ? hwt_text_of(value) : p->value),
				       p->section_line, p->line };

	if (key)
		replace(key, HIDDEN_COLON, ':');
	p->out_of_memory = p->out_of_memory || !hwt_vec_push(&p->ini->entries, entry);
	return true;
}

static enum hwt_status from_utf16(struct hwt_cursor text, struct hwt_buffer *out, const char *path,
				  struct hwt_error *err)
{
	size_t left = hwt_cursor_left(&text), capacity = 2 * left, room = capacity;
	char *from = (char *)text.at, *to = (char *)hwt_buffer_room(out, capacity);

	if (!to)
		return hwt_no_memory(err);

	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	if ((intptr_t)converter == -1)
		return hwt_fail_errno(err, "%s is in UTF-16, which this system cannot convert",
				      path);

	size_t result = iconv(converter, &from, &left, &to, &room);
	iconv_close(converter);
	out->size = capacity - room;
	return result == SIZE_MAX ? hwt_fail(err, HWT_ERR_CORRUPT, "%s is not valid UTF-16", path)
				  : HWT_OK;
}

enum hwt_status hwt_ini_parse(struct hwt_ini *ini, struct hwt_cursor text, struct hwt_arena *arena,
			      struct hwt_error *err)
{
	struct hwt_buffer converted HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct parser p = { .ini = ini, .arena = arena, .text = text };
	uint16_t mark = hwt_cursor_u16(&text);

	if (mark == 0xfeff || mark == 0xfffe) {
		HWT_TRY(from_utf16(p.text, &converted, ini->path, err));
		p.text = hwt_cursor_of(&converted);
	}
	hwt_text_take(&p.text, HWT_BYTE_ORDER_MARK);

	int bad_line = ini_parse_stream(next_line, &p, take_entry, &p);
	if (p.out_of_memory || bad_line < 0)
		return hwt_no_memory(err);
	if (p.long_line)
		return hwt_fail(err, HWT_ERR_CORRUPT, "%s, line %d, is too long", ini->path,
				p.long_line);
	if (bad_line)
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"%s, line %d, is neither [SECTION] nor KEY=VALUE", ini->path,
				bad_line);
	return HWT_OK;
}

enum hwt_status hwt_ini_read(struct hwt_ini *ini, const struct hwt_file *file,
			     struct hwt_arena *arena, struct hwt_error *err)
{
	struct hwt_buffer text HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	ini->path = file->path;
	if (file->size >= LARGEST_FILE)
		return hwt_fail(err, HWT_ERR_UNSUPPORTED, "%s is too large for an .ini file",
				file->path);
	HWT_TRY(hwt_file_read(file, 0, file->size, &text, err));
	return hwt_ini_parse(ini, hwt_cursor_of(&text), arena, err);
}

void hwt_ini_fini(struct hwt_ini *ini)
{
	hwt_vec_fini(&ini->entries);
}

const char *hwt_ini_get(const struct hwt_ini *ini, const char *section, const char *key)
{
	hwt_ini_each(entry, ini, section) {
		if (hwt_same_name(entry->key, key))
			return entry->value;
	}
	return NULL;
}

enum hwt_status hwt_ini_need(const struct hwt_ini *ini, const char *section, const char *key,
			     const char **value, struct hwt_error *err)
{
	*value = hwt_ini_get(ini, section, key);
	if (!*value || !**value)
		return hwt_fail(err, HWT_ERR_CORRUPT, "%s has no %s= under [%s]", ini->path, key,
				section);
	hwt_ini_each(entry, ini, section) {
		if (hwt_same_name(entry->key, key) && strcmp(entry->value, *value) != 0)
			return hwt_fail(err, HWT_ERR_CORRUPT,
					"%s, line %d: %s is both '%s' and '%s'; remove one",
					ini->path, entry->line, key, *value, entry->value);
	}
	return HWT_OK;
}

enum hwt_status hwt_ini_number(const struct hwt_ini *ini, const char *key, const char *value,
			       uint64_t *number, struct hwt_error *err)
{
	if (hwt_text_is_number(hwt_text_of(value), 0, number))
		return HWT_OK;
	return hwt_fail(err, HWT_ERR_CORRUPT, "%s: %s is '%s', not a number in decimal or with 0x",
			ini->path, key, value);
}
