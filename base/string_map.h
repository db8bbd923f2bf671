/* A hash table from a string, which it copies, to a pointer, which it borrows. */
#pragma once

#include "base/cursor.h"
#include "base/map.h"

/* A zeroed one is ready. */
struct hwt_string_map {
	struct hwt_map entries;
	struct hwt_arena arena;
};

/* NULL if the key is not there. Keys may hold any bytes; hwt_text_of() makes one of a C string. */
void *hwt_string_map_get(const struct hwt_string_map *map, struct hwt_cursor key);

/* Adds or replaces; false if memory ran out. */
bool hwt_string_map_put(struct hwt_string_map *map, struct hwt_cursor key, void *value);

/* The value for a key. For a new key it is `size` zero bytes that the map owns, or NULL. */
void *hwt_string_map_obtain(struct hwt_string_map *map, struct hwt_cursor key, size_t size);

void hwt_string_map_fini(struct hwt_string_map *map);
