#include "analysis/lines/tree.h"

#include <math.h>

#include "analysis/call_tree.h"

#define FEWEST_SLOTS 1024
#define FIRST_LEAST_SHARE 1e-8F

/* Each stack is written in full, so deep ones count for more. */
#define USUAL_DEPTH 48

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

	nodes->list.items[nodes->list.count] = (struct hwt_line_node){ parent, site, depth, { 0 } };
	return (uint32_t)nodes->list.count++;
}

/* Below the deepest level, a callee takes the place of its caller. */
static uint32_t child_of(struct hwt_line_nodes *nodes, uint32_t parent, uint32_t site)
{
	if (hwt_unlikely(nodes->list.items[parent].depth > HWT_TREE_DEEPEST)) {
		parent = nodes->list.items[parent].parent;
		nodes->was_too_deep = true;
	}

	uint32_t *slot = slot_of(nodes, parent, site);
	if (!*slot)
		*slot = add_node(nodes, parent, site);
	return *slot;
}

/* ---- Compacting: the nodes are copied, which merges equal stacks and shortens light ones ---- */

struct compaction {
	struct old_node {
		float share; /* of all instructions plus that of all time, with its callees */
		union {
			uint32_t children; /* that are not in `order` yet */
			uint32_t copy;	   /* of it, or if it is light, of its last heavy caller */
		};
	} * old;
	uint32_t *order; /* children before their parents */
	struct hwt_line_nodes copies;
};

static void compaction_fini(struct compaction *c)
{
	free(c->old);
	free(c->order);
	nodes_fini(&c->copies);
}

static float share_of(uint64_t part, uint64_t whole)
{
	return whole ? (float)part / (float)whole : 0;
}

/* The calls that are still open must be kept, so they weigh more than any limit. */
static void weigh(const struct hwt_line_tree *tree, struct compaction *c)
{
	const struct hwt_line_node *nodes = tree->nodes.list.items;
	struct hwt_line_cost total = { 0 };
	size_t count = tree->nodes.list.count, ordered = 0;

	for (size_t i = 1; i < count; i++) {
		hwt_line_cost_add(&total, nodes[i].self);
		c->old[nodes[i].parent].children++;
	}
	hwt_vec_each(path, &tree->paths) {
		hwt_vec_each(index, &(*path)->nodes)
			c->old[*index].share = INFINITY;
	}
	for (uint32_t i = 1; i < count; i++) {
		if (!c->old[i].children)
			c->order[ordered++] = i;
	}
	for (const uint32_t *i = c->order; i < c->order + ordered; i++) {
		struct old_node *parent = &c->old[nodes[*i].parent];

		c->old[*i].share += share_of(nodes[*i].self.instructions, total.instructions) +
				    share_of(nodes[*i].self.running, total.running);
		parent->share += c->old[*i].share;
		if (!--parent->children && nodes[*i].parent)
			c->order[ordered++] = nodes[*i].parent;
	}
}

/* Its parent has been copied. */
static void copy_node(const struct hwt_line_tree *tree, struct compaction *c, uint32_t index)
{
	const struct hwt_line_node *node = &tree->nodes.list.items[index];
	struct old_node *old = &c->old[index];
	uint32_t parent = old->copy = c->old[node->parent].copy;
	bool is_heavy = old->share >= tree->least_share;

	if (node->site == HWT_NO_SITE) {
		old->copy = isinf(old->share) ? add_node(&c->copies, 0, HWT_NO_SITE) : 0;
		return;
	}
	if (!is_heavy && !node->self.instructions && !node->self.running)
		return;
	if (c->old[node->parent].share < tree->least_share &&
	    tree->nodes.list.items[node->parent].site != HWT_NO_SITE &&
	    c->copies.list.items[parent].site != HWT_ELIDED) {
		parent = child_of(&c->copies, parent, HWT_ELIDED);
		c->copies.was_too_large = true;
	}

	uint32_t copy = child_of(&c->copies, parent, node->site);
	hwt_line_cost_add(&c->copies.list.items[copy].self, node->self);
	if (is_heavy)
		old->copy = copy;
}

static size_t frames_of(const struct hwt_line_nodes *nodes)
{
	size_t frames = 0;

	hwt_vec_each(node, &nodes->list)
		frames += node->self.instructions || node->self.running ? node->depth : 0;
	return frames;
}

/* It gives up if there are more than `most` copies, unless no more frames could be left out. */
static enum hwt_status copy_nodes(const struct hwt_line_tree *tree, struct compaction *c,
				  size_t most, bool *fits, struct hwt_error *err)
{
	bool is_last_try = tree->least_share > 2;
	size_t left = tree->nodes.list.count - 1;

	nodes_fini(&c->copies);
	c->copies.was_too_deep = tree->nodes.was_too_deep;
	c->copies.was_too_large = tree->nodes.was_too_large;
	HWT_TRY(hwt_vec_add(&c->copies.list, tree->nodes.list.items[0], err));
	while (left && (is_last_try || c->copies.list.count <= most)) {
		if (!make_room(&c->copies))
			return hwt_no_memory(err);
		copy_node(tree, c, c->order[--left]);
	}
	*fits = is_last_try || (!left && frames_of(&c->copies) <= tree->most_stacks * USUAL_DEPTH);
	return HWT_OK;
}

static enum hwt_status compact(struct hwt_line_tree *tree, size_t most, struct hwt_error *err)
{
	size_t count = tree->nodes.list.count;
	struct compaction c HWT_CLEANUP(compaction_fini) = { calloc(count, sizeof(*c.old)),
							     calloc(count, sizeof(*c.order)),
							     .copies.slot_count = 0 };
	if (!c.old || !c.order)
		return hwt_no_memory(err);
	weigh(tree, &c);
	for (bool fits;; tree->least_share = 2 * tree->least_share + FIRST_LEAST_SHARE) {
		HWT_TRY(copy_nodes(tree, &c, most, &fits, err));
		if (fits)
			break;
	}
	hwt_vec_each(path, &tree->paths) {
		hwt_vec_each(index, &(*path)->nodes)
			*index = c.old[*index].copy;
	}
	nodes_fini(&tree->nodes);
	tree->nodes = c.copies;
	c.copies = (struct hwt_line_nodes){ 0 };

	/* Open calls cannot be removed, so the next time must not come too soon. */
	tree->compact_at = hwt_max(tree->most_stacks, tree->nodes.list.count) / 2 * 3;
	return HWT_OK;
}

/* ---- Growing ---- */

/* The path has the thread's base, and for each call the node that its own sites are children of. */
struct thread {
	struct hwt_tree_path path; /* empty after a drop */
	bool is_in_tree;
};

static void thread_fini(void *state)
{
	hwt_vec_fini(&((struct thread *)state)->path.nodes);
}

static uint32_t innermost(const struct thread *t)
{
	return t->path.nodes.items[t->path.nodes.count - 1];
}

static enum hwt_status prepare_step(struct hwt_line_tree *tree, struct hwt_error *err)
{
	if (hwt_unlikely(tree->nodes.list.count > tree->compact_at))
		HWT_TRY(compact(tree, tree->most_stacks, err));
	return make_room(&tree->nodes) ? HWT_OK : hwt_no_memory(err);
}

/* The depths below it are now too small by one, until the tree is next compacted. */
static void reveal(struct hwt_line_nodes *nodes, uint32_t *base, uint32_t site)
{
	uint32_t parent = add_node(nodes, 0, HWT_NO_SITE);
	struct hwt_line_node *node = &nodes->list.items[*base];

	*node = (struct hwt_line_node){ parent, site, 1, node->self };
	*slot_of(nodes, parent, site) = *base;
	*base = parent;
}

static enum hwt_status enter(void *context, void *state, const struct hwt_line_call *call,
			     struct hwt_error *err)
{
	struct hwt_line_tree *tree = context;
	struct thread *t = state;

	if (!t->is_in_tree)
		HWT_TRY(hwt_vec_add(&tree->paths, &t->path, err));
	t->is_in_tree = true;
	if (call->is_inlined && t->path.nodes.count)
		return HWT_OK;
	HWT_TRY(prepare_step(tree, err));
	if (!t->path.nodes.count)
		HWT_TRY(hwt_vec_add(&t->path.nodes, add_node(&tree->nodes, 0, HWT_NO_SITE), err));
	if (call->is_inlined)
		return HWT_OK;
	if (call->entry == HWT_REVEALED)
		reveal(&tree->nodes, t->path.nodes.items, call->from->number);

	uint32_t node = call->from && call->entry != HWT_REVEALED
				? child_of(&tree->nodes, innermost(t), call->from->number)
				: innermost(t);
	return hwt_vec_add(&t->path.nodes, node, err);
}

static void leave(void *state, bool is_inlined, struct hwt_line_cost inclusive)
{
	(void)inclusive;
	((struct thread *)state)->path.nodes.count -= !is_inlined;
}

static enum hwt_status work(void *context, void *state, const struct hwt_site *site,
			    struct hwt_line_cost cost, struct hwt_error *err)
{
	struct hwt_line_tree *tree = context;

	HWT_TRY(prepare_step(tree, err));

	uint32_t node = child_of(&tree->nodes, innermost(state), site->number);
	hwt_line_cost_add(&tree->nodes.list.items[node].self, cost);
	return HWT_OK;
}

static enum hwt_status drop(void *context, void *state, struct hwt_error *err)
{
	(void)context, (void)err;
	((struct thread *)state)->path.nodes.count = 0;
	return HWT_OK;
}

enum hwt_status hwt_line_tree_collect(struct hwt_line_tree *tree, struct hwt_flow *flow,
				      struct hwt_error *err)
{
	static const struct hwt_line_ops ops = {
		sizeof(struct thread), thread_fini, enter, leave, work, drop
	};
	struct hwt_notes *notes = &flow->recording->notes;

	tree->compact_at = tree->most_stacks / 2 * 3;
	HWT_TRY(hwt_vec_add(&tree->nodes.list, (struct hwt_line_node){ .site = HWT_NO_SITE }, err));
	HWT_TRY(hwt_follow_lines(flow, &tree->sites, &ops, tree, err));
	hwt_vec_fini(&tree->paths);
	HWT_TRY(compact(tree, tree->most_stacks, err));
	if (tree->nodes.was_too_deep)
		hwt_note(notes, HWT_NOTE_NOTICE, HWT_TOO_DEEP, HWT_TREE_DEEPEST);
	if (tree->nodes.was_too_large)
		hwt_note(notes, HWT_NOTE_NOTICE,
			 "there are too many distinct stacks, so the lightest have [...] in place "
			 "of "
			 "some callers; each line's own cost is exact, but inclusive costs may be "
			 "low");
	return HWT_OK;
}

void hwt_line_tree_fini(struct hwt_line_tree *tree)
{
	hwt_sites_fini(&tree->sites);
	nodes_fini(&tree->nodes);
	hwt_vec_fini(&tree->paths);
}
