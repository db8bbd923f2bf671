/* A call tree as folded stacks: a line for each stack, with its instructions or running time. */
#include "format/exports.h"
#include "format/words.h"

struct folder {
	const struct hwt_call_tree *tree;
	bool by_time;
	struct hwt_output *out;
	struct hwt_buffer stack;
};

static enum hwt_status write_children(struct folder *f, const struct hwt_node *parent,
				      struct hwt_error *err)
{
	size_t common = f->stack.size;

	hwt_tree_each_child(node, f->tree, parent) {
		uint64_t weight = hwt_cost_weight(&node->self, f->by_time);

		f->stack.size = common;
		hwt_put_name_without(&f->stack, hwt_function_label(node->function), ";");
		if (weight) {
			hwt_buffer_put(&f->out->pending, f->stack.bytes, f->stack.size);
			hwt_buffer_printf(&f->out->pending, " %" PRIu64 "\n", weight);
			HWT_TRY(hwt_output_spill(f->out, err));
		}
		hwt_buffer_u8(&f->stack, ';');
		HWT_TRY(write_children(f, node, err));
	}
	return hwt_buffer_check(&f->stack, err);
}

enum hwt_status hwt_export_folded(const struct hwt_export_data *data, struct hwt_output *out,
				  struct hwt_error *err)
{
	struct folder f = { .tree = data->tree,
			    .by_time = data->options.weight == HWT_WEIGHT_TIME,
			    .out = out };
	enum hwt_status status = write_children(&f, data->tree->nodes.list.items, err);

	hwt_buffer_fini(&f.stack);
	return status;
}
