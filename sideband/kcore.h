/* Reads the kernel's memory from an ELF core file: /proc/kcore, or a copy of parts of it. */
#pragma once

#include "base/file.h"
#include "base/vec.h"

struct hwt_kcore_segment {
	uint64_t address, size, file_offset;
};

/* A zeroed one is closed. It is read and never mapped, as /proc/kcore claims terabytes. */
struct hwt_kcore {
	struct hwt_file file;
	HWT_VEC(struct hwt_kcore_segment) segments;
};

enum hwt_status hwt_kcore_open(struct hwt_kcore *kcore, const char *path, struct hwt_error *err);
void hwt_kcore_close(struct hwt_kcore *kcore);

/* Appends the `size` bytes at `address`, or as many as its segment has. */
enum hwt_status hwt_kcore_read(const struct hwt_kcore *kcore, uint64_t address, uint64_t size,
			       struct hwt_buffer *out, struct hwt_error *err);
