#include "base/lazy_file.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/clock.h"

#define CHUNK HWT_KIB(16)

static size_t chunks_in(uint64_t size)
{
	return (size + CHUNK - 1) / CHUNK;
}

enum hwt_status hwt_lazy_file_check(const struct hwt_lazy_file *lazy, struct hwt_error *err)
{
	struct stat now;

	/* A file that is only deleted or renamed over stays whole for those who have it open. */
	if (fstat(lazy->file.fd, &now) != 0)
		return hwt_fail_errno(err, "cannot read %s", lazy->path);
	if ((uint64_t)now.st_size != lazy->file.size ||
	    hwt_nanoseconds(now.st_mtim) != hwt_nanoseconds(lazy->status.st_mtim))
		return hwt_fail(err, HWT_ERR_CORRUPT, "%s changed while it was being read",
				lazy->path);
	return HWT_OK;
}

static enum hwt_status read_chunks(struct hwt_lazy_file *lazy, size_t first, size_t end,
				   struct hwt_error *err)
{
	uint64_t offset = first * CHUNK, size = hwt_min(end * CHUNK, lazy->file.size) - offset;
	enum hwt_status status =
		hwt_file_read_into(&lazy->file, offset, size, lazy->bytes + offset, err);

	/* A write sets the time before the data, so a check after the read misses none. */
	HWT_TRY(hwt_lazy_file_check(lazy, err));
	HWT_TRY(status);
	for (size_t i = first; i < end; i++)
		atomic_store_explicit(&lazy->is_read[i], true, memory_order_release);
	return HWT_OK;
}

static enum hwt_status read_missing(struct hwt_lazy_file *lazy, size_t first, size_t end,
				    struct hwt_error *err)
{
	for (size_t next; first < end; first = next + 1) {
		for (next = first; next < end && !lazy->is_read[next];)
			next++;
		if (next > first)
			HWT_TRY(read_chunks(lazy, first, next, err));
	}
	return HWT_OK;
}

static bool load_slowly(struct hwt_lazy_file *lazy, size_t first, size_t end)
{
	struct hwt_read_failure *failure = lazy->failure;
	struct hwt_error error;

	pthread_mutex_lock(&lazy->lock);
	enum hwt_status status = read_missing(lazy, first, end, &error);
	pthread_mutex_unlock(&lazy->lock);

	if (status != HWT_OK && failure) {
		pthread_mutex_lock(&failure->lock);
		if (failure->status == HWT_OK) {
			failure->error = error;
			failure->status = status;
		}
		pthread_mutex_unlock(&failure->lock);
	}
	return status == HWT_OK;
}

bool hwt_lazy_file_load(struct hwt_lazy_file *lazy, uint64_t offset, uint64_t size)
{
	size_t end = size ? chunks_in(offset + size) : 0;

	for (size_t i = offset / CHUNK; i < end; i++) {
		if (!atomic_load_explicit(&lazy->is_read[i], memory_order_acquire))
			return load_slowly(lazy, i, end);
	}
	return true;
}

/* A recording may name more files than can be open at once. Descriptors are given lowest first. */
static bool are_descriptors_scarce(int newest)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)newest > limit.rlim_cur / 2;
}

static enum hwt_status set_up(struct hwt_lazy_file *lazy, const struct hwt_file *file,
			      struct hwt_error *err)
{
	if (!(lazy->path = strdup(file->path)))
		return hwt_no_memory(err);
	lazy->file.path = lazy->path;
	if (fstat(file->fd, &lazy->status) != 0)
		return hwt_fail_errno(err, "cannot read %s", file->path);
	if (!file->size)
		return HWT_OK;

	void *room = mmap(NULL, file->size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (room == MAP_FAILED)
		return hwt_fail_errno(err, "cannot map %s", file->path);
	madvise(room, file->size, MADV_NOHUGEPAGE); /* or one chunk would cost 2 MiB */
	lazy->bytes = room;
	if (are_descriptors_scarce(file->fd)) {
		HWT_TRY(read_chunks(lazy, 0, chunks_in(file->size), err));
		hwt_file_close(&lazy->file);
	}
	return HWT_OK;
}

enum hwt_status hwt_lazy_file_create(const char *path, struct hwt_lazy_file **lazy,
				     struct hwt_error *err)
{
	struct hwt_file file;

	HWT_TRY(hwt_file_open(&file, path, err));

	struct hwt_lazy_file *fresh =
		calloc(1, sizeof(*fresh) + chunks_in(file.size) * sizeof(*fresh->is_read));
	if (!fresh) {
		hwt_file_close(&file);
		return hwt_no_memory(err);
	}
	fresh->file = file;
	pthread_mutex_init(&fresh->lock, NULL);

	enum hwt_status status = set_up(fresh, &file, err);
	if (status == HWT_OK)
		*lazy = fresh;
	else
		hwt_lazy_file_destroy(fresh);
	return status;
}

void hwt_lazy_file_destroy(struct hwt_lazy_file *lazy)
{
	if (!lazy)
		return;
	if (lazy->bytes)
		munmap(lazy->bytes, lazy->file.size);
	hwt_file_close(&lazy->file);
	pthread_mutex_destroy(&lazy->lock);
	free(lazy->path);
	free(lazy);
}
