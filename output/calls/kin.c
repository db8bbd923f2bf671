#include "output/calls/kin.h"

static struct hwt_kin *obtain(struct hwt_kinship *kinship, const struct hwt_function *function)
{
	return hwt_map_obtain(&kinship->by_function, (uintptr_t)function->image,
			      (uintptr_t)function->symbol, &kinship->arena, sizeof(struct hwt_kin));
}

/* NULL if memory ran out. */
static struct hwt_link *link_between(struct hwt_kinship *kinship, const struct hwt_function *caller,
				     const struct hwt_function *callee)
{
	struct hwt_link *link = hwt_map_obtain(&kinship->links, (uintptr_t)caller,
					       (uintptr_t)callee, &kinship->arena, sizeof(*link));
	struct hwt_kin *above = caller ? obtain(kinship, caller) : NULL,
		       *below = obtain(kinship, callee);

	if (!link || link->callee || !caller)
		return link;
	link->caller = caller;
	link->callee = callee;
	return above && below && hwt_vec_push(&above->callees, link) &&
			       hwt_vec_push(&below->callers, link)
		       ? link
		       : NULL;
}

static enum hwt_status add_children(struct hwt_kinship *kinship, const struct hwt_node *parent,
				    struct hwt_error *err)
{
	hwt_tree_each_child(node, &kinship->tree, parent) {
		struct hwt_link *link = link_between(kinship, parent->function, node->function);
		struct hwt_kin *kin = obtain(kinship, node->function);

		if (!link || !kin)
			return hwt_no_memory(err);
		link->calls += node->calls;
		hwt_cost_add(&kin->self, &node->self);
		if (!link->open++)
			hwt_cost_add(&link->inclusive, &node->inclusive);
		if (!kin->open++)
			hwt_cost_add(&kin->inclusive, &node->inclusive);
		HWT_TRY(add_children(kinship, node, err));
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
	return x->caller != y->caller ? hwt_compare(x->caller->number, y->caller->number)
				      : hwt_compare(x->callee->number, y->callee->number);
}

enum hwt_status hwt_kinship_find(struct hwt_kinship *kinship, struct hwt_flow *flow,
				 struct hwt_error *err)
{
	HWT_TRY(hwt_call_tree_grow(&kinship->tree, flow, err));
	HWT_TRY(add_children(kinship, kinship->tree.nodes.list.items, err));
	hwt_map_each(entry, &kinship->by_function) {
		struct hwt_kin *kin = entry->value;

		hwt_vec_sort(&kin->callers, by_weight);
		hwt_vec_sort(&kin->callees, by_weight);
	}
	return HWT_OK;
}

void hwt_kinship_fini(struct hwt_kinship *kinship)
{
	hwt_map_each(entry, &kinship->by_function) {
		struct hwt_kin *kin = entry->value;

		hwt_vec_fini(&kin->callers);
		hwt_vec_fini(&kin->callees);
	}
	hwt_map_fini(&kinship->by_function);
	hwt_map_fini(&kinship->links);
	hwt_arena_fini(&kinship->arena);
	hwt_call_tree_fini(&kinship->tree);
}
