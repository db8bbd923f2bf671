#include "analysis/inlined_share.h"

#include "symbols/scope.h"

/*
 * Costs are in bytes of DWARF read as they are. A MiB takes under a millisecond, in which about
 * a million instructions are decoded.
 */
#define COST_OF_DECOMPRESSING 8
#define FREE_COST HWT_MIB(1)
#define FREE_COST_IF_UNSTRIPPED HWT_MIB(16) /* such a file is likely to be the user's own */
#define INSTRUCTIONS_PER_COST 8
#define LARGEST_DWARF HWT_MIB(48)

#define SIZE_BITS 20

/* The map's key has the rest: its function, and its offset there with its size. */
struct counted_run {
	uint64_t times;
	uint32_t insns;
	enum hwt_mode mode;
};

static struct hwt_dwarf_size dwarf_size(struct hwt_image *image)
{
	const struct hwt_elf *file = hwt_image_debug_file(image);

	pthread_mutex_lock(&image->store->lock); /* for libelf's sake */
	struct hwt_dwarf_size size = hwt_dwarf_size(file);
	pthread_mutex_unlock(&image->store->lock);
	return size;
}

static bool is_kept(struct hwt_run_counts *counts, struct hwt_image *image)
{
	static bool answers[] = { false, true }; /* a map holds pointers */
	const bool *known = hwt_map_get(&counts->images, (uintptr_t)image, 0);

	if (known)
		return *known;

	struct hwt_dwarf_size size = dwarf_size(image);
	uint64_t bytes = size.plain + size.decompressed;
	bool answer = bytes && bytes <= LARGEST_DWARF;
	hwt_map_put(&counts->images, (uintptr_t)image, 0, &answers[answer]);
	return answer;
}

static bool add(struct hwt_run_counts *counts, const uint64_t key[2], struct counted_run more)
{
	struct counted_run *counted =
		hwt_map_obtain(&counts->runs, key[0], key[1], &counts->arena, sizeof(*counted));

	if (counted)
		*counted =
			(struct counted_run){ counted->times + more.times, more.insns, more.mode };
	return counted;
}

bool hwt_run_counts_add(struct hwt_run_counts *counts, const struct hwt_function *function,
			const struct hwt_run *run, uint64_t times)
{
	if (!function->symbol || run->size >> SIZE_BITS || !is_kept(counts, function->image))
		return true;

	const uint64_t key[] = {
		function->id, (run->start.offset - function->symbol->start) << SIZE_BITS | run->size
	};
	return add(counts, key, (struct counted_run){ times, (uint32_t)run->insns, run->mode });
}

bool hwt_run_counts_merge(struct hwt_run_counts *counts, const struct hwt_run_counts *more)
{
	hwt_map_each(entry, &more->runs) {
		if (!add(counts, entry->key, *(struct counted_run *)entry->value))
			return false;
	}
	return true;
}

void hwt_run_counts_fini(struct hwt_run_counts *counts)
{
	hwt_map_fini(&counts->runs);
	hwt_map_fini(&counts->images);
	hwt_arena_fini(&counts->arena);
}

static bool is_affordable(struct hwt_image *image, uint64_t instructions)
{
	struct hwt_dwarf_size size = dwarf_size(image);
	bool is_unstripped = hwt_image_debug_file(image) == &image->found.elf;

	return size.plain + COST_OF_DECOMPRESSING * size.decompressed <=
	       (is_unstripped ? FREE_COST_IF_UNSTRIPPED : FREE_COST) +
		       instructions / INSTRUCTIONS_PER_COST;
}

static uint64_t inlined_in(struct hwt_run run)
{
	uint64_t inlined = 0;

	while (run.insns) {
		struct hwt_scoped found = hwt_scope_at(run.start.image, run.start.offset);
		uint64_t insns = hwt_run_advance_to(&run, found.until);

		inlined += found.scope->caller ? insns : 0;
	}
	return inlined;
}

uint64_t hwt_inlined_instructions(const struct hwt_run_counts *counts,
				  const struct hwt_function *function, uint64_t total)
{
	uint64_t inlined = 0;

	if (!function->symbol || !is_affordable(function->image, total))
		return 0;
	hwt_map_each(entry, &counts->runs) {
		const struct counted_run *counted = entry->value;
		const struct hwt_run run = { { 0, function->image,
					       function->symbol->start +
						       (entry->key[1] >> SIZE_BITS) },
					     hwt_field(entry->key[1], 0, SIZE_BITS),
					     counted->insns,
					     counted->mode };

		if (entry->key[0] == function->id)
			inlined += inlined_in(run) * counted->times;
	}
	return inlined;
}
