#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/pages.h"

#define CACHE_LINE 64

/* Chunks grow with the arena, since each of many threads may have a small arena of its own. */
#define SMALLEST_CHUNK 512
#define LARGEST_CHUNK HWT_KIB(32)

/* Past this, page faults and TLB misses cost more than a huge page that is partly unused. */
#define LARGE HWT_KIB(256)

struct hwt_arena_chunk {
	struct hwt_arena_chunk *older;
	size_t size;
	struct hwt_pages pages; /* empty if it is from malloc */
	_Alignas(CACHE_LINE) uint8_t bytes[];
};

static bool add_chunk(struct hwt_arena *arena, size_t size)
{
	size_t whole = sizeof(struct hwt_arena_chunk) + size;
	struct hwt_pages pages = { 0 };
	void *memory;

	if (arena->total >= LARGE && hwt_pages_init(&pages, whole)) {
		memory = pages.bytes;
		size += pages.size - whole;
	} else if (posix_memalign(&memory, CACHE_LINE, whole) != 0) {
		return false;
	}

	struct hwt_arena_chunk *chunk = memory;
	chunk->older = arena->newest;
	chunk->size = size;
	chunk->pages = pages;
	arena->newest = chunk;
	arena->used = 0;
	return true;
}

void *hwt_arena_alloc(struct hwt_arena *arena, size_t size)
{
	size_t usual = hwt_min(hwt_max(arena->total, SMALLEST_CHUNK), LARGEST_CHUNK);

	size = (size + 7) & ~(size_t)7;
	if ((!arena->newest || size > arena->newest->size - arena->used) &&
	    !add_chunk(arena, hwt_max(size, usual)))
		return NULL;

	void *object = arena->newest->bytes + arena->used;
	arena->used += size;
	arena->total += size;
	return memset(object, 0, size);
}

void *hwt_arena_copy(struct hwt_arena *arena, const void *bytes, size_t size)
{
	void *copy = hwt_arena_alloc(arena, size);

	return copy ? memcpy(copy, bytes, size) : NULL;
}

char *hwt_arena_string(struct hwt_arena *arena, const char *string)
{
	return hwt_arena_copy(arena, string, strlen(string) + 1);
}

char *hwt_arena_printf(struct hwt_arena *arena, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	int length = vsnprintf(NULL, 0, format, args);
	va_end(args);

	char *string = length < 0 ? NULL : hwt_arena_alloc(arena, (size_t)length + 1);
	if (string) {
		va_start(args, format);
		vsnprintf(string, (size_t)length + 1, format, args);
		va_end(args);
	}
	return string;
}

void hwt_arena_fini(struct hwt_arena *arena)
{
	while (arena->newest) {
		struct hwt_arena_chunk *older = arena->newest->older;
		struct hwt_pages pages = arena->newest->pages;

		if (pages.bytes)
			hwt_pages_fini(&pages);
		else
			free(arena->newest);
		arena->newest = older;
	}
	*arena = (struct hwt_arena){ 0 };
}
