#include "flow/stacks/function_cache.h"

#include "flow/stacks/code.h"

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
	*entry = (struct hwt_cached_function){
		location->image, location->offset,
		found.function,	 (uint32_t)hwt_min(found.until - location->offset, UINT32_MAX),
		found.is_entry,	 .is_examined = false
	};
	return entry;
}

bool hwt_function_cache_switches(struct hwt_function_cache *cache,
				 const struct hwt_location *branch)
{
	hwt_function_cache_find(cache, branch);

	struct hwt_cached_function *entry = hwt_function_cache_slot(cache, branch->offset);
	if (!entry->is_examined)
		entry->switches_stack = hwt_code_switches_stack(branch);
	entry->is_examined = true;
	return entry->switches_stack;
}
