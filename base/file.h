/* Reading and writing files, with short transfers and errors dealt with. */
#pragma once

#include "base/buffer.h"

/* A regular file, read in pieces so that a long trace never becomes resident. Thread-safe. */
struct hwt_file {
	const char *path; /* borrowed; NULL when closed */
	int fd;
	uint64_t size;
};

/* Refuses anything but a regular file, without blocking on a FIFO. */
enum hwt_status hwt_file_open(struct hwt_file *file, const char *path, struct hwt_error *err);
void hwt_file_close(struct hwt_file *file);

static inline bool hwt_file_holds(const struct hwt_file *file, uint64_t offset, uint64_t size)
{
	return offset <= file->size && size <= file->size - offset;
}

/* Appends exactly `size` bytes from `offset` to `out`. */
enum hwt_status hwt_file_read(const struct hwt_file *file, uint64_t offset, uint64_t size,
			      struct hwt_buffer *out, struct hwt_error *err);

/* Replaces `out` with up to `limit` bytes of a file, even one of /proc, which gives no size. */
enum hwt_status hwt_read_start(const char *path, size_t limit, struct hwt_buffer *out,
			       struct hwt_error *err);

static inline enum hwt_status hwt_read_whole(const char *path, struct hwt_buffer *out,
					     struct hwt_error *err)
{
	return hwt_read_start(path, SIZE_MAX, out, err);
}

/* $TMPDIR or /tmp, and a file there that has no name. */
const char *hwt_temporary_root(void);
enum hwt_status hwt_temporary_file(int *fd, struct hwt_error *err);

/* A cleanup function for a descriptor, which may be -1. */
void hwt_close(int *fd);

/* A buffered destination. Append to `pending`, and spill or flush it. */
struct hwt_outlet {
	const char *name; /* borrowed; for messages */
	int fd;		  /* borrowed */
	struct hwt_buffer pending;
	uint64_t written;
	bool is_corked; /* nothing is written, even by a flush, until this is cleared */
};

enum hwt_status hwt_outlet_flush(struct hwt_outlet *out, struct hwt_error *err);

/* Flushes if enough is pending to be worth a system call. */
enum hwt_status hwt_outlet_spill(struct hwt_outlet *out, struct hwt_error *err);

/* Appends bytes, without copying them if they are many. */
enum hwt_status hwt_outlet_write(struct hwt_outlet *out, const void *bytes, size_t size,
				 struct hwt_error *err);

void hwt_outlet_fini(struct hwt_outlet *out);
