/* --image FILE[:OFFSET:SIZE][@ADDRESS] */
#include <stdio.h>
#include <unistd.h>

#include "base/causes.h"
#include "base/text.h"
#include "input/sources.h"

struct given {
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

static enum hwt_status parse(struct given *given, const char *text, struct hwt_error *err)
{
	snprintf(given->path, sizeof(given->path), "%s", text);
	if (access(given->path, F_OK) == 0)
		return HWT_OK;
	given->has_address = cut_number(given->path, '@', &given->address);
	given->has_part =
		access(given->path, F_OK) != 0 && cut_number(given->path, ':', &given->size);
	if (given->has_part && !cut_number(given->path, ':', &given->offset))
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_IMAGE_SYNTAX,
				    "an image is given as FILE[:OFFSET:SIZE][@ADDRESS], not '%s'",
				    text);
	return HWT_OK;
}

/* With an address, the page of the first segment goes there, and the others keep their distance. */
static enum hwt_status map_segments(struct hwt_history *history, const struct given *given,
				    struct hwt_image *image, struct hwt_error *err)
{
	const struct hwt_elf *elf = &image->found.elf;
	size_t index = 0;
	GElf_Phdr load;

	if (!hwt_elf_next_segment(elf, PT_LOAD, &index, &load))
		return hwt_fail(
			err, HWT_ERR_USAGE,
			"%s has no segments to load; give a part of it, as %s:OFFSET:SIZE@ADDRESS",
			given->path, given->path);

	uint64_t shift = given->has_address ? given->address - (load.p_vaddr & ~hwt_mask(12)) : 0;
	for (index = 0; hwt_elf_next_segment(elf, PT_LOAD, &index, &load);) {
		uint64_t start = load.p_vaddr + shift;

		HWT_TRY(hwt_history_give(
			history, HWT_NONE,
			(struct hwt_mapping){ start, start + load.p_filesz, load.p_offset, image },
			err));
	}
	return HWT_OK;
}

static enum hwt_status give(struct hwt_history *history, const char *text, struct hwt_error *err)
{
	struct given given = { .size = UINT64_MAX };
	struct hwt_image *image;
	GElf_Phdr load;

	HWT_TRY(parse(&given, text, err));
	HWT_TRY(hwt_images_add_given(&history->images, given.path, &image, err));

	const struct hwt_elf *file = &image->found.elf;
	if (file->machine && !given.has_part)
		return map_segments(history, &given, image, err);
	if (!given.has_address && hwt_elf_segment_at(file, given.offset, &load))
		given.address = load.p_vaddr + (given.offset - load.p_offset);
	else if (!given.has_address)
		return hwt_fail(err, HWT_ERR_USAGE,
				"nothing says where %s was in memory; give %s@ADDRESS", given.path,
				text);
	if (given.offset >= file->size)
		return hwt_fail(err, HWT_ERR_USAGE,
				"%s has only %zu bytes, so none at offset %#" PRIx64, given.path,
				file->size, given.offset);

	uint64_t size = hwt_min(hwt_min(given.size, file->size - given.offset), ~given.address);
	return hwt_history_give(
		history, HWT_NONE,
		(struct hwt_mapping){ given.address, given.address + size, given.offset, image },
		err);
}

enum hwt_status hwt_map_user_images(struct hwt_history *history, const struct hwt_input *input,
				    struct hwt_error *err)
{
	hwt_vec_each(text, &input->images)
		HWT_TRY(give(history, *text, err));
	return HWT_OK;
}
