/* Finds the source file and line of some code, from DWARF. Missing or broken DWARF gives none. */
#pragma once

#include <elfutils/libdw.h>

#include "sideband/image.h"

struct hwt_source_line {
	const char *file; /* NULL if it is not known */
	unsigned line;
};

/* A zeroed one is ready. For one thread. */
struct hwt_sources {
	struct hwt_map by_image;
	struct hwt_arena arena;
};

/* `image` may be NULL. The file's name lasts as long as `sources`. */
struct hwt_source_line hwt_source_at(struct hwt_sources *sources, struct hwt_image *image,
				     uint64_t offset);
void hwt_sources_fini(struct hwt_sources *sources);

/* NULL if the image has none. */
Dwarf *hwt_dwarf_open(struct hwt_image *image);

/* Steps through the compilation units. `*unit` starts as NULL. */
static inline bool hwt_dwarf_next_unit(Dwarf *dwarf, Dwarf_CU **unit, Dwarf_Die *root)
{
	return dwarf_get_units(dwarf, *unit, unit, NULL, NULL, root, NULL) == 0;
}
