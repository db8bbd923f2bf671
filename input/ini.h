/*
 * Reads an .ini file as people save it, with any line ends, a byte-order mark, UTF-16,
 * indentation and comments.
 */
#pragma once

#include "base/arena.h"
#include "base/file.h"
#include "base/text.h"
#include "base/vec.h"

struct hwt_ini_entry {
	const char *section, *key, *value;
	int section_line, line; /* sections may share a name, but not a line */
};

/* A zeroed one is empty. Keys may repeat. */
struct hwt_ini {
	const char *path;
	HWT_VEC(struct hwt_ini_entry) entries; /* in the file's order */
};

/* The strings go to `arena`. The file's path is borrowed. */
enum hwt_status hwt_ini_read(struct hwt_ini *ini, const struct hwt_file *file,
			     struct hwt_arena *arena, struct hwt_error *err);
enum hwt_status hwt_ini_parse(struct hwt_ini *ini, struct hwt_cursor text, struct hwt_arena *arena,
			      struct hwt_error *err);
void hwt_ini_fini(struct hwt_ini *ini);

/* Names are compared in any letter case. NULL if there is no such key. */
const char *hwt_ini_get(const struct hwt_ini *ini, const char *section, const char *key);

/* Like hwt_ini_get(), but a value that is missing, empty or contradicted is an error. */
enum hwt_status hwt_ini_need(const struct hwt_ini *ini, const char *section, const char *key,
			     const char **value, struct hwt_error *err);

/* Parses `value`, in decimal or in hex with 0x. `key` is for the error message. */
enum hwt_status hwt_ini_number(const struct hwt_ini *ini, const char *key, const char *value,
			       uint64_t *number, struct hwt_error *err);

static inline bool hwt_same_name(const char *a, const char *b)
{
	return strcasecmp(a, b) == 0;
}

/* Declares `entry`, and runs it through the entries of one section. */
#define hwt_ini_each(entry, ini, name)       \
	hwt_vec_each(entry, &(ini)->entries) \
		if (hwt_same_name((entry)->section, name))
