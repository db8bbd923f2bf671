/*
 * A call tree as folded stacks: a line for each stack, with its instructions or running time.
 *
 * Each line repeats all its callers. So a compiler or a JavaScript engine, which recurses through
 * functions with long names, makes a gigabyte of lines that are far too light to be drawn. Past a
 * limit, the lightest of the long lines are counted in their callers.
 */
#include "base/causes.h"
#include "base/numbers.h"
#include "format/exports.h"
#include "format/names.h"

#define LONG_LINE 512
#define MOST_IN_LONG_LINES HWT_MIB(64)
#define KEPT_IN_LONG_LINES HWT_MIB(16) /* of those that pass it */

struct writer {
	const struct hwt_call_tree *tree;
	struct hwt_output *out;
	struct hwt_buffer stack;
	uint64_t least_weight; /* of a long line's stack, with its callees */
};

/* The bytes in long lines. */
struct sizes {
	uint64_t whole;	      /* if all are written */
	uint64_t by_bits[65]; /* at most, by the number of bits in their stacks' weights */
};

static size_t length_with(size_t length, const struct hwt_node *node)
{
	return length + strlen(hwt_function_label(node->function)) + 1;
}

static void measure(const struct hwt_call_tree *tree, const struct hwt_node *parent, size_t common,
		    struct sizes *sizes)
{
	hwt_tree_each_child(node, tree, parent) {
		size_t length = length_with(common, node);

		if (length > LONG_LINE && node->weight) {
			sizes->whole += hwt_node_self_weight(tree, node) ? length : 0;
			sizes->by_bits[64 - __builtin_clzll(node->weight)] += length;
		}
		measure(tree, node, length, sizes);
	}
}

/* The least power of two that leaves few enough, or 0 if all lines fit. */
static uint64_t find_least_weight(const struct hwt_call_tree *tree)
{
	struct sizes sizes = { 0 };
	size_t bits = 63;

	measure(tree, tree->nodes.items, 0, &sizes);
	if (sizes.whole <= MOST_IN_LONG_LINES)
		return 0;
	for (uint64_t kept = 0; bits && (kept += sizes.by_bits[bits]) <= KEPT_IN_LONG_LINES;)
		bits--;
	return HWT_BIT(bits);
}

/* `common` is the length of its caller's stack; an outermost function has none to be counted in. */
static bool has_line(const struct writer *w, const struct hwt_node *node, size_t common)
{
	return node->weight >= w->least_weight || !common || length_with(common, node) <= LONG_LINE;
}

static enum hwt_status write_children(struct writer *w, const struct hwt_node *parent,
				      struct hwt_error *err)
{
	size_t common = w->stack.size;

	hwt_tree_each_child(node, w->tree, parent) {
		uint64_t weight = node->weight;

		if (!has_line(w, node, common))
			continue;
		w->stack.size = common;
		hwt_put_name_without(&w->stack, hwt_function_label(node->function), ";");
		hwt_tree_each_child(callee, w->tree, node)
			weight -= has_line(w, callee, w->stack.size + 1) ? callee->weight : 0;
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
	struct writer w = { data->tree, out,
			    .least_weight = data->options.has_no_size_limit
						    ? 0
						    : find_least_weight(data->tree) };
	enum hwt_status status = write_children(&w, data->tree->nodes.items, err);

	if (w.least_weight)
		hwt_note_for(
			&data->flow->recording->notes, HWT_NOTE_NOTICE,
			HWT_CAUSE_LONG_STACKS_FOLDED,
			"long stacks would take over %zu MiB, so those that weigh less than %s are "
			"counted in their callers",
			MOST_IN_LONG_LINES >> 20, hwt_group_digits(w.least_weight).text);
	hwt_buffer_fini(&w.stack);
	return status;
}
