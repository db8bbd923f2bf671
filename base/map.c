#include "base/map.h"

#include <stdlib.h>

uint64_t hwt_hash_bytes(const void *bytes, size_t size)
{
	uint64_t hash = size;

	for (size_t i = 0; i < size; i++)
		hash = hwt_hash_pair(hash, ((const uint8_t *)bytes)[i]);
	return hash;
}

/* The entry that holds the key, or the free one where it belongs. */
static struct hwt_map_entry *probe(const struct hwt_map *map, uint64_t a, uint64_t b)
{
	for (size_t i = hwt_hash_pair(a, b);; i++) {
		struct hwt_map_entry *entry = &map->entries[i & (map->capacity - 1)];

		if (!entry->value || (entry->key[0] == a && entry->key[1] == b))
			return entry;
	}
}

static bool grow(struct hwt_map *map)
{
	struct hwt_map grown = { .count = map->count, .capacity = hwt_max(4, 2 * map->capacity) };

	grown.entries = calloc(grown.capacity, sizeof(*grown.entries));
	if (!grown.entries)
		return false;
	hwt_map_each(entry, map)
		*probe(&grown, entry->key[0], entry->key[1]) = *entry;
	free(map->entries);
	*map = grown;
	return true;
}

void *hwt_map_get(const struct hwt_map *map, uint64_t a, uint64_t b)
{
	return map->count ? probe(map, a, b)->value : NULL;
}

bool hwt_map_put(struct hwt_map *map, uint64_t a, uint64_t b, void *value)
{
	if (2 * map->count >= map->capacity && !grow(map))
		return false;

	struct hwt_map_entry *entry = probe(map, a, b);
	map->count += !entry->value;
	*entry = (struct hwt_map_entry){ .key = { a, b }, .value = value };
	return true;
}

void *hwt_map_obtain(struct hwt_map *map, uint64_t a, uint64_t b, struct hwt_arena *arena,
		     size_t size)
{
	void *value = hwt_map_get(map, a, b);

	if (value)
		return value;
	value = hwt_arena_alloc(arena, size);
	return value && hwt_map_put(map, a, b, value) ? value : NULL;
}

struct hwt_map_entry *hwt_map_next(const struct hwt_map *map, const struct hwt_map_entry *entry)
{
	for (size_t i = entry ? (size_t)(entry - map->entries) + 1 : 0; i < map->capacity; i++) {
		if (map->entries[i].value)
			return &map->entries[i];
	}
	return NULL;
}

void hwt_map_fini(struct hwt_map *map)
{
	free(map->entries);
	*map = (struct hwt_map){ 0 };
}
