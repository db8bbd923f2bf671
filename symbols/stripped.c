#include "symbols/stripped.h"

#include "elf/eh_frame.h"
#include "symbols/cold.h"

static enum hwt_status add_function(struct hwt_stripped *stripped, const char *file,
				    const struct hwt_fde *fde, struct hwt_error *err)
{
	struct hwt_symbols *symbols = &stripped->symbols;
	struct hwt_symbol symbol = {
		.start = fde->start,
		.end = fde->end,
		.mangled = hwt_arena_printf(&symbols->names, "%s+%#" PRIx64, file, fde->start),
		.rank = HWT_RANK_SIZED,
		.is_stand_in = true,
	};

	return symbol.mangled ? hwt_vec_add(&symbols->list, symbol, err) : hwt_no_memory(err);
}

/* The function whose entry in the unwind table comes just before that of a possible cold part. */
struct hot_part {
	uint64_t start;
	bool lends_frame; /* the cold part starts with a frame that it has not built */
};

/* Compilers put a cold part's entry right after its function's, and its code somewhere else. */
static enum hwt_status note_hot_part(struct hwt_stripped *stripped, const struct hwt_fde *previous,
				     const struct hwt_fde *fde, struct hwt_error *err)
{
	const uint64_t most_padding = 64;

	if (!fde->starts_in_frame && fde->start - previous->end < most_padding)
		return HWT_OK;

	struct hot_part *hot =
		hwt_map_obtain(&stripped->hot_parts, fde->start, 0, &stripped->arena, sizeof(*hot));
	if (!hot)
		return hwt_no_memory(err);
	*hot = (struct hot_part){ previous->start, fde->starts_in_frame };
	return HWT_OK;
}

enum hwt_status hwt_stripped_load(struct hwt_stripped *stripped, struct hwt_image *image,
				  struct hwt_error *err)
{
	struct hwt_fdes fdes HWT_CLEANUP(hwt_fdes_fini) = { 0 };
	const struct hwt_symbols *named = hwt_image_symbols(image);

	if (image->kind == HWT_IMAGE_FILE && image->found.elf.machine)
		HWT_TRY(hwt_eh_frame_list(&image->found.elf, &fdes, err));
	hwt_vec_each(fde, &fdes) {
		if (hwt_symbols_find(named, fde->start, NULL))
			continue;
		HWT_TRY(add_function(stripped, basename(image->path), fde, err));
		if (fde > fdes.items)
			HWT_TRY(note_hot_part(stripped, fde - 1, fde, err));
	}
	hwt_symbols_finish(&stripped->symbols);
	return HWT_OK;
}

/* A part that has no frame of its function's, and never goes back there, looks like a tail call. */
static struct hwt_symbol *find_hot_part(const struct hwt_stripped *stripped,
					struct hwt_image *image, const struct hwt_symbol *part)
{
	const struct hot_part *hot = hwt_map_get(&stripped->hot_parts, part->start, 0);

	if (!hot)
		return NULL;

	struct hwt_symbol *function = hwt_symbols_find(hwt_image_symbols(image), hot->start, NULL);
	if (!function)
		function = hwt_symbols_find(&stripped->symbols, hot->start, NULL);
	if (!function || !hwt_branches_into(image, function, part))
		return NULL;

	const struct hwt_symbol body = { .start = function->start + 1, .end = function->end };
	return hot->lends_frame || hwt_branches_into(image, part, &body) ? function : NULL;
}

struct hwt_symbol *hwt_stripped_parent(const struct hwt_stripped *stripped, struct hwt_image *image,
				       const struct hwt_symbol *part)
{
	struct hwt_symbol *parent = find_hot_part(stripped, image, part);

	/* Only a damaged table makes a part of a part, which could lead round in a circle. */
	if (parent && (find_hot_part(stripped, image, parent) || hwt_cold_suffix(parent->mangled)))
		return NULL;
	return parent;
}

void hwt_stripped_fini(struct hwt_stripped *stripped)
{
	hwt_symbols_fini(&stripped->symbols);
	hwt_map_fini(&stripped->hot_parts);
	hwt_arena_fini(&stripped->arena);
}
