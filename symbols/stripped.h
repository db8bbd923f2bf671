/*
 * Stands in for the symbols that were stripped from a file. Its unwind table still bounds each
 * function, which is then named by the file and its offset there: "libc.so.6+0x2a1f0".
 */
#pragma once

#include "sideband/image.h"

/* A zeroed one is empty. */
struct hwt_stripped {
	struct hwt_symbols symbols; /* only for functions that start outside the image's own */
	struct hwt_map hot_parts;   /* by the start of what may be a cold part */
	struct hwt_arena arena;
};

/* Only an ELF file gives any. */
enum hwt_status hwt_stripped_load(struct hwt_stripped *stripped, struct hwt_image *image,
				  struct hwt_error *err);

/* If `part` is a cold part, its function, which may have a real symbol. Otherwise NULL. */
struct hwt_symbol *hwt_stripped_parent(const struct hwt_stripped *stripped, struct hwt_image *image,
				       const struct hwt_symbol *part);

void hwt_stripped_fini(struct hwt_stripped *stripped);
