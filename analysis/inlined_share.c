#include "analysis/inlined_share.h"

#include "base/combine.h"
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

/*
 * A run is counted again whenever a worker clears its graph, so repeats are added up now and then.
 */
#define MOST_REPEATS HWT_BIT(18)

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

static int by_code(const void *a, const void *b)
{
	const struct hwt_counted_run *x = a, *y = b;

	if (x->function != y->function)
		return hwt_compare(x->function->id, y->function->id);
	return x->offset != y->offset ? hwt_compare(x->offset, y->offset)
				      : hwt_compare(x->insns, y->insns);
}

static void add_repeat(struct hwt_counted_run *run, const struct hwt_counted_run *repeat)
{
	run->times += repeat->times;
}

static bool add(struct hwt_run_counts *counts, struct hwt_counted_run run)
{
	if (counts->runs.count >= 2 * counts->distinct + MOST_REPEATS) {
		hwt_vec_sort_and_combine(&counts->runs, by_code, add_repeat);
		counts->distinct = counts->runs.count;
	}
	return hwt_vec_push(&counts->runs, run);
}

bool hwt_run_counts_add(struct hwt_run_counts *counts, const struct hwt_function *function,
			const struct hwt_run *run, uint64_t times)
{
	if (!function->symbol || run->size > UINT16_MAX || !is_kept(counts, function->image))
		return true;
	return add(counts, (struct hwt_counted_run){ function, times, run->start.offset,
						     (uint16_t)run->size, (uint16_t)run->insns,
						     run->mode });
}

bool hwt_run_counts_merge(struct hwt_run_counts *counts, const struct hwt_run_counts *more)
{
	hwt_vec_each(run, &more->runs) {
		if (!add(counts, *run))
			return false;
	}
	return true;
}

void hwt_run_counts_fini(struct hwt_run_counts *counts)
{
	hwt_vec_fini(&counts->runs);
	hwt_map_fini(&counts->images);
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
	hwt_vec_each(counted, &counts->runs) {
		const struct hwt_run run = { { 0, function->image, counted->offset },
					     counted->size,
					     counted->insns,
					     counted->mode };

		if (counted->function == function)
			inlined += inlined_in(run) * counted->times;
	}
	return inlined;
}
