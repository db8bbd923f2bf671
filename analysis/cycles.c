#include "analysis/cycles.h"

/* A patch to the kernel belongs to the code around it. Generated code exists only in pieces. */
static uintptr_t key_of(const struct hwt_image *image)
{
	return (uintptr_t)(image && image->whole->kind != HWT_IMAGE_ANONYMOUS ? image->whole
									      : image);
}

static bool add(struct hwt_cycles *cycles, const struct hwt_cycle_count *more)
{
	struct hwt_cycle_count *sum =
		hwt_map_obtain(&cycles->places, key_of(more->where.image), more->where.offset,
			       &cycles->arena, sizeof(*sum));

	if (!sum)
		return false;
	sum->where = more->where;
	sum->cycles += more->cycles;
	sum->instructions += more->instructions;
	cycles->total += more->cycles;
	return true;
}

static bool count(void *state, const struct hwt_cycle_count *more)
{
	((struct hwt_cycles *)state)->counts++;
	return add(state, more);
}

static enum hwt_status merge(void *context, const void *state, struct hwt_error *err)
{
	const struct hwt_cycles *part = state;

	((struct hwt_cycles *)context)->counts += part->counts;
	hwt_map_each(entry, &part->places) {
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

const struct hwt_cycle_count *hwt_cycles_at(const struct hwt_cycles *cycles,
					    const struct hwt_location *location)
{
	return hwt_map_get(&cycles->places, key_of(location->image), location->offset);
}

void hwt_cycles_fini(struct hwt_cycles *cycles)
{
	hwt_map_fini(&cycles->places);
	hwt_arena_fini(&cycles->arena);
}
