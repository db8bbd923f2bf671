/*
 * Debug information may refer to further files: the supplementary file into which dwz moves what
 * several programs share, and a .dwo file for each unit of split DWARF. libdw opens those by itself
 * on this machine. This lists and finds them for an archive, and gives libdw those in a bundle.
 */
#pragma once

#include "elf/dwarf.h"
#include "elf/search.h"

/* The strings last as long as the DWARF that has the link. */
struct hwt_dwarf_link {
	const char *name;
	struct hwt_build_id id; /* a supplementary file's build ID, or a unit's 8 bytes */

	/* NULL for a supplementary file. */
	Dwarf_CU *skeleton;
	const char *compile_folder;
};

/* False if it has none, which can be told without reading the DWARF. */
bool hwt_dwarf_may_have_links(const struct hwt_elf *file);

/* False if there is none. */
bool hwt_dwarf_supplement_link(Dwarf *dwarf, struct hwt_dwarf_link *link);

/* Moves `link`, which is zeroed at first, on to the next .dwo file. False after the last. */
bool hwt_dwarf_next_split_link(Dwarf *dwarf, struct hwt_dwarf_link *link);

/* Looks where libdw does, and then asks debuginfod. `file` has the link. */
bool hwt_dwarf_find_linked(struct hwt_search *search, const struct hwt_elf *file,
			   const struct hwt_dwarf_link *link, char found[static PATH_MAX]);

/* Like hwt_dwarf_open(), but the .dwo files in `bundle`, which may be NULL, come first. */
enum hwt_status hwt_dwarf_open_with_bundle(struct hwt_dwarf *dwarf, const struct hwt_elf *file,
					   const struct hwt_bundle *bundle, struct hwt_error *err);
