#include "base/atomic_file.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void choose_temp_path(struct hwt_atomic_file *file, const char *path)
{
	snprintf(file->temp_path, sizeof(file->temp_path), "%.*s.hwtrace.%d",
		 (int)(basename(path) - path), path, getpid());
}

/* A file with no name vanishes even if we are killed, but not every file system has those. */
static int create(struct hwt_atomic_file *file, const char *path, mode_t mode)
{
	char folder[PATH_MAX];

	snprintf(folder, sizeof(folder), "%.*s.", (int)(basename(path) - path), path);

	int fd = access("/proc/self/fd", F_OK) == 0
			 ? open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode)
			 : -1;
	if (fd >= 0)
		return fd;
	choose_temp_path(file, path);
	return open(file->temp_path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
}

/* Such a path is a link to a file that is open already, and renaming would replace the link. */
static bool names_descriptor(const char *path)
{
	return fnmatch("/dev/@(std@(out|err)|fd/+([0-9]))", path, FNM_EXTMATCH) == 0;
}

enum hwt_status hwt_atomic_file_open(struct hwt_atomic_file *file, const char *path, mode_t mode,
				     struct hwt_error *err)
{
	bool is_standard = strcmp(path, "-") == 0;
	struct stat status;

	*file = (struct hwt_atomic_file){ .is_direct = is_standard || names_descriptor(path) ||
						       (stat(path, &status) == 0 &&
							!S_ISREG(status.st_mode)) };
	if (is_standard)
		file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	else
		file->fd = file->is_direct ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC)
					   : create(file, path, mode);
	if (file->fd < 0)
		return hwt_fail_errno(err, "cannot create %s", path);
	file->path = is_standard ? "standard output" : path;
	return HWT_OK;
}

enum hwt_status hwt_atomic_file_commit(struct hwt_atomic_file *file, struct hwt_error *err)
{
	char handle[32];

	if (file->is_direct)
		return HWT_OK;
	if (!*file->temp_path) {
		snprintf(handle, sizeof(handle), "/proc/self/fd/%d", file->fd);
		choose_temp_path(file, file->path);
		if (linkat(AT_FDCWD, handle, AT_FDCWD, file->temp_path, AT_SYMLINK_FOLLOW) != 0)
			return hwt_fail_errno(err, "cannot create %s", file->path);
	}
	if (rename(file->temp_path, file->path) != 0)
		return hwt_fail_errno(err, "cannot create %s", file->path);
	*file->temp_path = '\0';
	return HWT_OK;
}

void hwt_atomic_file_close(struct hwt_atomic_file *file)
{
	if (!file->path)
		return;
	close(file->fd);
	if (*file->temp_path)
		unlink(file->temp_path);
	file->path = NULL;
}
