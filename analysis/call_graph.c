#include "analysis/call_graph.h"

static struct hwt_call_graph_node *obtain(struct hwt_call_graph *call_graph,
					  const struct hwt_function *function)
{
	return hwt_map_obtain(&call_graph->by_function, function->id, 0, &call_graph->arena,
			      sizeof(struct hwt_call_graph_node));
}

/* NULL if memory ran out. */
static struct hwt_link *link_between(struct hwt_call_graph *call_graph,
				     const struct hwt_function *caller,
				     const struct hwt_function *callee)
{
	struct hwt_link *link =
		hwt_map_obtain(&call_graph->links, (uintptr_t)caller, (uintptr_t)callee,
			       &call_graph->arena, sizeof(*link));
	struct hwt_call_graph_node *above = caller ? obtain(call_graph, caller) : NULL,
				   *below = obtain(call_graph, callee);

	if (!link || link->callee || !caller)
		return link;
	link->caller = caller;
	link->callee = callee;
	link->caller_number = hwt_function_number(&call_graph->tree.calls.keeper.functions, caller);
	link->callee_number = hwt_function_number(&call_graph->tree.calls.keeper.functions, callee);
	return above && below && hwt_vec_push(&above->callees, link) &&
			       hwt_vec_push(&below->callers, link)
		       ? link
		       : NULL;
}

static enum hwt_status add_children(struct hwt_call_graph *call_graph,
				    const struct hwt_node *parent, struct hwt_error *err)
{
	hwt_tree_each_child(node, &call_graph->tree, parent) {
		struct hwt_link *link = link_between(call_graph, parent->function, node->function);
		struct hwt_call_graph_node *kin = obtain(call_graph, node->function);

		if (!link || !kin)
			return hwt_no_memory(err);
		link->calls += node->calls;
		hwt_cost_add(&kin->self, &node->self);
		if (!link->open++)
			hwt_cost_add(&link->inclusive, &node->inclusive);
		if (!kin->open++)
			hwt_cost_add(&kin->inclusive, &node->inclusive);
		HWT_TRY(add_children(call_graph, node, err));
		link->open--;
		kin->open--;
	}
	return HWT_OK;
}

static int by_weight(const void *a, const void *b)
{
	const struct hwt_link *x = *(struct hwt_link *const *)a, *y = *(struct hwt_link *const *)b;

	if (x->inclusive.instructions != y->inclusive.instructions)
		return hwt_compare(y->inclusive.instructions, x->inclusive.instructions);
	return x->caller != y->caller ? hwt_compare(x->caller_number, y->caller_number)
				      : hwt_compare(x->callee_number, y->callee_number);
}

enum hwt_status hwt_call_graph_find(struct hwt_call_graph *call_graph, struct hwt_flow *flow,
				    struct hwt_error *err)
{
	HWT_TRY(hwt_call_tree_grow(&call_graph->tree, flow, err));
	HWT_TRY(add_children(call_graph, call_graph->tree.nodes.list.items, err));
	hwt_map_each(entry, &call_graph->by_function) {
		struct hwt_call_graph_node *kin = entry->value;

		hwt_vec_sort(&kin->callers, by_weight);
		hwt_vec_sort(&kin->callees, by_weight);
	}
	return HWT_OK;
}

void hwt_call_graph_fini(struct hwt_call_graph *call_graph)
{
	hwt_map_each(entry, &call_graph->by_function) {
		struct hwt_call_graph_node *kin = entry->value;

		hwt_vec_fini(&kin->callers);
		hwt_vec_fini(&kin->callees);
	}
	hwt_map_fini(&call_graph->by_function);
	hwt_map_fini(&call_graph->links);
	hwt_arena_fini(&call_graph->arena);
	hwt_call_tree_fini(&call_graph->tree);
}
