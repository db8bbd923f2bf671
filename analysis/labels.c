#include "analysis/labels.h"

#include "symbols/naming.h"

static enum hwt_status label_rows(const struct hwt_profile *profile, bool shows_cold_parts,
				  struct hwt_error *err)
{
	struct hwt_function_list shown HWT_CLEANUP(hwt_function_list_fini) = { 0 };

	hwt_vec_each(row, &profile->functions) {
		const struct hwt_function *parent = shows_cold_parts ? NULL : row->function->parent;

		HWT_TRY(hwt_vec_add(&shown, parent ? parent : row->function, err));
	}
	return hwt_tell_apart(shown.items, shown.count, err);
}

enum hwt_status hwt_label_profile(const struct hwt_profile *profile, struct hwt_error *err)
{
	return label_rows(profile, true, err);
}

static bool is_only_qualified(const struct hwt_function *function)
{
	return function && function->symbol && function->symbol->label &&
	       strcmp(hwt_function_name(function), hwt_function_signature(function)) == 0;
}

static uint64_t hash_of_name(const struct hwt_function *function)
{
	return hwt_hash_bytes(hwt_function_name(function), strlen(hwt_function_name(function)));
}

/*
 * Most programs run two static functions of one name, in the dynamic loader if nowhere else. Their
 * callers tell them apart in a stack, unless one caller calls both. So they keep their plain name,
 * and the folded stacks of different runs and windows can still be added up.
 */
static enum hwt_status drop_needless_qualifiers(const struct hwt_call_tree *tree,
						const struct hwt_function_list *shown,
						struct hwt_error *err)
{
	struct hwt_map by_caller HWT_CLEANUP(hwt_map_fini) = { 0 };
	struct hwt_map clashes HWT_CLEANUP(hwt_map_fini) = { 0 };

	hwt_vec_each(node, &tree->nodes) {
		if (!is_only_qualified(node->function))
			continue;

		uint64_t name = hash_of_name(node->function);
		const struct hwt_node *other = hwt_map_get(&by_caller, name, node->parent);
		if (!(other ? hwt_map_put(&clashes, name, 0, node)
			    : hwt_map_put(&by_caller, name, node->parent, node)))
			return hwt_no_memory(err);
	}
	hwt_vec_each(function, shown) {
		if (is_only_qualified(*function) &&
		    !hwt_map_get(&clashes, hash_of_name(*function), 0))
			(*function)->symbol->label = NULL;
	}
	return HWT_OK;
}

enum hwt_status hwt_label_call_tree(const struct hwt_call_tree *tree, struct hwt_error *err)
{
	struct hwt_function_list shown HWT_CLEANUP(hwt_function_list_fini) = { 0 };
	struct hwt_map seen HWT_CLEANUP(hwt_map_fini) = { 0 };

	hwt_vec_each(node, &tree->nodes) {
		if (!node->function || hwt_map_get(&seen, node->function->id, 0))
			continue;
		if (!hwt_map_put(&seen, node->function->id, 0, node) ||
		    !hwt_vec_push(&shown, node->function))
			return hwt_no_memory(err);
	}
	HWT_TRY(hwt_tell_apart(shown.items, shown.count, err));
	return drop_needless_qualifiers(tree, &shown, err);
}

enum hwt_status hwt_label_calls_beside(struct hwt_flow *flow, struct hwt_aggregator other,
				       struct hwt_error *err)
{
	struct hwt_profile profile HWT_CLEANUP(
		hwt_profile_fini) = { .has_inline = flow->options.has_inline };
	const struct hwt_aggregator both[] = { hwt_profile_aggregator(&profile), other };

	HWT_TRY(hwt_aggregate(flow, both, HWT_COUNT(both), err));
	return label_rows(&profile, false, err);
}

enum hwt_status hwt_label_calls(struct hwt_flow *flow, struct hwt_error *err)
{
	return hwt_label_calls_beside(flow, (struct hwt_aggregator){ 0 }, err);
}
