#include "record/emulate/range_map.h"

#include <search.h>
#include <stdlib.h>

/* The pieces in the tree never overlap, so this orders them, and finds one that a key overlaps. */
static int by_address(const void *a, const void *b)
{
	const struct hwt_range *x = a, *y = b;

	return (x->start >= y->end) - (x->end <= y->start);
}

static struct hwt_range *find_overlap(const struct hwt_range_map *map, struct hwt_range range)
{
	struct hwt_range **node = tfind(&range, &map->root, by_address);

	return node ? *node : NULL;
}

const struct hwt_range *hwt_range_map_find(const struct hwt_range_map *map, uint64_t address)
{
	return find_overlap(map, (struct hwt_range){ .start = address, .end = address + 1 });
}

static void add_piece(struct hwt_range_map *map, struct hwt_range range)
{
	struct hwt_range *piece = range.start < range.end ? malloc(sizeof(*piece)) : NULL;

	if (!piece)
		return;
	*piece = range;
	if (tsearch(piece, &map->root, by_address))
		range.value->pieces++;
	else
		free(piece);
} // NOLINT(clang-analyzer-unix.Malloc): the tree owns the piece

static void destroy_if_hidden(struct hwt_range_value *value)
{
	if (!value->pieces)
		value->destroy(value);
}

void hwt_range_map_put(struct hwt_range_map *map, struct hwt_range range)
{
	for (struct hwt_range *old; range.start < range.end && (old = find_overlap(map, range));) {
		tdelete(old, &map->root, by_address);
		old->value->pieces--;
		add_piece(map, (struct hwt_range){ old->start, range.start, old->value });
		add_piece(map, (struct hwt_range){ range.end, old->end, old->value });
		destroy_if_hidden(old->value);
		free(old);
	}
	if (range.value) {
		add_piece(map, range);
		destroy_if_hidden(range.value);
	}
}
