/*
 * Says which function of the source a DWARF entry is a copy of. Each compilation unit describes its
 * own copies, so they are matched by name, and those of a static function also by file and line.
 */
#pragma once

#include "symbols/debug_info.h"

struct hwt_declaration {
	const char *name; /* the linkage name, or else the name with those of its namespaces */
	const char *plain_name; /* the same, but never with those */
	struct hwt_source_line where;
	uint64_t key; /* the same for all copies of the function */

	const struct hwt_function *function; /* use hwt_declared_function() */
};

/* Of an inlined subroutine or a subprogram. NULL if it has no name that can be read. */
struct hwt_declaration *hwt_declaration_of(struct hwt_debug_info *info, Dwarf_Die *die);

/* The function with a symbol of the declared name, or NULL. Many are only ever inlined. */
const struct hwt_function *hwt_out_of_line_function(struct hwt_debug_info *info,
						    const struct hwt_declaration *declaration);

/*
 * That, unless it goes by another of its names; or else one that is made for the declaration. NULL
 * if memory ran out.
 */
const struct hwt_function *hwt_declared_function(struct hwt_debug_info *info,
						 struct hwt_declaration *declaration);
