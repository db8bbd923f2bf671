/* Names the stubs of a procedure linkage table (PLT), which have no symbols of their own. */
#pragma once

#include "elf/symtab.h"

/*
 * Adds "name@plt" for each stub. `symbols` must hold the file's functions already, because the stub
 * of an indirect function (IFUNC) is named after its resolver.
 */
enum hwt_status hwt_plt_add_symbols(struct hwt_symbols *symbols, const struct hwt_elf *elf,
				    struct hwt_error *err);
