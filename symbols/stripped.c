#include "symbols/stripped.h"

#include <stdio.h>

#include "symbols/cold.h"

static int by_extent(const void *a, const void *b)
{
	const struct hwt_fde *x = a, *y = b;

	return x->start != y->start ? hwt_compare(x->start, y->start) : hwt_compare(x->end, y->end);
}

enum hwt_status hwt_stripped_load(struct hwt_stripped *stripped, struct hwt_image *image,
				  struct hwt_error *err)
{
	stripped->image = image;
	if (image->kind == HWT_IMAGE_FILE && image->found.elf.machine)
		HWT_TRY(hwt_eh_frame_list(&image->found.elf, &stripped->fdes, err));
	hwt_vec_sort(&stripped->fdes, by_extent);
	stripped->stand_ins = calloc(stripped->fdes.count + 1, sizeof(*stripped->stand_ins));
	return stripped->stand_ins ? HWT_OK : hwt_no_memory(err);
}

void hwt_stripped_fini(struct hwt_stripped *stripped)
{
	for (size_t i = 0; stripped->stand_ins && i < stripped->fdes.count; i++) {
		struct hwt_stand_in *stand_in = stripped->stand_ins[i];

		if (stand_in)
			hwt_symbol_fini(&stand_in->symbol);
		free(stand_in);
	}
	free(stripped->stand_ins);
	hwt_fdes_fini(&stripped->fdes);
}

/* Threads may race to make it, and the first is kept. NULL if memory ran out. */
static struct hwt_stand_in *stand_in_for(const struct hwt_stripped *stripped, size_t index,
					 uint64_t end)
{
	struct hwt_stand_in *first = stripped->stand_ins[index];

	if (first)
		return first;

	const char *file = basename(stripped->image->path);
	size_t size = strlen(file) + sizeof("+0x") + 16;
	struct hwt_stand_in *made = malloc(sizeof(*made) + size);
	if (!made)
		return NULL;
	made->symbol = (struct hwt_symbol){ .start = stripped->fdes.items[index].start,
					    .end = end,
					    .mangled = made->name,
					    .is_stand_in = true };
	made->index = index;
	snprintf(made->name, size, "%s+0x%" PRIx64, file, made->symbol.start);
	if (atomic_compare_exchange_strong(&stripped->stand_ins[index], &first, made))
		return made;
	free(made);
	return first;
}

bool hwt_stripped_find(const struct hwt_stripped *stripped, uint64_t offset, uint64_t *until,
		       struct hwt_symbol **symbol)
{
	const struct hwt_fdes *fdes = &stripped->fdes;
	size_t rank = hwt_vec_rank(fdes, start, offset);
	const struct hwt_fde *fde = rank ? &fdes->items[rank - 1] : NULL;

	*symbol = NULL;
	*until = rank < fdes->count ? fdes->items[rank].start : UINT64_MAX;
	if (!fde || offset >= fde->end ||
	    hwt_symbols_find(hwt_image_symbols(stripped->image), fde->start, NULL))
		return true;
	*until = hwt_min(*until, fde->end);

	struct hwt_stand_in *stand_in = stand_in_for(stripped, rank - 1, *until);
	*symbol = stand_in ? &stand_in->symbol : NULL;
	return stand_in;
}

/*
 * Compilers put a cold part's FDE right after its function's, and its code somewhere else. One that
 * starts in no frame of its function's, and never goes back there, looks like a tail call.
 */
static bool find_hot_part(const struct hwt_stripped *stripped, const struct hwt_symbol *part,
			  struct hwt_symbol **hot)
{
	struct hwt_image *image = stripped->image;
	const struct hwt_fde *fde = &stripped->fdes.items[hwt_stand_in_index(part)];
	uint64_t until;

	*hot = NULL;
	if (fde->follows_previous && !fde->starts_in_frame)
		return true;

	struct hwt_symbol *function =
		hwt_symbols_find(hwt_image_symbols(image), fde->previous_start, NULL);
	if (!function && !hwt_stripped_find(stripped, fde->previous_start, &until, &function))
		return false;
	if (!function || function == part || !hwt_branches_into(image, function, part))
		return true;

	const struct hwt_symbol body = { .start = function->start + 1, .end = function->end };
	if (fde->starts_in_frame || hwt_branches_into(image, part, &body))
		*hot = function;
	return true;
}

bool hwt_stripped_find_parent(const struct hwt_stripped *stripped, const struct hwt_symbol *part,
			      struct hwt_symbol **parent)
{
	struct hwt_symbol *grandparent = NULL;

	if (!find_hot_part(stripped, part, parent) ||
	    (*parent && (*parent)->is_stand_in && !find_hot_part(stripped, *parent, &grandparent)))
		return false;

	/* Only a damaged table makes a part of a part, which could lead round in a circle. */
	if (grandparent || (*parent && hwt_cold_suffix((*parent)->mangled)))
		*parent = NULL;
	return true;
}
