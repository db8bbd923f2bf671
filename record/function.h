/* Finds the addresses of a function in mapped code, for setting a trigger on it. */
#pragma once

#include "base/vec.h"
#include "perfdata/record.h"

struct hwt_addresses {
	HWT_VEC(uint64_t) list;
};

/*
 * Adds where `map` puts each function of that name. The mapped file is read from `path`; if it
 * cannot be read, nothing is added.
 */
enum hwt_status hwt_function_find(const char *name, const char *path,
				  const struct hwt_mmap_record *map,
				  struct hwt_addresses *addresses, struct hwt_error *err);

static inline void hwt_addresses_fini(struct hwt_addresses *addresses)
{
	hwt_vec_fini(&addresses->list);
}
