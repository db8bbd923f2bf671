#include "record/function.h"

#include "base/causes.h"
#include "elf/symtab.h"

enum hwt_status hwt_function_find(const char *name, const char *path,
				  const struct hwt_mmap_record *map,
				  struct hwt_addresses *addresses, struct hwt_error *err)
{
	struct hwt_elf elf HWT_CLEANUP(hwt_elf_close) = { 0 };
	struct hwt_symbols found HWT_CLEANUP(hwt_symbols_fini) = { 0 };

	if (hwt_elf_open(&elf, path, err) != HWT_OK)
		return HWT_OK;
	HWT_TRY(hwt_symbols_load(&found, &elf, name, err));
	hwt_vec_each(symbol, &found.list) {
		if (symbol->is_indirect)
			return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_TRIGGER,
					    "%s in %s only chooses an implementation at load time, "
					    "and is not called later; name one of its callers",
					    name, map->path);
		if (symbol->start - map->file_offset < map->size)
			HWT_TRY(hwt_vec_add(&addresses->list,
					    map->start + symbol->start - map->file_offset, err));
	}
	return HWT_OK;
}
