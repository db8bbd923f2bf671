/* Reading and writing files, with short transfers and errors dealt with. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

/* A regular file, read in pieces so that a long trace never becomes resident. Thread-safe. */
struct hwt_file {
	const char *path; /* borrowed; NULL when closed */
	int fd;
	uint64_t size;
	uint64_t base; /* where it starts, if it is only a part of what `fd` reads */
};

/* Refuses anything but a regular file, without blocking on a FIFO. */
enum hwt_status hwt_file_open(struct hwt_file *file, const char *path, struct hwt_error *err);
void hwt_file_close(struct hwt_file *file);

/* Opens again what is open, or what is a part of that. */
enum hwt_status hwt_file_share(struct hwt_file *file, const struct hwt_file *open,
			       struct hwt_error *err);

static inline bool hwt_file_holds(const struct hwt_file *file, uint64_t offset, uint64_t size)
{
	return offset <= file->size && size <= file->size - offset;
}

/* Appends exactly `size` bytes from `offset` to `out`. */
enum hwt_status hwt_file_read(const struct hwt_file *file, uint64_t offset, uint64_t size,
			      struct hwt_buffer *out, struct hwt_error *err);

/* The same into memory of the caller's, for a part that the file is known to hold. */
enum hwt_status hwt_file_read_into(const struct hwt_file *file, uint64_t offset, size_t size,
				   uint8_t *room, struct hwt_error *err);

/* Replaces `out` with up to `limit` bytes of a file, even one of /proc, which gives no size. */
enum hwt_status hwt_read_start(const char *path, size_t limit, struct hwt_buffer *out,
			       struct hwt_error *err);

static inline enum hwt_status hwt_read_whole(const char *path, struct hwt_buffer *out,
					     struct hwt_error *err)
{
	return hwt_read_start(path, SIZE_MAX, out, err);
}

bool hwt_is_folder(const char *path);

/* $TMPDIR or /tmp, and a file there that has no name. */
const char *hwt_temporary_root(void);
enum hwt_status hwt_temporary_file(int *fd, struct hwt_error *err);

/* A cleanup function for a descriptor, which may be -1. */
void hwt_close(int *fd);

/* A source that is read from front to back, and so may be a pipe. */
struct hwt_reader {
	const char *name; /* borrowed; for messages */
	int fd;		  /* borrowed */
	uint64_t left;	  /* nothing is read beyond this many more bytes */
	struct hwt_buffer ahead;
	size_t taken; /* of `ahead` */
	bool is_stream;
};

/* The next `size` bytes, or fewer at the end. They are valid until the next call of either. */
enum hwt_status hwt_reader_peek(struct hwt_reader *in, size_t size, struct hwt_cursor *bytes,
				struct hwt_error *err);
enum hwt_status hwt_reader_take(struct hwt_reader *in, size_t size, struct hwt_cursor *bytes,
				struct hwt_error *err);

/*
 * Opens what the user named as input, and aims `in` at all of it. Beside a regular file that may
 * be a FIFO, or "-" for standard input. Those are streams, and can be read only through `in`.
 */
enum hwt_status hwt_reader_open(struct hwt_file *file, const char *path, struct hwt_reader *in,
				struct hwt_error *err);

/* Turns to a part of a file. */
enum hwt_status hwt_reader_seek(struct hwt_reader *in, const struct hwt_file *file, uint64_t offset,
				uint64_t size, struct hwt_error *err);
void hwt_reader_fini(struct hwt_reader *in);

/* A buffered destination. Append to `pending`, and spill or flush it. */
struct hwt_output {
	const char *name; /* borrowed; for messages */
	int fd;		  /* borrowed */
	struct hwt_buffer pending;
	uint64_t written;
	bool is_corked; /* nothing is written, even by a flush, until this is cleared */
};

enum hwt_status hwt_output_flush(struct hwt_output *out, struct hwt_error *err);

/* Flushes if enough is pending to be worth a system call. */
enum hwt_status hwt_output_spill(struct hwt_output *out, struct hwt_error *err);

/* Appends bytes, without copying them if they are many. */
enum hwt_status hwt_output_write(struct hwt_output *out, const void *bytes, size_t size,
				 struct hwt_error *err);

void hwt_output_fini(struct hwt_output *out);

/* Copies `size` bytes, or as many as there are. */
enum hwt_status hwt_output_copy(struct hwt_output *out, struct hwt_reader *in, uint64_t size,
				struct hwt_error *err);

static inline uint64_t hwt_output_position(const struct hwt_output *out)
{
	return out->written + out->pending.size;
}

/* A spool writes to a temporary file, which is then read in place of the user's input. */
enum hwt_status hwt_spool_start(struct hwt_output *spool, struct hwt_error *err);

/* Closes `file`, and makes it the spool's, with `path` as its name in messages. */
enum hwt_status hwt_spool_finish(struct hwt_output *spool, struct hwt_file *file, const char *path,
				 struct hwt_error *err);
void hwt_spool_fini(struct hwt_output *spool);

/* Turns a stream that hwt_reader_open() gave into a file, and aims `in` at all of that. */
enum hwt_status hwt_spool_stream(struct hwt_file *file, struct hwt_reader *in,
				 struct hwt_error *err);
