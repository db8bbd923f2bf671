/*
 * Reads the names of a Go program's functions from its pclntab, which its runtime needs, and so
 * stripping leaves in place.
 */
#pragma once

#include "elf/symtab.h"

/*
 * Adds nothing unless the file has no .symtab, and is from Go 1.18 or later. Finish the table
 * after.
 */
enum hwt_status hwt_pclntab_add_symbols(struct hwt_symbols *symbols, const struct hwt_elf *elf,
					struct hwt_error *err);

/*
 * The same from the table's bytes, which the names then point into. `text` has all the functions.
 */
enum hwt_status hwt_pclntab_parse(struct hwt_symbols *symbols, struct hwt_cursor table,
				  const GElf_Shdr *text, struct hwt_error *err);
