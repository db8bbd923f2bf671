/*
 * Lists the extents of a file's functions from its unwind table, which stripping leaves in place.
 */
#pragma once

#include "base/vec.h"
#include "elf/elf.h"

/* A frame description entry (FDE): one function, or one part of it. */
struct hwt_fde {
	uint64_t start, end;	 /* file offsets */
	uint64_t previous_start; /* of the entry before it in the table; 0 for the first */
	bool follows_previous;	 /* so does its code, but for padding */
	bool starts_in_frame;	 /* its first instruction already has a stack frame */
};

/* A zeroed one is empty. */
struct hwt_fdes {
	struct hwt_fde *items;
	size_t count, capacity;
};

/* Appends the entries of .eh_frame in their own order. Damaged ones are left out. */
enum hwt_status hwt_eh_frame_list(const struct hwt_elf *elf, struct hwt_fdes *fdes,
				  struct hwt_error *err);

static inline void hwt_fdes_fini(struct hwt_fdes *fdes)
{
	hwt_vec_fini(fdes);
}
