#include "analysis/cycles.h"

#include "symbols/scope.h"

struct place {
	struct hwt_location where;
	struct hwt_cycle_sum sum;
};

/* A patch to the kernel belongs to the code around it. Generated code exists only in pieces. */
static uintptr_t key_of(const struct hwt_image *image)
{
	return (uintptr_t)(image && image->whole->kind != HWT_IMAGE_ANONYMOUS ? image->whole
									      : image);
}

static bool add(struct hwt_cycles *cycles, const struct place *more)
{
	struct place *place = hwt_map_obtain(&cycles->places, key_of(more->where.image),
					     more->where.offset, &cycles->arena, sizeof(*place));

	if (!place)
		return false;
	place->where = more->where;
	hwt_cycle_sum_add(&place->sum, more->sum);
	hwt_cycle_sum_add(&cycles->total, more->sum);
	return true;
}

static bool count(void *state, const struct hwt_location *where, const struct hwt_cycle_sum *sum)
{
	return add(state, &(struct place){ *where, *sum });
}

static enum hwt_status merge(void *context, const void *state, struct hwt_error *err)
{
	hwt_map_each(entry, &((const struct hwt_cycles *)state)->places) {
		if (!add(context, entry->value))
			return hwt_no_memory(err);
	}
	return HWT_OK;
}

static void state_fini(void *state)
{
	hwt_cycles_fini(state);
}

struct hwt_aggregator hwt_cycles_aggregator(struct hwt_cycles *cycles)
{
	static const struct hwt_count_ops ops = { sizeof(*cycles), merge, state_fini,
						  .cycles = count };

	return (struct hwt_aggregator){ cycles, .counts = &ops };
}

struct hwt_cycle_sum hwt_cycles_at(const struct hwt_cycles *cycles,
				   const struct hwt_location *location)
{
	const struct place *place =
		hwt_map_get(&cycles->places, key_of(location->image), location->offset);

	return place ? place->sum : (struct hwt_cycle_sum){ 0 };
}

enum hwt_status hwt_cycles_sum_functions(struct hwt_cycles *cycles, bool has_inline,
					 struct hwt_error *err)
{
	hwt_map_each(entry, &cycles->places) {
		const struct place *place = entry->value;
		const struct hwt_location *at = &place->where;
		const struct hwt_function *function =
			has_inline ? hwt_scope_at(at->image, at->offset).scope->function
				   : hwt_function_at(at);
		uint64_t *sum = hwt_map_obtain(&cycles->functions, function->id, 0, &cycles->arena,
					       sizeof(*sum));

		if (!sum)
			return hwt_no_memory(err);
		*sum += place->sum.cycles;
	}
	return HWT_OK;
}

uint64_t hwt_cycles_of(const struct hwt_cycles *cycles, const struct hwt_function *function)
{
	const uint64_t *sum = hwt_map_get(&cycles->functions, function->id, 0);

	return sum ? *sum : 0;
}

void hwt_cycles_fini(struct hwt_cycles *cycles)
{
	hwt_map_fini(&cycles->functions);
	hwt_map_fini(&cycles->places);
	hwt_arena_fini(&cycles->arena);
}
