#include "image/space.h"

enum hwt_status hwt_space_add(struct hwt_space *space, struct hwt_mapping mapping, uint64_t stamp,
			      struct hwt_error *err)
{
	struct hwt_dated_mapping dated = { .mapping = mapping, .serial = space->stamps.count };

	HWT_TRY(hwt_vec_add(&space->stamps, (struct hwt_stamp){ stamp }, err));
	return hwt_vec_add(&space->mappings, dated, err);
}

static int by_start(const void *a, const void *b)
{
	const struct hwt_dated_mapping *x = a, *y = b;

	return hwt_compare(x->mapping.start, y->mapping.start);
}

void hwt_space_seal(struct hwt_space *space)
{
	uint64_t reach = 0;

	hwt_vec_sort(&space->mappings, by_start);
	hwt_vec_each(dated, &space->mappings)
		dated->reach = reach = hwt_max(reach, dated->mapping.end);
}

void hwt_space_fini(struct hwt_space *space)
{
	hwt_vec_fini(&space->mappings);
	hwt_vec_fini(&space->stamps);
}

struct hwt_view hwt_space_view(const struct hwt_space *space, uint64_t stamp)
{
	return (struct hwt_view){ space, space ? hwt_vec_rank(&space->stamps, value, stamp) : 0 };
}

uint64_t hwt_view_expiry(struct hwt_view view)
{
	return view.space && view.age < view.space->stamps.count
		       ? view.space->stamps.items[view.age].value
		       : UINT64_MAX;
}

static struct hwt_view parent_of(struct hwt_view view)
{
	return (struct hwt_view){ view.space->parent, view.space->parent_age };
}

/* Among the mappings that hold `address`: the newest that exists, or the first still to come. */
static const struct hwt_dated_mapping *choose(struct hwt_view view, uint64_t address, bool future)
{
	const struct hwt_dated_mapping *all = view.space->mappings.items, *best = NULL;

	for (size_t i = hwt_vec_rank(&view.space->mappings, mapping.start, address);
	     i-- && all[i].reach > address;) {
		if (all[i].mapping.end <= address || (all[i].serial >= view.age) != future)
			continue;
		if (!best || (all[i].serial < best->serial) == future)
			best = &all[i];
	}
	return best;
}

/* Trims `found` around `address` by the mappings that exist and have at least that serial. */
static void trim(struct hwt_view view, uint64_t serial, uint64_t address, struct hwt_mapping *found)
{
	const struct hwt_dated_mapping *all = view.space->mappings.items;

	for (size_t i = hwt_vec_rank(&view.space->mappings, mapping.start, found->end - 1);
	     i-- && all[i].reach > found->start;) {
		const struct hwt_mapping *other = &all[i].mapping;

		if (all[i].serial < serial || all[i].serial >= view.age)
			continue;
		if (other->start > address) {
			found->end = hwt_min(found->end, other->start);
		} else if (other->end > found->start) {
			found->offset += other->end - found->start;
			found->start = other->end;
		}
	}
}

bool hwt_view_has(struct hwt_view view, uint64_t address, struct hwt_mapping *found)
{
	for (; view.space; view = parent_of(view)) {
		const struct hwt_dated_mapping *chosen = choose(view, address, false);

		if (chosen) {
			*found = chosen->mapping;
			return true;
		}
	}
	return false;
}

void hwt_view_trim(struct hwt_view view, uint64_t address, struct hwt_mapping *mapping)
{
	for (; view.space; view = parent_of(view))
		trim(view, 0, address, mapping);
}

bool hwt_view_find(struct hwt_view view, uint64_t address, struct hwt_mapping *found)
{
	const struct hwt_dated_mapping *chosen = NULL;
	struct hwt_view owner = view;

	while (owner.space && !(chosen = choose(owner, address, false)))
		owner = parent_of(owner);
	if (!chosen && view.space)
		chosen = choose(view, address, true);
	if (!chosen)
		return false;

	*found = chosen->mapping;
	for (; view.space != owner.space; view = parent_of(view))
		trim(view, 0, address, found);
	if (owner.space)
		trim(owner, chosen->serial + 1, address, found);
	return true;
}
