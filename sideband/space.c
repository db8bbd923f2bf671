#include "sideband/space.h"

#include "base/limits.h"

/* A part of the sorted mappings, and so a subtree. */
struct part {
	struct hwt_dated_mapping *first;
	size_t count;
};

/* The serials from `from` to before `until`. */
struct era {
	size_t from, until;
};

static struct hwt_dated_mapping *root_of(struct part part)
{
	return &part.first[part.count / 2];
}

static struct part half_of(struct part part, bool upper)
{
	return upper ? (struct part){ root_of(part) + 1, (part.count - 1) / 2 }
		     : (struct part){ part.first, part.count / 2 };
}

static struct part all_of(const struct hwt_space *space)
{
	return (struct part){ space->mappings.items, space->mappings.count };
}

enum hwt_status hwt_space_inherit(struct hwt_space *space, const struct hwt_space *parent,
				  struct hwt_error *err)
{
	bool adds_code = parent->stamps.count;

	space->parent = adds_code ? parent : parent->parent;
	space->parent_age = adds_code ? parent->stamps.count : parent->parent_age;
	space->ancestors = parent->ancestors + adds_code;
	space->program = parent->program;
	space->program_start = parent->program_start;
	return hwt_check_limit(space->ancestors, HWT_MOST_GENERATIONS,
			       "generations of processes that map code but never call exec", err);
}

enum hwt_status hwt_space_add(struct hwt_space *space, struct hwt_mapping mapping, uint64_t stamp,
			      struct hwt_error *err)
{
	struct hwt_dated_mapping dated = { .mapping = mapping, .serial = space->stamps.count };

	if (!space->program) {
		space->program = mapping.image;
		space->program_start = mapping.start;
	}
	HWT_TRY(hwt_vec_add(&space->stamps, (struct hwt_stamp){ stamp }, err));
	return hwt_vec_add(&space->mappings, dated, err);
}

static int by_start(const void *a, const void *b)
{
	const struct hwt_dated_mapping *x = a, *y = b;

	return x->mapping.start != y->mapping.start
		       ? hwt_compare(x->mapping.start, y->mapping.start)
		       : hwt_compare(x->serial, y->serial);
}

static void sum_up(struct part part)
{
	struct hwt_dated_mapping *root = root_of(part);

	root->reach = root->mapping.end;
	root->oldest = root->newest = root->serial;
	for (int upper = 0; upper < 2; upper++) {
		struct part half = half_of(part, upper);

		if (!half.count)
			continue;
		sum_up(half);
		root->reach = hwt_max(root->reach, root_of(half)->reach);
		root->oldest = hwt_min(root->oldest, root_of(half)->oldest);
		root->newest = hwt_max(root->newest, root_of(half)->newest);
	}
}

void hwt_space_seal(struct hwt_space *space)
{
	hwt_vec_sort(&space->mappings, by_start);
	if (space->mappings.count)
		sum_up(all_of(space));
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

/* Whether any mapping of the part may be of the era, and hold any of `low` to `high`. */
static bool may_touch(struct part part, struct era era, uint64_t low, uint64_t high)
{
	return part.count && part.first->mapping.start <= high && root_of(part)->reach > low &&
	       root_of(part)->oldest < era.until && root_of(part)->newest >= era.from;
}

static bool is_of(const struct hwt_dated_mapping *dated, struct era era)
{
	return dated->serial >= era.from && dated->serial < era.until;
}

/* Each find narrows the era, so that most of the tree is never entered. */
struct choice {
	uint64_t address;
	struct era era;
	bool wants_newest;
	const struct hwt_dated_mapping *best;
};

static void choose_in(struct part part, struct choice *c)
{
	if (!may_touch(part, c->era, c->address, c->address))
		return;

	const struct hwt_dated_mapping *root = root_of(part);

	choose_in(half_of(part, c->wants_newest), c);
	if (is_of(root, c->era) && c->address >= root->mapping.start &&
	    c->address < root->mapping.end) {
		c->best = root;
		if (c->wants_newest)
			c->era.from = root->serial + 1;
		else
			c->era.until = root->serial;
	}
	choose_in(half_of(part, !c->wants_newest), c);
}

/* Among the mappings that hold `address`: the newest that exists, or the first still to come. */
static const struct hwt_dated_mapping *choose(struct hwt_view view, uint64_t address, bool future)
{
	struct choice choice = {
		.address = address,
		.era = { future ? view.age : 0, future ? SIZE_MAX : view.age },
		.wants_newest = !future,
	};

	choose_in(all_of(view.space), &choice);
	return choice.best;
}

/* The side of `address` comes first, since what is nearest trims the most. */
static void trim_by(struct part part, struct era era, uint64_t address, struct hwt_mapping *found)
{
	if (!may_touch(part, era, found->start, found->end - 1))
		return;

	const struct hwt_mapping *other = &root_of(part)->mapping;
	bool is_above = other->start > address;

	trim_by(half_of(part, !is_above), era, address, found);
	if (is_of(root_of(part), era) && is_above) {
		found->end = hwt_min(found->end, other->start);
	} else if (is_of(root_of(part), era) && other->end > found->start) {
		found->offset += other->end - found->start;
		found->start = other->end;
	}
	trim_by(half_of(part, is_above), era, address, found);
}

/* Trims `found` around `address` by the mappings that exist and have at least that serial. */
static void trim(struct hwt_view view, size_t serial, uint64_t address, struct hwt_mapping *found)
{
	trim_by(all_of(view.space), (struct era){ serial, view.age }, address, found);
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
	if (view.space)
		trim_by(all_of(view.space), (struct era){ view.age, SIZE_MAX }, address, mapping);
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
	if (!owner.space)
		trim_by(all_of(view.space), (struct era){ view.age, chosen->serial }, address,
			found);
	for (; view.space != owner.space; view = parent_of(view))
		trim(view, 0, address, found);
	if (owner.space)
		trim(owner, chosen->serial + 1, address, found);
	return true;
}
