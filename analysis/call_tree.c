/*
 * A return may reveal a caller of all that was seen so far. So each thread grows a sapling, whose
 * root can still change, and grafts it onto the tree when its stack is dropped.
 */
#include "analysis/call_tree.h"

#include "base/causes.h"

#define MOST_NODES HWT_BIT(26)

struct sapling {
	struct hwt_nodes nodes;
	uint32_t root;
};

static void nodes_fini(struct hwt_nodes *nodes)
{
	hwt_vec_fini(&nodes->list);
	hwt_map_fini(&nodes->children);
}

static void sapling_fini(void *own)
{
	nodes_fini(&((struct sapling *)own)->nodes);
}

static enum hwt_status adopt(struct hwt_nodes *nodes, uint32_t parent, uint32_t child,
			     struct hwt_error *err)
{
	struct hwt_node *node = &nodes->list.items[child];
	void *index = (void *)((uintptr_t)child + 1); // NOLINT(performance-no-int-to-ptr)

	node->parent = parent;
	node->depth = nodes->list.items[parent].depth + 1;
	return hwt_map_put(&nodes->children, parent, (uintptr_t)node->function, index)
		       ? HWT_OK
		       : hwt_no_memory(err);
}

static enum hwt_status add_node(struct hwt_nodes *nodes, const struct hwt_function *function,
				uint32_t *index, struct hwt_error *err)
{
	if (nodes->list.count == MOST_NODES)
		return hwt_fail_for(err, HWT_ERR_UNSUPPORTED, HWT_CAUSE_TOO_MANY_STACKS,
				    "the trace has more than %" PRIu64 " distinct stacks",
				    MOST_NODES);
	*index = (uint32_t)nodes->list.count;
	return hwt_vec_add(&nodes->list, (struct hwt_node){ .function = function }, err);
}

static enum hwt_status find_child(struct hwt_nodes *nodes, uint32_t parent,
				  const struct hwt_function *function, uint32_t *child,
				  struct hwt_error *err)
{
	*child = (uint32_t)(uintptr_t)hwt_map_get(&nodes->children, parent, (uintptr_t)function);
	if ((*child)--)
		return HWT_OK;
	HWT_TRY(add_node(nodes, function, child, err));
	return adopt(nodes, parent, *child, err);
}

static enum hwt_status on_enter(void *context, struct hwt_caller *thread, struct hwt_error *err)
{
	struct hwt_call_tree *tree = context;
	struct sapling *sapling = (struct sapling *)thread->own;
	struct hwt_nodes *nodes = &sapling->nodes;
	struct hwt_call *call = hwt_current_call(thread);
	size_t depth = hwt_min(thread->calls.count - 1, HWT_TREE_DEEPEST);
	uint32_t node;

	if (!nodes->list.count)
		HWT_TRY(add_node(nodes, NULL, &sapling->root, err));
	tree->is_cut |= depth < thread->calls.count - 1;
	if (call->entry == HWT_REVEALED) {
		node = sapling->root;
		nodes->list.items[node].function = call->function;
		HWT_TRY(add_node(nodes, NULL, &sapling->root, err));
		HWT_TRY(adopt(nodes, sapling->root, node, err));
	} else {
		HWT_TRY(find_child(nodes,
				   depth ? (uint32_t)thread->calls.items[depth - 1].note
					 : sapling->root,
				   call->function, &node, err));
	}
	nodes->list.items[node].calls += call->entry == HWT_SEEN;
	call->note = node;
	return HWT_OK;
}

static enum hwt_status on_leave(void *context, struct hwt_caller *thread,
				const struct hwt_cost *cost, enum hwt_visibility how,
				struct hwt_error *err)
{
	const struct hwt_call *call = hwt_current_call(thread);
	struct hwt_cost self = hwt_cost_less(*cost, &call->inner);

	(void)context, (void)how, (void)err;
	hwt_cost_add(&((struct sapling *)thread->own)->nodes.list.items[call->note].self, &self);
	return HWT_OK;
}

/* Its parent must have been grafted. A sapling's node keeps its place in the tree in `first_child`.
 */
static enum hwt_status graft(struct hwt_call_tree *tree, struct sapling *sapling, uint32_t index,
			     struct hwt_error *err)
{
	struct hwt_node *node = &sapling->nodes.list.items[index];
	uint32_t parent = sapling->nodes.list.items[node->parent].first_child;

	if (tree->nodes.list.items[parent].depth > HWT_TREE_DEEPEST) {
		parent = tree->nodes.list.items[parent].parent;
		tree->is_cut = true;
	}
	HWT_TRY(find_child(&tree->nodes, parent, node->function, &node->first_child, err));
	hwt_cost_add(&tree->nodes.list.items[node->first_child].self, &node->self);
	tree->nodes.list.items[node->first_child].calls += node->calls;
	return HWT_OK;
}

/* Former roots come before their parents, and all other nodes after theirs. */
static enum hwt_status on_drop(void *context, struct hwt_caller *thread, struct hwt_error *err)
{
	struct sapling *sapling = (struct sapling *)thread->own;
	const struct hwt_node *nodes = sapling->nodes.list.items;

	for (uint32_t i = (uint32_t)sapling->nodes.list.count; i--;) {
		if (nodes[i].parent > i)
			HWT_TRY(graft(context, sapling, i, err));
	}
	for (uint32_t i = 0; i < sapling->nodes.list.count; i++) {
		if (nodes[i].parent < i && i != sapling->root)
			HWT_TRY(graft(context, sapling, i, err));
	}
	sapling_fini(sapling);
	return HWT_OK;
}

static const char *file_of(const struct hwt_function *function)
{
	return function->image ? function->image->path : "";
}

static int by_name(const void *a, const void *b)
{
	const struct hwt_node *x = *(struct hwt_node *const *)a, *y = *(struct hwt_node *const *)b;

	if (x->parent != y->parent)
		return hwt_compare(x->parent, y->parent);

	int order = strcmp(hwt_function_label(x->function), hwt_function_label(y->function));
	order = order ? order : strcmp(file_of(x->function), file_of(y->function));
	return order ? order : hwt_compare(x, y);
}

static enum hwt_status complete(struct hwt_nodes *nodes, struct hwt_error *err)
{
	HWT_VEC(struct hwt_node *) order = { 0 };
	struct hwt_node *all = nodes->list.items;

	hwt_map_fini(&nodes->children);
	if (!hwt_vec_reserve(&order, nodes->list.count))
		return hwt_no_memory(err);
	for (size_t i = nodes->list.count; i-- > 1;) {
		hwt_cost_add(&all[i].inclusive, &all[i].self);
		hwt_cost_add(&all[all[i].parent].inclusive, &all[i].inclusive);
		order.items[order.count++] = &all[i];
	}
	hwt_vec_sort(&order, by_name);
	for (size_t i = order.count; i--;) {
		struct hwt_node *node = order.items[i];

		node->next_sibling = all[node->parent].first_child;
		all[node->parent].first_child = (uint32_t)(node - all);
	}
	hwt_vec_fini(&order);
	return HWT_OK;
}

enum hwt_status hwt_call_tree_grow(struct hwt_call_tree *tree, struct hwt_flow *flow,
				   struct hwt_error *err)
{
	const struct hwt_call_watcher watcher = { .context = tree,
						  .own_size = sizeof(struct sapling),
						  .enter = on_enter,
						  .leave = on_leave,
						  .drop = on_drop,
						  .own_fini = sapling_fini };
	uint32_t root;

	HWT_TRY(add_node(&tree->nodes, NULL, &root, err));
	HWT_TRY(hwt_calls_follow(&tree->calls, flow, &watcher, err));
	if (tree->is_cut)
		hwt_note(&flow->recording->notes, HWT_NOTE_NOTICE,
			 "stacks of more than %d frames show only so many, and their innermost",
			 HWT_TREE_DEEPEST);
	return complete(&tree->nodes, err);
}

void hwt_call_tree_fini(struct hwt_call_tree *tree)
{
	nodes_fini(&tree->nodes);
	hwt_calls_fini(&tree->calls);
}
