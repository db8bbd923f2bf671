#include "analysis/call_tree.h"

#define FEWEST_SLOTS 1024
#define REMOVED UINT32_MAX

/* Node numbers, with each parent before its children. */
struct order {
	HWT_VEC(uint32_t) list;
};

static void order_fini(struct order *order)
{
	hwt_vec_fini(&order->list);
}

void hwt_tree_path_fini(void *path)
{
	hwt_vec_fini(&((struct hwt_tree_path *)path)->nodes);
}

enum hwt_status hwt_tree_path_drop(void *context, void *path, struct hwt_error *err)
{
	(void)context, (void)err;
	((struct hwt_tree_path *)path)->nodes.count = 0;
	return HWT_OK;
}

/* ---- Growing ---- */

static uint32_t *slot_of(const struct hwt_call_tree *tree, uint32_t parent,
			 const struct hwt_function *function)
{
	for (size_t i = hwt_hash_pair((uintptr_t)function, parent);; i++) {
		uint32_t *slot = &tree->slots[i & (tree->slot_count - 1)];
		const struct hwt_node *node = &tree->nodes.items[*slot];

		if (!*slot || (node->parent == parent && node->function == function))
			return slot;
	}
}

static enum hwt_status rebuild_slots(struct hwt_call_tree *tree, size_t slot_count,
				     struct hwt_error *err)
{
	free(tree->slots);
	tree->slots = calloc(slot_count, sizeof(*tree->slots));
	tree->slot_count = slot_count;
	if (!tree->slots)
		return hwt_no_memory(err);
	for (uint32_t i = 1; i < tree->nodes.count; i++) {
		const struct hwt_node *node = &tree->nodes.items[i];

		if (node->function)
			*slot_of(tree, node->parent, node->function) = i;
	}
	return HWT_OK;
}

enum hwt_status hwt_call_tree_init(struct hwt_call_tree *tree, size_t most_stacks,
				   struct hwt_error *err)
{
	tree->most_stacks = most_stacks;
	tree->compact_at = most_stacks / 3 * 4;
	HWT_TRY(hwt_vec_add(&tree->nodes, (struct hwt_node){ 0 }, err));
	return rebuild_slots(tree, FEWEST_SLOTS, err);
}

void hwt_call_tree_fini(struct hwt_call_tree *tree)
{
	hwt_vec_fini(&tree->nodes);
	hwt_vec_fini(&tree->paths);
	free(tree->slots);
}

static uint32_t add_node(struct hwt_call_tree *tree, struct hwt_node node)
{
	tree->nodes.items[tree->nodes.count] = node;
	return (uint32_t)tree->nodes.count++;
}

uint32_t hwt_call_tree_add_base(struct hwt_call_tree *tree)
{
	return add_node(tree, (struct hwt_node){ 0 });
}

/* Below the deepest level, a callee takes the place of its caller. */
static uint32_t limit_depth(struct hwt_call_tree *tree, uint32_t parent)
{
	if (tree->nodes.items[parent].depth <= HWT_TREE_DEEPEST)
		return parent;
	tree->was_too_deep = true;
	return tree->nodes.items[parent].parent;
}

uint32_t hwt_call_tree_child(struct hwt_call_tree *tree, uint32_t parent,
			     const struct hwt_function *function)
{
	parent = limit_depth(tree, parent);

	uint32_t *slot = slot_of(tree, parent, function);
	if (!*slot)
		*slot = add_node(tree,
				 (struct hwt_node){ .function = function,
						    .parent = parent,
						    .depth = tree->nodes.items[parent].depth + 1 });
	return *slot;
}

/* The depths below it are now too small by one, until the tree is next compacted. */
uint32_t hwt_call_tree_reveal(struct hwt_call_tree *tree, uint32_t base,
			      const struct hwt_function *function)
{
	uint32_t parent = hwt_call_tree_add_base(tree);

	tree->nodes.items[base] =
		(struct hwt_node){ .function = function, .parent = parent, .depth = 1 };
	*slot_of(tree, parent, function) = base;
	return parent;
}

/* ---- Compacting. The links are not in use yet, so they serve as scratch space. ---- */

#define MOVED_TO(node) ((node)->first_child)
#define IS_OPEN(node) ((node)->next_sibling)

static void link_child(struct hwt_call_tree *tree, uint32_t index)
{
	struct hwt_node *node = &tree->nodes.items[index];

	node->next_sibling = tree->nodes.items[node->parent].first_child;
	tree->nodes.items[node->parent].first_child = index;
}

static void clear_links(struct hwt_call_tree *tree)
{
	hwt_vec_each(node, &tree->nodes)
		node->first_child = node->next_sibling = 0;
}

/* Lists all nodes but the root, breadth first. */
static enum hwt_status find_order(struct hwt_call_tree *tree, struct order *order,
				  struct hwt_error *err)
{
	const struct hwt_node *nodes = tree->nodes.items;

	if (!hwt_vec_reserve(&order->list, tree->nodes.count))
		return hwt_no_memory(err);
	clear_links(tree);
	for (uint32_t i = (uint32_t)tree->nodes.count; --i;)
		link_child(tree, i);
	for (size_t next = 0, parent = 0;; parent = order->list.items[next++]) {
		for (uint32_t i = nodes[parent].first_child; i; i = nodes[i].next_sibling)
			order->list.items[order->list.count++] = i;
		if (next == order->list.count)
			return HWT_OK;
	}
}

/* Its parent has been dealt with. False if it was merged into another. */
static bool merge_node(struct hwt_call_tree *tree, uint32_t index)
{
	struct hwt_node *nodes = tree->nodes.items, *node = &nodes[index];

	if (!node->function)
		return (MOVED_TO(node) = IS_OPEN(node) ? index : 0);
	node->parent = limit_depth(tree, MOVED_TO(&nodes[node->parent]));
	node->depth = nodes[node->parent].depth + 1;

	uint32_t *slot = slot_of(tree, node->parent, node->function);
	if (*slot) {
		nodes[*slot].weight += node->weight;
		IS_OPEN(&nodes[*slot]) |= IS_OPEN(node);
	} else {
		*slot = index;
	}
	return (MOVED_TO(node) = *slot) == index;
}

static void renumber_paths(struct hwt_call_tree *tree)
{
	hwt_vec_each(path, &tree->paths) {
		hwt_vec_each(index, &(*path)->nodes)
			*index = MOVED_TO(&tree->nodes.items[*index]);
	}
}

/* Leaves one node for each stack in `order`. */
static void merge_equal_stacks(struct hwt_call_tree *tree, struct order *order)
{
	size_t kept = 0;

	clear_links(tree);
	memset(tree->slots, 0, tree->slot_count * sizeof(*tree->slots));
	hwt_vec_each(path, &tree->paths) {
		hwt_vec_each(index, &(*path)->nodes)
			IS_OPEN(&tree->nodes.items[*index]) = true;
	}
	hwt_vec_each(index, &order->list) {
		if (merge_node(tree, *index))
			order->list.items[kept++] = *index;
	}
	order->list.count = kept;
	renumber_paths(tree);
}

static void make_inclusive(struct hwt_call_tree *tree, const struct order *order)
{
	for (size_t i = order->list.count; i--;) {
		const struct hwt_node *node = &tree->nodes.items[order->list.items[i]];

		if (node->function)
			tree->nodes.items[node->parent].weight += node->weight;
	}
}

/* The least power of two that no more than `most` of the stacks weigh. */
static uint64_t least_kept_weight(const struct hwt_call_tree *tree, const struct order *order,
				  size_t most)
{
	size_t by_bits[65] = { 0 }, bits = 64;

	hwt_vec_each(index, &order->list) {
		uint64_t weight = tree->nodes.items[*index].weight;

		by_bits[weight ? 64 - __builtin_clzll(weight) : 0]++;
	}
	for (size_t kept = by_bits[bits]; bits > 1 && kept + by_bits[bits - 1] <= most;)
		kept += by_bits[--bits];
	return HWT_BIT(bits - 1);
}

/* Only the nodes that are kept are taken out of their parents' inclusive weights again. */
static void remove_lightest(struct hwt_call_tree *tree, const struct order *order)
{
	make_inclusive(tree, order);

	uint64_t least = least_kept_weight(tree, order, tree->most_stacks / 2);
	hwt_vec_each(index, &order->list) {
		struct hwt_node *node = &tree->nodes.items[*index];
		struct hwt_node *parent = &tree->nodes.items[node->parent];

		if (node->weight < least && !IS_OPEN(node) && parent->function)
			MOVED_TO(node) = REMOVED;
		else if (node->function)
			parent->weight -= node->weight;
	}
	tree->was_too_large = true;
}

/* Moves the remaining nodes together. */
static void close_up(struct hwt_call_tree *tree)
{
	struct hwt_node *nodes = tree->nodes.items;
	uint32_t kept = 0;

	hwt_vec_each(node, &tree->nodes)
		MOVED_TO(node) = MOVED_TO(node) == node - nodes ? kept++ : REMOVED;
	renumber_paths(tree);
	hwt_vec_each(node, &tree->nodes)
		node->parent = MOVED_TO(&nodes[node->parent]);
	hwt_vec_each(node, &tree->nodes) {
		if (MOVED_TO(node) != REMOVED)
			nodes[MOVED_TO(node)] = *node;
	}
	tree->nodes.count = kept;
}

static enum hwt_status compact(struct hwt_call_tree *tree, struct hwt_error *err)
{
	struct order order HWT_CLEANUP(order_fini) = { 0 };

	HWT_TRY(find_order(tree, &order, err));
	merge_equal_stacks(tree, &order);
	if (order.list.count > tree->most_stacks)
		remove_lightest(tree, &order);
	close_up(tree);

	/* Open calls cannot be removed, so the next time must not come too soon. */
	tree->compact_at = hwt_max(tree->most_stacks, tree->nodes.count) / 3 * 4;
	return HWT_OK;
}

enum hwt_status hwt_call_tree_reserve(struct hwt_call_tree *tree, size_t count,
				      struct hwt_error *err)
{
	bool is_full = tree->nodes.count > tree->compact_at;
	size_t slot_count = tree->slot_count;

	if (is_full)
		HWT_TRY(compact(tree, err));
	if (!hwt_vec_reserve(&tree->nodes, tree->nodes.count + count))
		return hwt_no_memory(err);
	while (slot_count < 2 * (tree->nodes.count + count))
		slot_count *= 2;
	return is_full || slot_count != tree->slot_count ? rebuild_slots(tree, slot_count, err)
							 : HWT_OK;
}

/* ---- The complete tree ---- */

static int by_name(const void *a, const void *b, void *all)
{
	const struct hwt_node *x = (struct hwt_node *)all + *(const uint32_t *)a;
	const struct hwt_node *y = (struct hwt_node *)all + *(const uint32_t *)b;
	int order = strcmp(hwt_function_label(x->function), hwt_function_label(y->function));
	if (!order)
		order = strcmp(hwt_function_file(x->function), hwt_function_file(y->function));
	if (!order)
		order = strcmp(hwt_function_signature(x->function),
			       hwt_function_signature(y->function));
	return order ? order : hwt_compare(x, y);
}

/* The children of each node are next to one another in `order`. */
static void sort_siblings(struct hwt_call_tree *tree, struct order *order)
{
	struct hwt_node *nodes = tree->nodes.items;
	uint32_t *list = order->list.items;

	for (size_t first = 0, end = 0; first < order->list.count; first = end) {
		while (end < order->list.count &&
		       nodes[list[end]].parent == nodes[list[first]].parent)
			end++;
		qsort_r(&list[first], end - first, sizeof(*list), by_name, nodes);
	}
}

enum hwt_status hwt_call_tree_complete(struct hwt_call_tree *tree, struct hwt_error *err)
{
	struct order order HWT_CLEANUP(order_fini) = { 0 };

	hwt_vec_fini(&tree->paths);
	HWT_TRY(compact(tree, err));
	free(tree->slots);
	tree->slots = NULL;
	HWT_TRY(find_order(tree, &order, err));
	make_inclusive(tree, &order);
	sort_siblings(tree, &order);
	clear_links(tree);
	for (size_t i = order.list.count; i--;)
		link_child(tree, order.list.items[i]);
	return HWT_OK;
}

uint64_t hwt_node_self_weight(const struct hwt_call_tree *tree, const struct hwt_node *node)
{
	uint64_t weight = node->weight;

	hwt_tree_each_child(child, tree, node)
		weight -= child->weight;
	return weight;
}
