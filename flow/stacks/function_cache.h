/* A direct-mapped cache in front of hwt_symbolize_frame(), for use by one thread. */
#pragma once

#include "symbols/symbolizer.h"

#define HWT_FUNCTION_CACHE_SIZE 8192

struct hwt_cached_function {
	const struct hwt_image *image;
	uint64_t offset;
	const struct hwt_function *function;
	uint32_t size; /* at least so many bytes from `offset` on are in the function */
	bool is_entry;
	bool is_examined, switches_stack; /* for hwt_function_cache_switches() */
};

/* A zeroed one is ready. If there is no memory for its table, it holds a single entry. */
struct hwt_function_cache {
	struct hwt_cached_function *table, only;
};

void hwt_function_cache_fini(struct hwt_function_cache *cache);

const struct hwt_cached_function *hwt_function_cache_fill(struct hwt_function_cache *cache,
							  const struct hwt_location *location);

static inline struct hwt_cached_function *hwt_function_cache_slot(struct hwt_function_cache *cache,
								  uint64_t offset)
{
	return cache->table ? &cache->table[(offset ^ offset >> 13) % HWT_FUNCTION_CACHE_SIZE]
			    : &cache->only;
}

/* The answer is valid until the next call. */
static inline const struct hwt_cached_function *
hwt_function_cache_find(struct hwt_function_cache *cache, const struct hwt_location *location)
{
	const struct hwt_cached_function *entry = hwt_function_cache_slot(cache, location->offset);

	if (hwt_likely(entry->image == location->image && entry->offset == location->offset &&
		       entry->function))
		return entry;
	return hwt_function_cache_fill(cache, location);
}

static inline bool hwt_cached_function_covers(const struct hwt_cached_function *entry,
					      const struct hwt_location *location)
{
	return entry->image == location->image && location->offset - entry->offset < entry->size;
}

/* Caches hwt_code_switches_stack(). */
bool hwt_function_cache_switches(struct hwt_function_cache *cache,
				 const struct hwt_location *branch);
