/* A hash table from a pair of integers to a pointer, which it borrows. A zeroed one is ready. */
#pragma once

#include "base/arena.h"

struct hwt_map_entry {
	uint64_t key[2];
	void *value; /* NULL in a free entry */
};

struct hwt_map {
	struct hwt_map_entry *entries;
	size_t count, capacity;
};

static inline uint64_t hwt_hash_pair(uint64_t a, uint64_t b)
{
	uint64_t mixed = (a ^ (b * UINT64_C(0xc2b2ae3d27d4eb4f))) * UINT64_C(0x9e3779b97f4a7c15);

	return mixed ^ (mixed >> 32);
}

uint64_t hwt_hash_bytes(const void *bytes, size_t size);

void *hwt_map_get(const struct hwt_map *map, uint64_t a, uint64_t b);

/* Adds or replaces; false if memory ran out. `value` must not be NULL. */
bool hwt_map_put(struct hwt_map *map, uint64_t a, uint64_t b, void *value);

/*
 * Returns the key's value. A new key gets `size` zero bytes from `arena`. NULL if memory ran out.
 */
void *hwt_map_obtain(struct hwt_map *map, uint64_t a, uint64_t b, struct hwt_arena *arena,
		     size_t size);

/* The used entry after `entry`, or the first if that is NULL. */
struct hwt_map_entry *hwt_map_next(const struct hwt_map *map, const struct hwt_map_entry *entry);

#define hwt_map_each(entry, map)                                              \
	for (struct hwt_map_entry * (entry) = hwt_map_next(map, NULL); entry; \
	     (entry) = hwt_map_next(map, entry))

void hwt_map_fini(struct hwt_map *map);
