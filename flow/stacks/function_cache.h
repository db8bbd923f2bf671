/* One thread's cache in front of the symbolizer. It also lists the functions in the order met. */
#pragma once

#include "symbols/symbolizer.h"

/* What hwt_symbolize_frame() says of a location. */
struct hwt_site {
	const struct hwt_function *function;
	bool is_entry;
};

#define HWT_SITE_CACHE_SIZE 16384

/* A zeroed one is ready. */
struct hwt_functions {
	struct hwt_site_cache_entry {
		const struct hwt_image *image;
		uint64_t offset;
		struct hwt_site site;
	} * cache;
	HWT_VEC(const struct hwt_function *) list;
	struct hwt_map numbers; /* each function's index in the list, by its ID */
	struct hwt_arena arena;
	bool out_of_memory; /* all locations are then in one function */
};

const struct hwt_site *hwt_site_uncached(struct hwt_functions *functions,
					 const struct hwt_location *location);

static inline size_t hwt_site_slot(uint64_t offset)
{
	return (offset ^ offset >> 14) % HWT_SITE_CACHE_SIZE;
}

/* Valid until the next call. */
static inline const struct hwt_site *hwt_site_of(struct hwt_functions *functions,
						 const struct hwt_location *location)
{
	const struct hwt_site_cache_entry *entry =
		functions->cache ? &functions->cache[hwt_site_slot(location->offset)] : NULL;

	if (hwt_likely(entry && entry->image == location->image &&
		       entry->offset == location->offset && entry->site.function))
		return &entry->site;
	return hwt_site_uncached(functions, location);
}

/* A function's index in the list. */
static inline size_t hwt_function_number(const struct hwt_functions *functions,
					 const struct hwt_function *function)
{
	const size_t *number = hwt_map_get(&functions->numbers, function->id, 0);

	return number ? *number : 0;
}

void hwt_functions_fini(struct hwt_functions *functions);
