/* Hands a file's DWARF to libdw, which parses it. Nothing here is thread-safe, as libdw is not. */
#pragma once

#include <elfutils/libdw.h>

#include "base/buffer.h"
#include "base/vec.h"
#include "elf/elf.h"

/* A zeroed one is closed. */
struct hwt_dwarf {
	Dwarf *handle;
	Elf *elf;			     /* owned; NULL if libdw shares the caller's */
	HWT_VEC(struct hwt_buffer) sections; /* those that libelf could not decompress */
	bool wants_only_frames; /* set it before opening, to read .debug_frame and nothing else */
};

/* `file` must outlive it. `handle` stays NULL if the file has no DWARF that can be read. */
void hwt_dwarf_open(struct hwt_dwarf *dwarf, const struct hwt_elf *file);

/*
 * Opens it anew, from a copy that it writes to the empty file `fd`. That may be closed afterwards.
 */
enum hwt_status hwt_dwarf_open_copy(struct hwt_dwarf *dwarf, const struct hwt_elf *file, int fd,
				    struct hwt_error *err);
void hwt_dwarf_close(struct hwt_dwarf *dwarf);

/* How many bytes opening it would read as they are, and about how many it would decompress. */
struct hwt_dwarf_size {
	uint64_t plain, decompressed;
};

struct hwt_dwarf_size hwt_dwarf_size(const struct hwt_elf *file);

/* An attribute of the entry, or of the declaration that it refers to. NULL or 0 if it has none. */
const char *hwt_die_string(Dwarf_Die *die, unsigned name);
uint64_t hwt_die_number(Dwarf_Die *die, unsigned name);

/* The .dwo file that a skeleton unit names, or NULL. */
const char *hwt_die_dwo_name(Dwarf_Die *skeleton);

/* Declares `child`, and runs it through the children of `parent`. */
#define hwt_die_each_child(child, parent)                                                         \
	for (Dwarf_Die next_, *(child) = dwarf_child(parent, &next_) == 0 ? &next_ : NULL; child; \
	     (child) = dwarf_siblingof(child, child) == 0 ? (child) : NULL)
