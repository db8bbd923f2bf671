/* Snapshots written on Windows have backslashes in their paths, and perhaps the wrong letter case.
 */
#include <dirent.h>
#include <unistd.h>

#include "input/snapshot.h"

/* Respells the last part of `path`, which starts at `name`, as its folder has it. */
static void match_case(char *path, char *name)
{
	char first = *name;

	*name = '\0';

	DIR *folder = opendir(*path ? path : ".");
	*name = first;
	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		if (hwt_same_name(entry->d_name, name))
			memcpy(name, entry->d_name, strlen(name));
	}
	closedir(folder);
}

const char *hwt_snapshot_path(struct hwt_arena *strings, const char *folder, struct hwt_cursor name)
{
	struct hwt_cursor start = name;
	bool is_absolute = hwt_text_take(&start, "/");
	char *path = hwt_arena_printf(strings, "%s%s%.*s", is_absolute ? "" : folder,
				      !is_absolute && *basename(folder) ? "/" : "",
				      HWT_TEXT_ARGUMENTS(name));

	if (!path || access(path, F_OK) == 0)
		return path;
	for (char *part = path + (is_absolute ? 0 : strlen(folder)), *end;; part = end + 1) {
		end = part + strcspn(part, "/\\");

		bool is_last = !*end;
		*end = '\0';
		if (*part && access(path, F_OK) != 0)
			match_case(path, part);
		if (is_last)
			return path;
		*end = '/';
	}
}
