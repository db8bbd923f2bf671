/*
 * Stands in for the symbols that were stripped from a file. Its unwind table still bounds each
 * function, which is then named by the file and its offset there: "libc.so.6+0x2a1f0".
 */
#pragma once

#include "elf/eh_frame.h"
#include "sideband/image.h"

/* It is made when first asked for, because few of a large library's functions ever run. */
struct hwt_stand_in {
	struct hwt_symbol symbol; /* first, so that a symbol leads back here */
	size_t index;		  /* of its FDE */
	char name[];
};

/* A zeroed one is empty. Once it is loaded, any thread may use it. */
struct hwt_stripped {
	struct hwt_image *image;
	struct hwt_fdes fdes;			   /* sorted */
	_Atomic(struct hwt_stand_in *) *stand_ins; /* one for each */
};

/* Only an ELF file has any. It needs hwt_stripped_fini() even if this fails. */
enum hwt_status hwt_stripped_load(struct hwt_stripped *stripped, struct hwt_image *image,
				  struct hwt_error *err);
void hwt_stripped_fini(struct hwt_stripped *stripped);

/*
 * As hwt_symbols_find(), for an offset that has no real symbol. These are false if memory ran out.
 */
bool hwt_stripped_find(const struct hwt_stripped *stripped, uint64_t offset, uint64_t *until,
		       struct hwt_symbol **symbol);

/* If `part` is a cold part, gives its function, which may have a real symbol. Otherwise NULL. */
bool hwt_stripped_find_parent(const struct hwt_stripped *stripped, const struct hwt_symbol *part,
			      struct hwt_symbol **parent);

static inline size_t hwt_stand_in_index(const struct hwt_symbol *symbol)
{
	return ((const struct hwt_stand_in *)symbol)->index;
}
