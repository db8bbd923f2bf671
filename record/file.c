#include "record/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/causes.h"

enum hwt_status hwt_record_file_open(struct hwt_record_file *file, const char *path,
				     struct hwt_error *err)
{
	struct stat status;
	bool is_special = stat(path, &status) == 0 && !S_ISREG(status.st_mode);
	char *temp_path = NULL;

	if (strcmp(path, "-") == 0 || (is_special && S_ISFIFO(status.st_mode)))
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_OUTPUT_IS_PIPE,
				    "a recording cannot go to a pipe");
	if (!is_special && asprintf(&temp_path, "%s.XXXXXX", path) < 0)
		return hwt_no_memory(err);

	/* A device such as /dev/null is written to, never replaced. */
	int fd = is_special ? open(path, O_WRONLY | O_CLOEXEC) : mkostemp(temp_path, O_CLOEXEC);
	if (fd < 0) {
		free(temp_path);
		return hwt_fail_errno(err, "cannot create %s", path);
	}
	*file = (struct hwt_record_file){ path, temp_path, fd };
	return HWT_OK;
}

enum hwt_status hwt_record_file_commit(struct hwt_record_file *file, struct hwt_error *err)
{
	char old[PATH_MAX + sizeof(".old")];

	if (!file->temp_path)
		return HWT_OK;
	snprintf(old, sizeof(old), "%s.old", file->path);
	if (rename(file->path, old) != 0 && errno != ENOENT)
		return hwt_fail_errno(err, "cannot move %s to %s", file->path, old);
	if (rename(file->temp_path, file->path) != 0)
		return hwt_fail_errno(err, "cannot create %s", file->path);
	free(file->temp_path);
	file->temp_path = NULL;
	return HWT_OK;
}

void hwt_record_file_close(struct hwt_record_file *file)
{
	if (file->path)
		close(file->fd);
	if (file->temp_path)
		unlink(file->temp_path);
	free(file->temp_path);
	*file = (struct hwt_record_file){ 0 };
}
