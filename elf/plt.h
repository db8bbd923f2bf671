/* Names the stubs of a procedure linkage table, which have no symbols of their own. */
#pragma once

#include "elf/symtab.h"

struct hwt_plt_stub {
	uint64_t start, end; /* file offsets */
	const char *target;  /* borrowed from the file */
};

struct hwt_plt {
	HWT_VEC(struct hwt_plt_stub) stubs;
};

/* `symbols` names the resolvers of indirect functions, whose relocations carry no name. */
enum hwt_status hwt_plt_load(struct hwt_plt *plt, const struct hwt_elf *elf,
			     const struct hwt_symbols *symbols, struct hwt_error *err);
void hwt_plt_fini(struct hwt_plt *plt);
