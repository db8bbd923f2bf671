/* Maps the files that the user names as the traced code, each as FILE[:OFFSET:SIZE][@ADDRESS]. */
#include <stdio.h>
#include <unistd.h>

#include "base/causes.h"
#include "base/text.h"
#include "input/sources.h"

struct image_spec {
	char path[PATH_MAX];
	bool has_part, has_address;
	uint64_t offset, size, address;
};

/* Cuts a separator and a number off the end of `text`, if it ends in them. */
static bool cut_number(char *text, char separator, uint64_t *number)
{
	char *last = strrchr(text, separator);

	if (!last || !hwt_text_is_number(hwt_text_of(last + 1), 0, number))
		return false;
	*last = '\0';
	return true;
}

static enum hwt_status parse(struct image_spec *spec, const char *text, struct hwt_error *err)
{
	snprintf(spec->path, sizeof(spec->path), "%s", text);
	if (access(spec->path, F_OK) == 0)
		return HWT_OK;
	spec->has_address = cut_number(spec->path, '@', &spec->address);
	spec->has_part = access(spec->path, F_OK) != 0 && cut_number(spec->path, ':', &spec->size);
	if (spec->has_part && !cut_number(spec->path, ':', &spec->offset))
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_IMAGE_SYNTAX,
				    "an image is given as FILE[:OFFSET:SIZE][@ADDRESS], not '%s'",
				    text);
	return HWT_OK;
}

/* With an address, the page of the first segment goes there, and the others keep their distance. */
static enum hwt_status map_segments(struct hwt_history *history, const struct image_spec *spec,
				    struct hwt_image *image, struct hwt_error *err)
{
	const struct hwt_elf *elf = &image->found.elf;
	size_t index = 0;
	GElf_Phdr load;

	if (!hwt_elf_next_segment(elf, PT_LOAD, &index, &load))
		return hwt_fail(
			err, HWT_ERR_USAGE,
			"%s has no segments to load; give a part of it, as %s:OFFSET:SIZE@ADDRESS",
			spec->path, spec->path);

	uint64_t shift = spec->has_address ? spec->address - (load.p_vaddr & ~hwt_mask(12)) : 0;
	for (index = 0; hwt_elf_next_segment(elf, PT_LOAD, &index, &load);) {
		uint64_t start = load.p_vaddr + shift;

		HWT_TRY(hwt_history_add_fixed_mapping(
			history, HWT_NONE,
			(struct hwt_mapping){ start, start + load.p_filesz, load.p_offset, image },
			err));
	}
	return HWT_OK;
}

static enum hwt_status map_image(struct hwt_history *history, const char *text,
				 struct hwt_error *err)
{
	struct image_spec spec = { .size = UINT64_MAX };
	struct hwt_image *image;
	GElf_Phdr load;

	HWT_TRY(parse(&spec, text, err));
	HWT_TRY(hwt_images_add_given(&history->images, spec.path, &image, err));

	const struct hwt_elf *file = &image->found.elf;
	if (file->machine && !spec.has_part)
		return map_segments(history, &spec, image, err);
	if (!spec.has_address && hwt_elf_segment_at(file, spec.offset, &load))
		spec.address = load.p_vaddr + (spec.offset - load.p_offset);
	else if (!spec.has_address)
		return hwt_fail(err, HWT_ERR_USAGE,
				"nothing says where %s was in memory; give %s@ADDRESS", spec.path,
				text);
	if (spec.offset >= file->size)
		return hwt_fail(err, HWT_ERR_USAGE,
				"%s has only %zu bytes, so none at offset %#" PRIx64, spec.path,
				file->size, spec.offset);

	uint64_t size = hwt_min(hwt_min(spec.size, file->size - spec.offset), ~spec.address);
	return hwt_history_add_fixed_mapping(
		history, HWT_NONE,
		(struct hwt_mapping){ spec.address, spec.address + size, spec.offset, image }, err);
}

static enum hwt_status map_archived_image(struct hwt_history *history,
					  const struct hwt_archived_mapping *archived,
					  struct hwt_error *err)
{
	struct hwt_mapping mapping = archived->mapping;

	mapping.image = hwt_images_add_file(&history->images, archived->path,
					    &(struct hwt_build_id){ .size = 0 });
	return mapping.image ? hwt_history_add_fixed_mapping(history, HWT_NONE, mapping, err)
			     : hwt_no_memory(err);
}

enum hwt_status hwt_map_user_images(struct hwt_recording *recording, const struct hwt_input *input,
				    struct hwt_error *err)
{
	struct hwt_history *history = &recording->history;

	hwt_vec_each(archived, &recording->archived_mappings)
		HWT_TRY(map_archived_image(history, archived, err));
	hwt_vec_each(text, &input->images)
		HWT_TRY(map_image(history, *text, err));
	return HWT_OK;
}
