/* A call tree as folded stacks: a line for each stack, with its instructions or running time. */
#include "format/exports.h"
#include "format/names.h"

struct writer {
	const struct hwt_call_tree *tree;
	struct hwt_output *out;
	struct hwt_buffer stack;
};

static enum hwt_status write_children(struct writer *w, const struct hwt_node *parent,
				      struct hwt_error *err)
{
	size_t common = w->stack.size;

	hwt_tree_each_child(node, w->tree, parent) {
		uint64_t weight = hwt_node_self_weight(w->tree, node);

		w->stack.size = common;
		hwt_put_name_without(&w->stack, hwt_function_label(node->function), ";");
		if (weight) {
			hwt_buffer_put(&w->out->pending, w->stack.bytes, w->stack.size);
			hwt_buffer_printf(&w->out->pending, " %" PRIu64 "\n", weight);
			HWT_TRY(hwt_output_spill(w->out, err));
		}
		hwt_buffer_u8(&w->stack, ';');
		HWT_TRY(write_children(w, node, err));
	}
	return hwt_buffer_check(&w->stack, err);
}

enum hwt_status hwt_export_folded(const struct hwt_export_data *data, struct hwt_output *out,
				  struct hwt_error *err)
{
	struct writer w = { .tree = data->tree, .out = out };
	enum hwt_status status = write_children(&w, data->tree->nodes.items, err);

	hwt_buffer_fini(&w.stack);
	return status;
}
