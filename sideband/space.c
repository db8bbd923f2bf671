#include "sideband/space.h"

#include "base/limits.h"

/* A range of the sorted mappings. */
struct subtree {
	struct hwt_mapping_node *first;
	size_t count;
};

/* The serials from `from` to before `until`. */
struct serial_range {
	size_t from, until;
};

static struct hwt_mapping_node *root_of(struct subtree tree)
{
	return &tree.first[tree.count / 2];
}

static struct subtree half_of(struct subtree tree, bool upper)
{
	return upper ? (struct subtree){ root_of(tree) + 1, (tree.count - 1) / 2 }
		     : (struct subtree){ tree.first, tree.count / 2 };
}

static struct subtree all_of(const struct hwt_space *space)
{
	return (struct subtree){ space->mappings.items, space->mappings.count };
}

enum hwt_status hwt_space_inherit(struct hwt_space *space, const struct hwt_space *parent,
				  struct hwt_error *err)
{
	bool adds_code = parent->stamps.count;

	space->parent = adds_code ? parent : parent->parent;
	space->parent_mapping_count =
		adds_code ? parent->stamps.count : parent->parent_mapping_count;
	space->ancestors = parent->ancestors + adds_code;
	space->program = parent->program;
	space->program_start = parent->program_start;
	return hwt_check_limit(space->ancestors, HWT_MOST_GENERATIONS,
			       "generations of processes that map code but never call exec", err);
}

enum hwt_status hwt_space_add(struct hwt_space *space, struct hwt_mapping mapping, uint64_t stamp,
			      struct hwt_error *err)
{
	struct hwt_mapping_node node = { .mapping = mapping, .serial = space->stamps.count };

	if (!space->program) {
		space->program = mapping.image;
		space->program_start = mapping.start;
	}
	HWT_TRY(hwt_vec_add(&space->stamps, (struct hwt_stamp){ stamp }, err));
	return hwt_vec_add(&space->mappings, node, err);
}

static int by_start(const void *a, const void *b)
{
	const struct hwt_mapping_node *x = a, *y = b;

	return x->mapping.start != y->mapping.start
		       ? hwt_compare(x->mapping.start, y->mapping.start)
		       : hwt_compare(x->serial, y->serial);
}

static void summarize(struct subtree tree)
{
	struct hwt_mapping_node *root = root_of(tree);

	root->highest_end = root->mapping.end;
	root->oldest = root->newest = root->serial;
	for (int upper = 0; upper < 2; upper++) {
		struct subtree half = half_of(tree, upper);

		if (!half.count)
			continue;
		summarize(half);
		root->highest_end = hwt_max(root->highest_end, root_of(half)->highest_end);
		root->oldest = hwt_min(root->oldest, root_of(half)->oldest);
		root->newest = hwt_max(root->newest, root_of(half)->newest);
	}
}

static bool is_tiled(const struct hwt_space *space)
{
	for (size_t i = 1; i < space->mappings.count; i++) {
		const struct hwt_mapping *lower = &space->mappings.items[i - 1].mapping;
		const struct hwt_mapping *upper = &space->mappings.items[i].mapping;

		if (upper->start < lower->end &&
		    (upper->start != lower->start || upper->end != lower->end))
			return false;
	}
	return !space->parent;
}

void hwt_space_seal(struct hwt_space *space)
{
	hwt_vec_sort(&space->mappings, by_start);
	if (space->mappings.count)
		summarize(all_of(space));
	space->is_tiled = is_tiled(space);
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

uint64_t hwt_view_next_change(struct hwt_view view)
{
	return view.space && view.mapping_count < view.space->stamps.count
		       ? view.space->stamps.items[view.mapping_count].value
		       : UINT64_MAX;
}

static struct hwt_view parent_of(struct hwt_view view)
{
	return (struct hwt_view){ view.space->parent, view.space->parent_mapping_count };
}

/*
 * Whether the subtree may have a mapping with one of these serials that overlaps `low` to `high`.
 */
static bool may_touch(struct subtree tree, struct serial_range serials, uint64_t low, uint64_t high)
{
	return tree.count && tree.first->mapping.start <= high &&
	       root_of(tree)->highest_end > low && root_of(tree)->oldest < serials.until &&
	       root_of(tree)->newest >= serials.from;
}

static bool is_among(const struct hwt_mapping_node *node, struct serial_range serials)
{
	return node->serial >= serials.from && node->serial < serials.until;
}

/* A search. Each match narrows the range of serials, so that most of the tree is never entered. */
struct query {
	uint64_t address;
	struct serial_range serials;
	bool wants_newest;
	const struct hwt_mapping_node *best;
};

static void search_in(struct subtree tree, struct query *c)
{
	if (!may_touch(tree, c->serials, c->address, c->address))
		return;

	const struct hwt_mapping_node *root = root_of(tree);

	search_in(half_of(tree, c->wants_newest), c);
	if (is_among(root, c->serials) && c->address >= root->mapping.start &&
	    c->address < root->mapping.end) {
		c->best = root;
		if (c->wants_newest)
			c->serials.from = root->serial + 1;
		else
			c->serials.until = root->serial;
	}
	search_in(half_of(tree, !c->wants_newest), c);
}

/* Among the mappings that hold `address`: the newest that exists, or the first still to come. */
static const struct hwt_mapping_node *search(struct hwt_view view, uint64_t address, bool future)
{
	struct query query = {
		.address = address,
		.serials = { future ? view.mapping_count : 0,
			     future ? SIZE_MAX : view.mapping_count },
		.wants_newest = !future,
	};

	search_in(all_of(view.space), &query);
	return query.best;
}

/* The half that holds `address` is searched first, since the nearest mappings trim the most. */
static void trim_by(struct subtree tree, struct serial_range serials, uint64_t address,
		    struct hwt_mapping *found)
{
	if (!may_touch(tree, serials, found->start, found->end - 1))
		return;

	const struct hwt_mapping *other = &root_of(tree)->mapping;
	bool is_above = other->start > address;

	trim_by(half_of(tree, !is_above), serials, address, found);
	if (is_among(root_of(tree), serials) && is_above) {
		found->end = hwt_min(found->end, other->start);
	} else if (is_among(root_of(tree), serials) && other->end > found->start) {
		found->offset += other->end - found->start;
		found->start = other->end;
	}
	trim_by(half_of(tree, is_above), serials, address, found);
}

/* Trims `found` around `address` by the mappings that exist and have at least that serial. */
static void trim(struct hwt_view view, size_t serial, uint64_t address, struct hwt_mapping *found)
{
	trim_by(all_of(view.space), (struct serial_range){ serial, view.mapping_count }, address,
		found);
}

bool hwt_view_has(struct hwt_view view, uint64_t address, struct hwt_mapping *found)
{
	for (; view.space; view = parent_of(view)) {
		const struct hwt_mapping_node *match = search(view, address, false);

		if (match) {
			*found = match->mapping;
			return true;
		}
	}
	return false;
}

void hwt_view_trim(struct hwt_view view, uint64_t address, struct hwt_mapping *mapping)
{
	if (view.space)
		trim_by(all_of(view.space), (struct serial_range){ view.mapping_count, SIZE_MAX },
			address, mapping);
	for (; view.space; view = parent_of(view))
		trim(view, 0, address, mapping);
}

/* The mappings of one range lie together, oldest first, and none needs trimming. */
static bool find_in_tiles(struct hwt_view view, uint64_t address, struct hwt_mapping *found)
{
	const struct hwt_space *space = view.space;
	const struct hwt_mapping_node *nodes = space->mappings.items;
	size_t end = hwt_vec_rank(&space->mappings, mapping.start, address);

	if (!end || address >= nodes[end - 1].mapping.end)
		return false;

	uint64_t start = nodes[end - 1].mapping.start;
	size_t first = start ? hwt_vec_rank(&space->mappings, mapping.start, start - 1) : 0;
	size_t next = first + 1;

	if (view.mapping_count)
		next = hwt_vec_rank_between(&space->mappings, serial, view.mapping_count - 1, next,
					    end);
	*found = nodes[next - 1].mapping;
	return true;
}

bool hwt_view_find(struct hwt_view view, uint64_t address, struct hwt_mapping *found)
{
	const struct hwt_mapping_node *match = NULL;
	struct hwt_view owner = view;

	if (view.space && view.space->is_tiled)
		return find_in_tiles(view, address, found);
	while (owner.space && !(match = search(owner, address, false)))
		owner = parent_of(owner);
	if (!match && view.space)
		match = search(view, address, true);
	if (!match)
		return false;

	*found = match->mapping;
	if (!owner.space)
		trim_by(all_of(view.space),
			(struct serial_range){ view.mapping_count, match->serial }, address, found);
	for (; view.space != owner.space; view = parent_of(view))
		trim(view, 0, address, found);
	if (owner.space)
		trim(owner, match->serial + 1, address, found);
	return true;
}
