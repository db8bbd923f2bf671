/*
 * Finds a snapshot's files, in its folder or in an archive. Snapshots written on Windows have
 * backslashes in their paths, and perhaps the wrong letter case.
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

static bool is_archived(const struct hwt_recording *recording)
{
	return recording->history.images.search.options.is_archive;
}

const char *hwt_snapshot_locate(struct hwt_snapshot *s, struct hwt_cursor name, bool is_dump)
{
	struct hwt_recording *recording = s->recording;

	hwt_vec_each(known, &recording->snapshot_files) {
		if (hwt_text_is(name, known->name)) {
			known->is_ini_or_buffer |= !is_dump;
			return known->path;
		}
	}

	struct hwt_snapshot_file file = { hwt_arena_printf(s->strings, "%.*s",
							   HWT_TEXT_ARGUMENTS(name)),
					  .is_ini_or_buffer = !is_dump };
	file.path =
		is_archived(recording) ? file.name : hwt_snapshot_path(s->strings, s->folder, name);
	return file.name && file.path && hwt_vec_push(&recording->snapshot_files, file) ? file.path
											: NULL;
}

static enum hwt_status fail_for_absence(const struct hwt_recording *recording, const char *path,
					struct hwt_error *err)
{
	return hwt_fail(err, HWT_ERR_CORRUPT, "cannot open %s: it is not in the archive %s", path,
			recording->input.path);
}

enum hwt_status hwt_snapshot_open_file(const struct hwt_recording *recording, const char *path,
				       struct hwt_file *file, struct hwt_error *err)
{
	if (!is_archived(recording))
		return hwt_file_open(file, path, err);

	const struct hwt_file *member = hwt_bundle_find(recording->bundle, HWT_BUNDLED_SNAPSHOT,
							path, &(struct hwt_build_id){ .size = 0 });
	return member ? hwt_file_share(file, member, err) : fail_for_absence(recording, path, err);
}

enum hwt_status hwt_snapshot_open_dump(struct hwt_snapshot *s, const char *name,
				       struct hwt_image **image, struct hwt_error *err)
{
	struct hwt_images *images = &s->recording->history.images;
	const char *path = hwt_snapshot_locate(s, hwt_text_of(name), true);

	*image = NULL;
	if (path && !is_archived(s->recording))
		return hwt_images_add_given(images, path, image, err);
	if (!path ||
	    !(*image = hwt_images_add_file(images, path, &(struct hwt_build_id){ .size = 0 })))
		return hwt_no_memory(err);
	return hwt_image_load(*image) == HWT_IMAGE_LOADED
		       ? HWT_OK
		       : fail_for_absence(s->recording, path, err);
}
