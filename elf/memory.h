/*
 * A sparse memory image: regions of code that do not overlap, looked up by address. It holds the
 * kernel, its modules and the pages of a QEMU guest.
 */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/vec.h"

struct hwt_memory_region {
	uint64_t start;
	struct hwt_cursor code;
};

/* A zeroed one is empty. */
struct hwt_memory {
	HWT_VEC(struct hwt_memory_region) regions; /* by address */
	HWT_VEC(struct hwt_buffer) owned;
};

/* The bytes must outlive the memory. */
enum hwt_status hwt_memory_add(struct hwt_memory *memory, uint64_t start, struct hwt_cursor code,
			       struct hwt_error *err);

/* The same, taking over the bytes. */
enum hwt_status hwt_memory_adopt(struct hwt_memory *memory, uint64_t start, struct hwt_buffer *code,
				 struct hwt_error *err);

/* Removes some bytes from within one region, so that nothing is decoded from them. */
enum hwt_status hwt_memory_remove(struct hwt_memory *memory, uint64_t address, size_t size,
				  struct hwt_error *err);

void hwt_memory_fini(struct hwt_memory *memory);

/* The bytes from `address` to the end of their region, if there are any. */
struct hwt_cursor hwt_memory_at(const struct hwt_memory *memory, uint64_t address);

bool hwt_memory_has_any(const struct hwt_memory *memory, uint64_t start, uint64_t end);
