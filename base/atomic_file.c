#include "base/atomic_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void choose_stand_in(struct hwt_atomic_file *draft, const char *path)
{
	snprintf(draft->stand_in, sizeof(draft->stand_in), "%.*s.hwtrace.%d",
		 (int)(basename(path) - path), path, getpid());
}

/* A file with no name vanishes even if we are killed, but not every file system has those. */
static int create(struct hwt_atomic_file *draft, const char *path, mode_t mode)
{
	char folder[PATH_MAX];

	snprintf(folder, sizeof(folder), "%.*s.", (int)(basename(path) - path), path);

	int fd = access("/proc/self/fd", F_OK) == 0
			 ? open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode)
			 : -1;
	if (fd >= 0)
		return fd;
	choose_stand_in(draft, path);
	return open(draft->stand_in, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
}

enum hwt_status hwt_atomic_file_open(struct hwt_atomic_file *draft, const char *path, mode_t mode,
				     struct hwt_error *err)
{
	bool is_standard = strcmp(path, "-") == 0;
	struct stat status;

	*draft = (struct hwt_atomic_file){ .is_direct = is_standard || (stat(path, &status) == 0 &&
									!S_ISREG(status.st_mode)) };
	if (is_standard)
		draft->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	else
		draft->fd = draft->is_direct ? open(path, O_WRONLY | O_CLOEXEC)
					     : create(draft, path, mode);
	if (draft->fd < 0)
		return hwt_fail_errno(err, "cannot create %s", path);
	draft->path = is_standard ? "standard output" : path;
	return HWT_OK;
}

enum hwt_status hwt_atomic_file_commit(struct hwt_atomic_file *draft, struct hwt_error *err)
{
	char handle[32];

	if (draft->is_direct)
		return HWT_OK;
	if (!*draft->stand_in) {
		snprintf(handle, sizeof(handle), "/proc/self/fd/%d", draft->fd);
		choose_stand_in(draft, draft->path);
		if (linkat(AT_FDCWD, handle, AT_FDCWD, draft->stand_in, AT_SYMLINK_FOLLOW) != 0)
			return hwt_fail_errno(err, "cannot create %s", draft->path);
	}
	if (rename(draft->stand_in, draft->path) != 0)
		return hwt_fail_errno(err, "cannot create %s", draft->path);
	*draft->stand_in = '\0';
	return HWT_OK;
}

void hwt_atomic_file_close(struct hwt_atomic_file *draft)
{
	if (!draft->path)
		return;
	close(draft->fd);
	if (*draft->stand_in)
		unlink(draft->stand_in);
	draft->path = NULL;
}
