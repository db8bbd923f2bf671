/* Many small objects that keep their addresses and are freed together. A zeroed arena is ready. */
#pragma once

#include "base/compiler.h"

struct hwt_arena {
	struct hwt_arena_chunk *newest;
	size_t used;  /* of the newest chunk */
	size_t total; /* bytes handed out */
};

/* Zeroed memory, or NULL. An object of 64 bytes lies in one cache line if all are that size. */
void *hwt_arena_alloc(struct hwt_arena *arena, size_t size);
void *hwt_arena_copy(struct hwt_arena *arena, const void *bytes, size_t size);
char *hwt_arena_string(struct hwt_arena *arena, const char *string);
char *hwt_arena_printf(struct hwt_arena *arena, const char *format, ...) HWT_PRINTF(2);

/* Frees everything, and leaves the arena ready for use. */
void hwt_arena_fini(struct hwt_arena *arena);
