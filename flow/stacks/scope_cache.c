#include "flow/stacks/scope_cache.h"

void hwt_scope_cache_fini(struct hwt_scope_cache *cache)
{
	free(cache->table);
	cache->table = NULL;
}

struct hwt_cached_scope *hwt_scope_cache_fill(struct hwt_scope_cache *cache,
					      const struct hwt_location *location)
{
	struct hwt_scoped found = hwt_scope_at(location->image, location->offset);

	if (!cache->table)
		cache->table = calloc(HWT_SCOPE_CACHE_SIZE, sizeof(*cache->table));

	struct hwt_cached_scope *entry = hwt_scope_cache_slot(cache, location->offset);
	*entry = (struct hwt_cached_scope){
		location->image,
		location->offset,
		found.scope,
		hwt_symbolize_frame(location->image, location->offset).function,
		hwt_code_extent(location->offset, found.until),
	};
	return entry;
}
