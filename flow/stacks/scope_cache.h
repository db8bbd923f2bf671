/* A direct-mapped cache in front of hwt_scope_at(), for use by one thread. */
#pragma once

#include "decoders/events.h"
#include "symbols/scope.h"

#define HWT_SCOPE_CACHE_SIZE 65536

/* Some code from an offset on, at whose end runs are split. */
struct hwt_code_extent {
	uint32_t length;
	uint16_t size, insns; /* of the straight code in it; 0 until a run has gone past it */
};

static inline struct hwt_code_extent hwt_code_extent(uint64_t start, uint64_t until)
{
	return (struct hwt_code_extent){ (uint32_t)hwt_min(until - start, UINT32_MAX), 0, 0 };
}

/* Moves the start of `run`, which is that of the extent, to `*part`. */
static inline void hwt_code_extent_split(struct hwt_code_extent *extent, struct hwt_run *run,
					 struct hwt_run *part)
{
	*part = *run;
	if (extent->length >= run->size) {
		run->insns = 0;
	} else if (extent->insns && extent->insns < run->insns) {
		run->start.address += part->size = extent->size;
		run->start.offset += extent->size;
		run->size -= extent->size;
		run->insns -= part->insns = extent->insns;
	} else {
		part->insns = hwt_run_advance_to(run, run->start.offset + extent->length);
		part->size -= run->size;
		extent->size = (uint16_t)part->size;
		extent->insns =
			run->insns && extent->size == part->size ? (uint16_t)part->insns : 0;
	}
}

struct hwt_cached_scope {
	const struct hwt_image *image;
	uint64_t offset;
	const struct hwt_scope *scope;
	const struct hwt_function *function; /* as hwt_symbolize_frame() gives it */
	struct hwt_code_extent extent;	     /* that has the same scope */
};

/* A zeroed one is ready. If there is no memory for its table, it holds a single entry. */
struct hwt_scope_cache {
	struct hwt_cached_scope *table, only;
};

void hwt_scope_cache_fini(struct hwt_scope_cache *cache);

struct hwt_cached_scope *hwt_scope_cache_fill(struct hwt_scope_cache *cache,
					      const struct hwt_location *location);

static inline struct hwt_cached_scope *hwt_scope_cache_slot(struct hwt_scope_cache *cache,
							    uint64_t offset)
{
	return cache->table ? &cache->table[(offset ^ offset >> 16) % HWT_SCOPE_CACHE_SIZE]
			    : &cache->only;
}

/* The answer is valid until the next call. */
static inline struct hwt_cached_scope *hwt_scope_cache_find(struct hwt_scope_cache *cache,
							    const struct hwt_location *location)
{
	struct hwt_cached_scope *entry = hwt_scope_cache_slot(cache, location->offset);

	if (hwt_likely(entry->image == location->image && entry->offset == location->offset &&
		       entry->scope))
		return entry;
	return hwt_scope_cache_fill(cache, location);
}

/* Moves the start of `run` that lies in one scope to `*part`, and returns its entry. */
static inline const struct hwt_cached_scope *
hwt_scope_cache_split(struct hwt_scope_cache *cache, struct hwt_run *run, struct hwt_run *part)
{
	struct hwt_cached_scope *entry = hwt_scope_cache_find(cache, &run->start);

	hwt_code_extent_split(&entry->extent, run, part);
	return entry;
}
