/*
 * Finds the source file and line of some code, from DWARF. Missing or broken DWARF gives none.
 * Any thread may call it, but each call takes a lock.
 */
#pragma once

#include "symbols/debug_info.h"

/* `image` may be NULL. In inlined code, this is the line of the innermost function. */
struct hwt_source_line hwt_source_at(struct hwt_image *image, uint64_t offset);

/* The same, and it lowers `*until` to where the answer may change. */
struct hwt_source_line hwt_source_until(struct hwt_image *image, uint64_t offset, uint64_t *until);

/* The row of the line table that gives that line. It is zeroed if there is none. */
struct hwt_line_row hwt_line_row_at(struct hwt_image *image, uint64_t offset);

/* Fills in the unit's `rows`, by offset. The debug information must be locked. */
void hwt_unit_read_rows(struct hwt_debug_info *info, struct hwt_unit *unit);

struct hwt_source_line hwt_row_source(struct hwt_unit *unit, const struct hwt_line_row *row);

/* Whether `line` is in the same file as `start`, and not above it. */
bool hwt_source_follows(const struct hwt_source_line *line, const struct hwt_source_line *start);
