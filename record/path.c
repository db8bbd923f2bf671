#include "record/path.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_executable(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

const char *hwt_find_in_path(const char *name, struct hwt_arena *strings)
{
	const char *folders = getenv("PATH");
	char path[PATH_MAX];

	if (strchr(name, '/'))
		return name;
	for (const char *folder = folders ? folders : "/bin:/usr/bin";; folder++) {
		int length = (int)strcspn(folder, ":");

		snprintf(path, sizeof(path), "%.*s/%s", length ? length : 1, length ? folder : ".",
			 name);
		if (is_executable(path))
			return hwt_arena_string(strings, path);
		folder += length;
		if (!*folder)
			return NULL;
	}
}
