#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define WORTH_WRITING HWT_KIB(64)

enum hwt_status hwt_file_open(struct hwt_file *file, const char *path, struct hwt_error *err)
{
	struct stat status;

	/* Look first: merely opening a device can have effects. */
	if (stat(path, &status) != 0)
		return hwt_fail_errno(err, "cannot open %s", path);
	if (!S_ISREG(status.st_mode))
		return hwt_fail(err, HWT_ERR_UNSUPPORTED, "%s is %s", path,
				S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");

	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return hwt_fail_errno(err, "cannot open %s", path);
	*file = (struct hwt_file){ .path = path, .fd = fd, .size = (uint64_t)status.st_size };
	return HWT_OK;
}

void hwt_file_close(struct hwt_file *file)
{
	if (file->path)
		close(file->fd);
	file->path = NULL;
}

enum hwt_status hwt_file_read(const struct hwt_file *file, uint64_t offset, uint64_t size,
			      struct hwt_buffer *out, struct hwt_error *err)
{
	if (!hwt_file_holds(file, offset, size))
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"%s is cut short or damaged: it has %" PRIu64
				" bytes, but refers to %" PRIu64 " bytes at offset %" PRIu64,
				file->path, file->size, size, offset);

	uint8_t *room = hwt_buffer_room(out, size);
	if (!room)
		return hwt_no_memory(err);
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(file->fd, room + done, size - done, (off_t)(offset + done));

		if (got > 0)
			done += (size_t)got;
		else if (got == 0)
			return hwt_fail(err, HWT_ERR_CORRUPT, "%s shrank while it was being read",
					file->path);
		else if (errno != EINTR)
			return hwt_fail_errno(err, "cannot read %s", file->path);
	}
	out->size += size;
	return HWT_OK;
}

enum hwt_status hwt_read_start(const char *path, size_t limit, struct hwt_buffer *out,
			       struct hwt_error *err)
{
	struct hwt_file file HWT_CLEANUP(hwt_file_close) = { 0 };

	out->size = 0;
	HWT_TRY(hwt_file_open(&file, path, err));
	for (;;) {
		size_t wanted = hwt_min(hwt_max(out->size, HWT_KIB(4)), limit - out->size);
		uint8_t *room = hwt_buffer_room(out, wanted);

		if (!room)
			return hwt_no_memory(err);

		ssize_t got = read(file.fd, room, wanted);
		if (got == 0)
			return HWT_OK;
		if (got > 0)
			out->size += (size_t)got;
		else if (errno != EINTR)
			return hwt_fail_errno(err, "cannot read %s", path);
	}
}

enum hwt_status hwt_temporary_file(int *fd, struct hwt_error *err)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/hwtrace.XXXXXX", hwt_temporary_root());
	*fd = mkostemp(path, O_CLOEXEC);
	if (*fd < 0)
		return hwt_fail_errno(err, "cannot create a temporary file in %s (TMPDIR)",
				      hwt_temporary_root());
	unlink(path);
	return HWT_OK;
}

const char *hwt_temporary_root(void)
{
	const char *folder = getenv("TMPDIR");

	return folder && *folder ? folder : "/tmp";
}

void hwt_close(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static enum hwt_status write_all(struct hwt_outlet *out, const uint8_t *bytes, size_t size,
				 struct hwt_error *err)
{
	for (size_t done = 0; done < size;) {
		ssize_t put = write(out->fd, bytes + done, size - done);

		if (put >= 0)
			done += (size_t)put;
		else if (errno != EINTR)
			return hwt_fail_errno(err, "cannot write %s", out->name);
	}
	out->written += size;
	return HWT_OK;
}

enum hwt_status hwt_outlet_flush(struct hwt_outlet *out, struct hwt_error *err)
{
	size_t size = out->pending.size;

	HWT_TRY(hwt_buffer_check(&out->pending, err));
	if (out->is_corked)
		return HWT_OK;
	out->pending.size = 0;
	return write_all(out, out->pending.bytes, size, err);
}

enum hwt_status hwt_outlet_spill(struct hwt_outlet *out, struct hwt_error *err)
{
	return out->pending.size >= WORTH_WRITING ? hwt_outlet_flush(out, err) : HWT_OK;
}

enum hwt_status hwt_outlet_write(struct hwt_outlet *out, const void *bytes, size_t size,
				 struct hwt_error *err)
{
	if (size >= WORTH_WRITING && !out->is_corked) {
		HWT_TRY(hwt_outlet_flush(out, err));
		return write_all(out, bytes, size, err);
	}
	hwt_buffer_put(&out->pending, bytes, size);
	return hwt_outlet_spill(out, err);
}

void hwt_outlet_fini(struct hwt_outlet *out)
{
	hwt_buffer_fini(&out->pending);
}
