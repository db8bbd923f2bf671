#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CACHE_LINE 64
#define CHUNK_SIZE HWT_KIB(32)

struct hwt_arena_chunk {
	struct hwt_arena_chunk *older;
	size_t size;
	_Alignas(CACHE_LINE) uint8_t bytes[];
};

static bool add_chunk(struct hwt_arena *arena, size_t size)
{
	void *memory;

	if (posix_memalign(&memory, CACHE_LINE, sizeof(struct hwt_arena_chunk) + size) != 0)
		return false;

	struct hwt_arena_chunk *chunk = memory;
	chunk->older = arena->newest;
	chunk->size = size;
	arena->newest = chunk;
	arena->used = 0;
	return true;
}

void *hwt_arena_alloc(struct hwt_arena *arena, size_t size)
{
	size = (size + 7) & ~(size_t)7;
	if ((!arena->newest || size > arena->newest->size - arena->used) &&
	    !add_chunk(arena, hwt_max(size, CHUNK_SIZE)))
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

		free(arena->newest);
		arena->newest = older;
	}
	*arena = (struct hwt_arena){ 0 };
}
