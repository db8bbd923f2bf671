/*
 * The kernel's code and names, by address. The images of the kernel and its modules only name
 * parts of this, so their offsets are addresses too.
 */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "image/symbols.h"

struct hwt_kernel_segment {
	uint64_t start;
	struct hwt_buffer code;
};

/* A zeroed one is empty. */
struct hwt_kernel {
	HWT_VEC(struct hwt_kernel_segment) segments; /* by address */
	struct hwt_buffer kallsyms;		     /* the text, until `symbols` is made of it */
	struct hwt_symbols symbols;
};

/* Takes over the bytes of `code`. */
enum hwt_status hwt_kernel_add_code(struct hwt_kernel *kernel, uint64_t start,
				    struct hwt_buffer *code, struct hwt_error *err);
void hwt_kernel_fini(struct hwt_kernel *kernel);

/* The bytes from `address` to the end of their segment, if there are any. */
struct hwt_cursor hwt_kernel_code(const struct hwt_kernel *kernel, uint64_t address);

bool hwt_kernel_has_code(const struct hwt_kernel *kernel, uint64_t start, uint64_t end);

/* Does nothing the second time. Not thread-safe. */
void hwt_kernel_load_symbols(struct hwt_kernel *kernel);
