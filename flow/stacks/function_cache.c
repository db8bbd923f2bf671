#include "flow/stacks/function_cache.h"

void hwt_function_cache_fini(struct hwt_function_cache *cache)
{
	free(cache->table);
	cache->table = NULL;
}

const struct hwt_cached_function *hwt_function_cache_fill(struct hwt_function_cache *cache,
							  const struct hwt_location *location)
{
	struct hwt_symbolized found = hwt_symbolize_frame(location->image, location->offset);

	if (!cache->table)
		cache->table = calloc(HWT_FUNCTION_CACHE_SIZE, sizeof(*cache->table));

	struct hwt_cached_function *entry = hwt_function_cache_slot(cache, location->offset);
	*entry = (struct hwt_cached_function){ location->image, location->offset, found.function,
					       found.is_entry };
	return entry;
}
