#include "base/string_map.h"

struct entry {
	struct entry *next; /* with the same hash and size */
	void *value;
	uint8_t key[];
};

static struct entry *find(const struct hwt_string_map *map, struct hwt_cursor key, uint64_t hash)
{
	size_t size = hwt_cursor_left(&key);
	struct entry *entry = hwt_map_get(&map->entries, hash, size);

	while (entry && size && memcmp(entry->key, key.at, size) != 0)
		entry = entry->next;
	return entry;
}

/* NULL if memory ran out. */
static struct entry *find_or_add(struct hwt_string_map *map, struct hwt_cursor key)
{
	size_t size = hwt_cursor_left(&key);
	uint64_t hash = hwt_hash_bytes(key.at, size);
	struct entry *entry = find(map, key, hash);

	if (entry)
		return entry;
	entry = hwt_arena_alloc(&map->arena, sizeof(*entry) + size);
	if (!entry)
		return NULL;
	entry->next = hwt_map_get(&map->entries, hash, size);
	hwt_cursor_read(&key, entry->key, size);
	return hwt_map_put(&map->entries, hash, size, entry) ? entry : NULL;
}

void *hwt_string_map_get(const struct hwt_string_map *map, struct hwt_cursor key)
{
	const struct entry *entry = find(map, key, hwt_hash_bytes(key.at, hwt_cursor_left(&key)));

	return entry ? entry->value : NULL;
}

bool hwt_string_map_put(struct hwt_string_map *map, struct hwt_cursor key, void *value)
{
	struct entry *entry = find_or_add(map, key);

	if (entry)
		entry->value = value;
	return entry;
}

void *hwt_string_map_obtain(struct hwt_string_map *map, struct hwt_cursor key, size_t size)
{
	struct entry *entry = find_or_add(map, key);

	if (entry && !entry->value)
		entry->value = hwt_arena_alloc(&map->arena, size);
	return entry ? entry->value : NULL;
}

void hwt_string_map_fini(struct hwt_string_map *map)
{
	hwt_map_fini(&map->entries);
	hwt_arena_fini(&map->arena);
}
