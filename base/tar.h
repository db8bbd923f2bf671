/*
 * As much of tar as archives need: regular files with short names. libarchive would add a dozen
 * libraries to every start of the program.
 */
#pragma once

#include "base/file.h"

#define HWT_TAR_BLOCK 512
#define HWT_TAR_NAME_SIZE 100

struct hwt_tar_header {
	uint8_t bytes[HWT_TAR_BLOCK];
};

struct hwt_tar_header hwt_tar_header(const char *name, uint64_t size);

/* How many zeros follow a member. */
static inline size_t hwt_tar_padding(uint64_t size)
{
	return -size % HWT_TAR_BLOCK;
}

struct hwt_tar_member {
	char name[HWT_TAR_NAME_SIZE + 1]; /* "" after the last */
	uint64_t offset, size;
	bool is_cut_short; /* and `size` is what there is of it */
};

/* Moves on to the next regular file. A zeroed member is before the first. */
enum hwt_status hwt_tar_next(const struct hwt_file *tar, struct hwt_tar_member *member,
			     struct hwt_error *err);
