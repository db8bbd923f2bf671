#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/read_log.h"

#include "base/causes.h"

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
	hwt_log_read(&status);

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

enum hwt_status hwt_file_share(struct hwt_file *file, const struct hwt_file *open,
			       struct hwt_error *err)
{
	int fd = fcntl(open->fd, F_DUPFD_CLOEXEC, 0);

	if (fd < 0)
		return hwt_fail_errno(err, "cannot open %s", open->path);
	*file = *open;
	file->fd = fd;
	return HWT_OK;
}

enum hwt_status hwt_file_read_into(const struct hwt_file *file, uint64_t offset, size_t size,
				   uint8_t *room, struct hwt_error *err)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(file->fd, room + done, size - done,
				    (off_t)(file->base + offset + done));

		if (got > 0)
			done += (size_t)got;
		else if (got == 0)
			return hwt_fail(err, HWT_ERR_CORRUPT, "%s shrank while it was being read",
					file->path);
		else if (errno != EINTR)
			return hwt_fail_errno(err, "cannot read %s", file->path);
	}
	return HWT_OK;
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
	HWT_TRY(hwt_file_read_into(file, offset, size, room, err));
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

bool hwt_is_folder(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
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

enum hwt_status hwt_reader_peek(struct hwt_reader *in, size_t size, struct hwt_cursor *bytes,
				struct hwt_error *err)
{
	while (in->ahead.size - in->taken < size && in->left) {
		size_t wanted = hwt_min(in->left, WORTH_WRITING);

		hwt_buffer_drop_front(&in->ahead, in->taken);
		in->taken = 0;

		uint8_t *room = hwt_buffer_room(&in->ahead, wanted);
		if (!room)
			return hwt_no_memory(err);

		ssize_t got = read(in->fd, room, wanted);
		if (got < 0 && errno != EINTR)
			return hwt_fail_errno(err, "cannot read %s", in->name);
		if (got >= 0) {
			in->ahead.size += (size_t)got;
			in->left = got ? in->left - (size_t)got : 0;
		}
	}

	struct hwt_cursor all = hwt_cursor_of(&in->ahead);
	hwt_cursor_skip(&all, in->taken);
	*bytes = hwt_cursor_split(&all, hwt_min(size, hwt_cursor_left(&all)));
	return HWT_OK;
}

enum hwt_status hwt_reader_take(struct hwt_reader *in, size_t size, struct hwt_cursor *bytes,
				struct hwt_error *err)
{
	HWT_TRY(hwt_reader_peek(in, size, bytes, err));
	in->taken += hwt_cursor_left(bytes);
	return HWT_OK;
}

enum hwt_status hwt_reader_open(struct hwt_file *file, const char *path, struct hwt_reader *in,
				struct hwt_error *err)
{
	bool is_standard = strcmp(path, "-") == 0;
	const char *name = is_standard ? "standard input" : path;
	struct stat status;

	if (!is_standard && (stat(path, &status) != 0 || !S_ISFIFO(status.st_mode))) {
		HWT_TRY(hwt_file_open(file, path, err));
		return hwt_reader_seek(in, file, 0, file->size, err);
	}
	if (is_standard && isatty(STDIN_FILENO))
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_INPUT_IS_TERMINAL,
				    "standard input is a terminal, not a recording");

	int fd = is_standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
			     : open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return hwt_fail_errno(err, "cannot open %s", name);
	if (fstat(fd, &status) == 0)
		hwt_log_read(&status);
	*file = (struct hwt_file){ .path = name, .fd = fd };
	*in = (struct hwt_reader){ .name = name, .fd = fd, .left = UINT64_MAX, .is_stream = true };
	return HWT_OK;
}

enum hwt_status hwt_reader_seek(struct hwt_reader *in, const struct hwt_file *file, uint64_t offset,
				uint64_t size, struct hwt_error *err)
{
	in->name = file->path;
	in->fd = file->fd;
	in->left = size;
	in->is_stream = false;
	in->ahead.size = in->taken = 0;
	if (lseek(in->fd, (off_t)(file->base + offset), SEEK_SET) < 0)
		return hwt_fail_errno(err, "cannot read %s", file->path);
	return HWT_OK;
}

void hwt_reader_fini(struct hwt_reader *in)
{
	hwt_buffer_fini(&in->ahead);
}

static enum hwt_status write_all(struct hwt_output *out, const uint8_t *bytes, size_t size,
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

enum hwt_status hwt_output_flush(struct hwt_output *out, struct hwt_error *err)
{
	size_t size = out->pending.size;

	HWT_TRY(hwt_buffer_check(&out->pending, err));
	if (out->is_corked)
		return HWT_OK;
	out->pending.size = 0;
	return write_all(out, out->pending.bytes, size, err);
}

enum hwt_status hwt_output_spill(struct hwt_output *out, struct hwt_error *err)
{
	return out->pending.size >= WORTH_WRITING ? hwt_output_flush(out, err) : HWT_OK;
}

enum hwt_status hwt_output_write(struct hwt_output *out, const void *bytes, size_t size,
				 struct hwt_error *err)
{
	if (size >= WORTH_WRITING && !out->is_corked) {
		HWT_TRY(hwt_output_flush(out, err));
		return write_all(out, bytes, size, err);
	}
	hwt_buffer_put(&out->pending, bytes, size);
	return hwt_output_spill(out, err);
}

void hwt_output_fini(struct hwt_output *out)
{
	hwt_buffer_fini(&out->pending);
}

enum hwt_status hwt_output_copy(struct hwt_output *out, struct hwt_reader *in, uint64_t size,
				struct hwt_error *err)
{
	for (struct hwt_cursor part; size; size -= hwt_cursor_left(&part)) {
		HWT_TRY(hwt_reader_take(in, hwt_min(size, WORTH_WRITING), &part, err));
		if (!hwt_cursor_left(&part))
			break;
		HWT_TRY(hwt_output_write(out, part.at, hwt_cursor_left(&part), err));
	}
	return HWT_OK;
}

enum hwt_status hwt_spool_start(struct hwt_output *spool, struct hwt_error *err)
{
	HWT_TRY(hwt_temporary_file(&spool->fd, err));
	spool->name = "a temporary copy of the input (TMPDIR says where)";
	return HWT_OK;
}

enum hwt_status hwt_spool_finish(struct hwt_output *spool, struct hwt_file *file, const char *path,
				 struct hwt_error *err)
{
	HWT_TRY(hwt_output_flush(spool, err));
	hwt_file_close(file);
	*file = (struct hwt_file){ .path = path, .fd = spool->fd, .size = spool->written };
	spool->name = NULL;
	return HWT_OK;
}

void hwt_spool_fini(struct hwt_output *spool)
{
	if (spool->name)
		close(spool->fd);
	hwt_output_fini(spool);
}

enum hwt_status hwt_spool_stream(struct hwt_file *file, struct hwt_reader *in,
				 struct hwt_error *err)
{
	struct hwt_output spool HWT_CLEANUP(hwt_spool_fini) = { 0 };

	HWT_TRY(hwt_spool_start(&spool, err));
	HWT_TRY(hwt_output_copy(&spool, in, UINT64_MAX, err));
	HWT_TRY(hwt_spool_finish(&spool, file, in->name, err));
	return hwt_reader_seek(in, file, 0, file->size, err);
}
