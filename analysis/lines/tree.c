#include "analysis/lines/tree.h"

#include "analysis/call_tree.h"

#define FEWEST_SLOTS 1024
#define COARSEST 1e-3 /* a `least_share` past which thinning gains little */
#define NOT_COPIED UINT32_MAX

/* A viewer gets each stack in full, and pprof needs about a gigabyte for so many frames. */
#define MOST_NODES 400000
#define MOST_FRAMES 16000000

/* ---- Nodes ---- */

static void nodes_fini(struct hwt_line_nodes *nodes)
{
	hwt_vec_fini(&nodes->list);
	free(nodes->slots);
	nodes->slots = NULL;
	nodes->slot_count = 0;
}

static uint32_t *slot_of(const struct hwt_line_nodes *nodes, uint32_t parent, uint32_t site)
{
	for (size_t i = hwt_hash_pair(site, parent);; i++) {
		uint32_t *slot = &nodes->slots[i & (nodes->slot_count - 1)];
		const struct hwt_line_node *node = &nodes->list.items[*slot];

		if (!*slot || (node->parent == parent && node->site == site))
			return slot;
	}
}

/* Makes room for the few nodes that one step adds. False if memory ran out. */
static bool make_room(struct hwt_line_nodes *nodes)
{
	size_t count = nodes->list.count + 2;

	if (!hwt_vec_reserve(&nodes->list, count))
		return false;
	if (hwt_likely(2 * count <= nodes->slot_count))
		return true;
	free(nodes->slots);
	nodes->slot_count = hwt_max(2 * nodes->slot_count, FEWEST_SLOTS);
	nodes->slots = calloc(nodes->slot_count, sizeof(*nodes->slots));
	for (uint32_t i = 1; nodes->slots && i < nodes->list.count; i++) {
		if (nodes->list.items[i].site != HWT_NO_SITE)
			*slot_of(nodes, nodes->list.items[i].parent, nodes->list.items[i].site) = i;
	}
	return nodes->slots;
}

static uint32_t add_node(struct hwt_line_nodes *nodes, uint32_t parent, uint32_t site)
{
	uint32_t depth = site == HWT_NO_SITE ? 0 : nodes->list.items[parent].depth + 1;

	nodes->list.items[nodes->list.count] =
		(struct hwt_line_node){ parent, site, .depth = depth };
	return (uint32_t)nodes->list.count++;
}

static uint32_t obtain_node(struct hwt_line_nodes *nodes, uint32_t parent, uint32_t site)
{
	uint32_t *slot = slot_of(nodes, parent, site);

	if (!*slot)
		*slot = add_node(nodes, parent, site);
	return *slot;
}

/* Below the deepest level, a callee takes the place of its caller. */
static uint32_t child_of(struct hwt_line_nodes *nodes, uint32_t parent, uint32_t site)
{
	if (hwt_unlikely(nodes->list.items[parent].depth > HWT_TREE_DEEPEST)) {
		parent = nodes->list.items[parent].parent;
		nodes->was_too_deep = true;
	}

	/* Code mostly goes on as it did before, and the slots miss the processor's caches. */
	uint32_t *guess = &nodes->list.items[nodes->latest].successor;
	if (nodes->list.items[*guess].parent != parent || nodes->list.items[*guess].site != site)
		*guess = obtain_node(nodes, parent, site);
	return nodes->latest = *guess;
}

/* ---- Thinning ---- */

static double share_of(struct hwt_line_cost part, struct hwt_line_cost total)
{
	return (double)part.instructions / (double)hwt_max(total.instructions, 1) +
	       (double)part.running / (double)hwt_max(total.running, 1);
}

/* From 0 to 1. It is the same in every run. */
static double next_random(struct hwt_line_tree *tree)
{
	tree->draws++;
	return (double)hwt_hash_pair(hwt_hash_pair(tree->draws, 0), tree->draws) * 0x1p-64;
}

/*
 * Pairs off the light stacks of each site, until they are heavy. One of a pair takes the cost of
 * both, with a chance in proportion to its own, so that no caller gains or loses on average.
 */
static enum hwt_status thin(struct hwt_line_tree *tree, struct hwt_error *err)
{
	struct hwt_line_node **waiting = calloc(tree->sites.list.count + 1, sizeof(void *));
	struct hwt_line_cost total = { 0 };

	if (!waiting)
		return hwt_no_memory(err);
	hwt_vec_each(node, &tree->nodes.list)
		hwt_line_cost_add(&total, node->self);
	hwt_vec_each(node, &tree->nodes.list) {
		double share = share_of(node->self, total);

		if (!hwt_has_line_cost(node->self) || share >= tree->least_share)
			continue;

		struct hwt_line_node *other = waiting[node->site], *kept = node;
		if (other) {
			struct hwt_line_cost both = node->self;

			hwt_line_cost_add(&both, other->self);
			kept = next_random(tree) * share_of(both, total) < share ? node : other;
			node->self = other->self = (struct hwt_line_cost){ 0 };
			kept->self = both;
			tree->was_thinned = true;
		}
		waiting[node->site] = share_of(kept->self, total) < tree->least_share ? kept : NULL;
	}
	free(waiting);
	return HWT_OK;
}

/* ---- Compacting: the nodes that are still needed are copied, which merges equal stacks ---- */

struct copier {
	const struct hwt_line_node *old;
	uint32_t *copies; /* the number of each old node's */
	HWT_VEC(uint32_t) callers;
	struct hwt_line_nodes nodes;
};

static void copier_fini(struct copier *c)
{
	free(c->copies);
	hwt_vec_fini(&c->callers);
	nodes_fini(&c->nodes);
}

/* With its callers. A base that has no copy becomes the root. False if memory ran out. */
static bool copy_node(struct copier *c, uint32_t index)
{
	for (; c->copies[index] == NOT_COPIED; index = c->old[index].parent) {
		if (!hwt_vec_push(&c->callers, index))
			return false;
	}
	for (uint32_t copy = c->copies[index]; c->callers.count; c->copies[index] = copy) {
		index = c->callers.items[--c->callers.count];
		if (!make_room(&c->nodes))
			return false;
		if (c->old[index].site != HWT_NO_SITE)
			copy = child_of(&c->nodes, copy, c->old[index].site);
	}
	return true;
}

static bool copy_path(struct copier *c, struct hwt_tree_path *path)
{
	if (!make_room(&c->nodes))
		return false;
	if (path->nodes.count)
		c->copies[path->nodes.items[0]] = add_node(&c->nodes, 0, HWT_NO_SITE);
	hwt_vec_each(index, &path->nodes) {
		if (!copy_node(c, *index))
			return false;
		*index = c->copies[*index];
	}
	return true;
}

/* `*frames` gets the number in all stacks that have a cost. */
static enum hwt_status copy_tree(struct hwt_line_tree *tree, size_t *frames, struct hwt_error *err)
{
	size_t count = tree->nodes.list.count;
	struct copier c HWT_CLEANUP(
		copier_fini) = { tree->nodes.list.items, calloc(count, sizeof(*c.copies)),
				 .nodes.was_too_deep = tree->nodes.was_too_deep };

	free(tree->nodes.slots);
	tree->nodes.slots = NULL;
	if (!c.copies || !hwt_vec_push(&c.nodes.list, c.old[0]))
		return hwt_no_memory(err);
	c.nodes.list.items[0].successor = 0;
	for (size_t i = 1; i < count; i++)
		c.copies[i] = NOT_COPIED;
	hwt_vec_each(path, &tree->paths) {
		if (!copy_path(&c, *path))
			return hwt_no_memory(err);
	}
	*frames = 0;
	for (uint32_t i = 1; i < count; i++) {
		if (!hwt_has_line_cost(c.old[i].self))
			continue;
		if (!copy_node(&c, i))
			return hwt_no_memory(err);

		struct hwt_line_node *copy = &c.nodes.list.items[c.copies[i]];
		*frames += hwt_has_line_cost(copy->self) ? 0 : copy->depth;
		hwt_line_cost_add(&copy->self, c.old[i].self);
	}
	nodes_fini(&tree->nodes);
	tree->nodes = c.nodes;
	c.nodes = (struct hwt_line_nodes){ 0 };
	return HWT_OK;
}

/* One stack for each site must be left, and so must open calls. So it may stay too large. */
static enum hwt_status compact(struct hwt_line_tree *tree, struct hwt_error *err)
{
	for (size_t frames;;) {
		if (tree->least_share > 0)
			HWT_TRY(thin(tree, err));
		HWT_TRY(copy_tree(tree, &frames, err));
		if (tree->least_share > COARSEST ||
		    (tree->nodes.list.count <= MOST_NODES && frames <= MOST_FRAMES))
			break;
		tree->least_share = 2 * tree->least_share + 1.0 / MOST_NODES;
	}
	tree->compact_at = 2 * hwt_max(MOST_NODES, tree->nodes.list.count);
	return HWT_OK;
}

/* ---- Growing ---- */

static enum hwt_status prepare_step(struct hwt_line_tree *tree, struct hwt_error *err)
{
	if (hwt_unlikely(tree->nodes.list.count > tree->compact_at))
		HWT_TRY(compact(tree, err));
	return make_room(&tree->nodes) ? HWT_OK : hwt_no_memory(err);
}

/* The depths below it are now too small by one, until the tree is next compacted. */
static void reveal(struct hwt_line_nodes *nodes, uint32_t *base, uint32_t site)
{
	uint32_t parent = add_node(nodes, 0, HWT_NO_SITE);
	struct hwt_line_node *node = &nodes->list.items[*base];

	*node = (struct hwt_line_node){ parent, site, 1, .self = node->self };
	*slot_of(nodes, parent, site) = *base;
	*base = parent;
}

/* The path has the thread's base, and for each call the node that its own sites are children of. */
static enum hwt_status enter(void *context, void *state, const struct hwt_line_call *call,
			     struct hwt_error *err)
{
	struct hwt_line_tree *tree = context;
	struct hwt_tree_path *path = state;

	if (!path->is_in_tree)
		HWT_TRY(hwt_vec_add(&tree->paths, path, err));
	path->is_in_tree = true;
	if (call->is_inlined && path->nodes.count)
		return HWT_OK;
	HWT_TRY(prepare_step(tree, err));
	if (!path->nodes.count)
		HWT_TRY(hwt_vec_add(&path->nodes, add_node(&tree->nodes, 0, HWT_NO_SITE), err));
	if (call->is_inlined)
		return HWT_OK;
	if (call->entry == HWT_REVEALED)
		reveal(&tree->nodes, path->nodes.items, call->from->number);

	uint32_t node =
		call->from && call->entry != HWT_REVEALED
			? child_of(&tree->nodes, hwt_tree_path_innermost(path), call->from->number)
			: hwt_tree_path_innermost(path);
	return hwt_vec_add(&path->nodes, node, err);
}

static void leave(void *state, bool is_inlined, struct hwt_line_cost inclusive)
{
	(void)inclusive;
	((struct hwt_tree_path *)state)->nodes.count -= !is_inlined;
}

static enum hwt_status work(void *context, void *state, const struct hwt_site *site,
			    struct hwt_line_cost cost, struct hwt_error *err)
{
	struct hwt_line_tree *tree = context;

	HWT_TRY(prepare_step(tree, err));

	uint32_t node = child_of(&tree->nodes, hwt_tree_path_innermost(state), site->number);
	hwt_line_cost_add(&tree->nodes.list.items[node].self, cost);
	return HWT_OK;
}

enum hwt_status hwt_line_tree_collect(struct hwt_line_tree *tree, struct hwt_flow *flow,
				      struct hwt_error *err)
{
	static const struct hwt_line_ops ops = { sizeof(struct hwt_tree_path),
						 hwt_tree_path_fini,
						 enter,
						 leave,
						 work,
						 hwt_tree_path_drop };
	struct hwt_notes *notes = &flow->recording->notes;

	tree->compact_at = 2 * (size_t)MOST_NODES;
	HWT_TRY(hwt_vec_add(&tree->nodes.list, (struct hwt_line_node){ .site = HWT_NO_SITE }, err));
	HWT_TRY(hwt_follow_lines(flow, &tree->sites, &ops, tree, err));
	hwt_vec_fini(&tree->paths);
	HWT_TRY(compact(tree, err));
	if (tree->nodes.was_too_deep)
		hwt_note(notes, HWT_NOTE_NOTICE, HWT_TOO_DEEP, HWT_TREE_DEEPEST);
	if (tree->was_thinned)
		hwt_note(notes, HWT_NOTE_NOTICE,
			 "there are too many distinct stacks, so the lightest are sampled: the own "
			 "cost of each line is exact, but inclusive costs are estimates");
	return HWT_OK;
}

void hwt_line_tree_fini(struct hwt_line_tree *tree)
{
	hwt_sites_fini(&tree->sites);
	nodes_fini(&tree->nodes);
	hwt_vec_fini(&tree->paths);
}
