/* Finds the source files of an annotation, and reads its lines from them. */
#include <stdio.h>
#include <sys/stat.h>

#include "analysis/annotation.h"
#include "base/causes.h"
#include "base/text.h"

static bool is_file(const char *path, struct stat *status)
{
	return stat(path, status) == 0 && S_ISREG(status->st_mode);
}

/* Sets `path` to where the file is now. */
static bool find(const char *compiled, const char *folder, char path[static PATH_MAX],
		 struct stat *status)
{
	for (const char *end = compiled; folder && end; end = strchr(end + 1, '/')) {
		if (snprintf(path, PATH_MAX, "%s/%s", folder, end) < PATH_MAX &&
		    is_file(path, status))
			return true;
	}
	return snprintf(path, PATH_MAX, "%s", compiled) < PATH_MAX && is_file(path, status);
}

static void note_if_edited(const char *path, const struct stat *source,
			   const struct hwt_image *image, struct hwt_notes *notes)
{
	struct stat binary;

	if (is_file(image->path, &binary) && source->st_mtime > binary.st_mtime)
		hwt_note(notes, HWT_NOTE_NOTICE, "%s is newer than %s, so its lines may have moved",
			 path, image->path);
}

/* `first` up to `end` are all the lines of one file. */
static enum hwt_status read_lines(struct hwt_annotated_line **first,
				  struct hwt_annotated_line **end, const char *path,
				  struct hwt_arena *arena, struct hwt_error *err)
{
	struct hwt_buffer contents HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	HWT_TRY(hwt_read_whole(path, &contents, err));

	struct hwt_cursor rest = hwt_cursor_over(contents.bytes, contents.size);
	hwt_text_take(&rest, HWT_BYTE_ORDER_MARK);
	for (unsigned number = 1; first < end && hwt_cursor_left(&rest); number++) {
		struct hwt_cursor text = hwt_text_line(&rest);

		if (number != (*first)->number)
			continue;
		if (!((*first)->text = hwt_arena_printf(arena, "%.*s", HWT_TEXT_ARGUMENTS(text))))
			return hwt_no_memory(err);
		first++;
	}
	return HWT_OK;
}

enum hwt_status hwt_annotation_read_sources(struct hwt_annotation *annotation, const char *folder,
					    struct hwt_notes *notes, struct hwt_error *err)
{
	struct hwt_annotated_line **first = annotation->lines.items;

	hwt_vec_each(line, &annotation->lines) {
		char path[PATH_MAX];
		struct stat status;

		if (line != hwt_vec_last(&annotation->lines) && (*line)->file == line[1]->file)
			continue;
		if (find((*line)->file, folder, path, &status)) {
			if (!folder)
				note_if_edited(path, &status, (*line)->image, notes);
			HWT_TRY(read_lines(first, line + 1, path, &annotation->arena, err));
		} else {
			hwt_note_for(notes, HWT_NOTE_NOTICE, HWT_CAUSE_NO_SOURCE_FILE,
				     "the source file %s was not found", (*line)->file);
		}
		first = line + 1;
	}
	return HWT_OK;
}
