#include "record/maps.h"

#include <stdio.h>
#include <sys/mman.h>

#include "base/text.h"

/* Two hexadecimal numbers, with a separator between them. */
static bool take_pair(struct hwt_cursor *line, const char *separator, uint64_t pair[2])
{
	struct hwt_cursor word = hwt_text_word(line);

	return hwt_text_take_number(&word, 16, &pair[0]) && hwt_text_take(&word, separator) &&
	       hwt_text_is_number(word, 16, &pair[1]);
}

static void take_permissions(struct hwt_cursor *line, struct hwt_mmap_record *map)
{
	struct hwt_cursor word = hwt_text_word(line);

	map->prot |= hwt_cursor_u8(&word) == 'r' ? PROT_READ : 0;
	map->prot |= hwt_cursor_u8(&word) == 'w' ? PROT_WRITE : 0;
	map->prot |= hwt_cursor_u8(&word) == 'x' ? PROT_EXEC : 0;
	map->flags = hwt_cursor_u8(&word) == 's' ? MAP_SHARED : MAP_PRIVATE;
}

bool hwt_maps_next(struct hwt_cursor *text, struct hwt_mmap_record *map, char path[static PATH_MAX])
{
	/* A path may hold a CR, so only LF ends the line. */
	const uint8_t *end = memchr(text->at, '\n', hwt_cursor_left(text));
	struct hwt_cursor line = hwt_cursor_split(text, end ? (size_t)(end + 1 - text->at) : 0);
	uint64_t range[2], device[2];

	if (!take_pair(&line, "-", range))
		return false;
	*map = (struct hwt_mmap_record){ .start = range[0],
					 .size = range[1] - range[0],
					 .path = path };
	take_permissions(&line, map);
	if (!hwt_text_is_number(hwt_text_word(&line), 16, &map->file_offset) ||
	    !take_pair(&line, ":", device) ||
	    !hwt_text_is_number(hwt_text_word(&line), 10, &map->inode))
		return false;
	map->major = (uint32_t)device[0];
	map->minor = (uint32_t)device[1];
	line = hwt_text_trim(line);
	if (!hwt_cursor_left(&line))
		line = hwt_text_of("//anon");
	snprintf(path, PATH_MAX, "%.*s", HWT_TEXT_ARGUMENTS(line));
	return true;
}
