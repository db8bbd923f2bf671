#include "analysis/stack_profile.h"

#include "analysis/labels.h"
#include "base/numbers.h"
#include "flow/stacks/resolution.h"

static void charge(struct hwt_stack_profile *profile, uint32_t node, struct hwt_cost cost)
{
	profile->tree.nodes.items[node].weight +=
		profile->by_time ? cost.running : cost.instructions;
}

static enum hwt_status enter(void *context, void *state, const struct hwt_call_thread *thread,
			     struct hwt_error *err)
{
	struct hwt_call_tree *tree = &((struct hwt_stack_profile *)context)->tree;
	const struct hwt_call *call = hwt_current_call(thread);
	struct hwt_tree_path *path = state;

	if (!path->is_in_tree)
		HWT_TRY(hwt_vec_add(&tree->paths, path, err));
	path->is_in_tree = true;
	HWT_TRY(hwt_call_tree_reserve(tree, 2, err));
	if (!path->nodes.count)
		HWT_TRY(hwt_vec_add(&path->nodes, hwt_call_tree_add_base(tree), err));

	uint32_t node = hwt_tree_path_innermost(path);
	if (call->entry == HWT_REVEALED)
		path->nodes.items[0] = hwt_call_tree_reveal(tree, node, call->function);
	else
		node = hwt_call_tree_child(tree, node, call->function);
	return hwt_vec_add(&path->nodes, node, err);
}

static enum hwt_status leave(void *context, void *state, const struct hwt_call_thread *thread,
			     const struct hwt_ended_call *ended, struct hwt_error *err)
{
	struct hwt_tree_path *path = state;

	(void)thread, (void)err;
	charge(context, hwt_tree_path_innermost(path), ended->unreported_self);
	path->nodes.count--;
	return HWT_OK;
}

static enum hwt_status add_summary(void *context, void *state,
				   const struct hwt_call_summary *summary, struct hwt_error *err)
{
	struct hwt_stack_profile *profile = context;
	const struct hwt_summary_node *nodes = hwt_summary_nodes(summary);

	HWT_TRY(hwt_call_tree_reserve(&profile->tree, summary->node_count, err));
	if (!hwt_vec_reserve(&profile->summary_nodes, summary->node_count))
		return hwt_no_memory(err);

	uint32_t *in_tree = profile->summary_nodes.items;
	in_tree[0] = hwt_tree_path_innermost(state);
	for (size_t i = 1; i < summary->node_count; i++) {
		in_tree[i] = hwt_call_tree_child(&profile->tree, in_tree[nodes[i].parent],
						 nodes[i].function);
		charge(profile, in_tree[i], hwt_cost_of(nodes[i].self));
	}
	return HWT_OK;
}

enum hwt_status hwt_stack_profile_collect(struct hwt_stack_profile *profile, struct hwt_flow *flow,
					  struct hwt_error *err)
{
	const struct hwt_call_ops ops = {
		.state_size = sizeof(struct hwt_tree_path),
		.state_fini = hwt_tree_path_fini,
		.enter = enter,
		.leave = leave,
		.summary = add_summary,
		.drop = hwt_tree_path_drop,
		.ignores_times = !profile->by_time && !hwt_stacks_depend_on_times(flow->recording),
	};
	struct hwt_notes *notes = &flow->recording->notes;

	HWT_TRY(hwt_call_tree_init(&profile->tree, HWT_MOST_STACKS, err));
	HWT_TRY(hwt_aggregate_one(flow, (struct hwt_aggregator){ profile, .calls = &ops }, err));
	HWT_TRY(hwt_call_tree_complete(&profile->tree, err));
	HWT_TRY(hwt_label_call_tree(&profile->tree, err));
	if (profile->tree.was_too_deep)
		hwt_note(notes, HWT_NOTE_NOTICE, HWT_TOO_DEEP, HWT_TREE_DEEPEST);
	if (profile->tree.was_too_large)
		hwt_note(notes, HWT_NOTE_NOTICE,
			 "there are more than %s distinct stacks, so the lightest are counted in "
			 "their callers",
			 hwt_group_digits(HWT_MOST_STACKS).text);
	return HWT_OK;
}

void hwt_stack_profile_fini(struct hwt_stack_profile *profile)
{
	hwt_call_tree_fini(&profile->tree);
	hwt_vec_fini(&profile->summary_nodes);
}
