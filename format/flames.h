/* A call tree as folded stacks, and as a flame graph. Weights are instructions, or running time. */
#pragma once

#include "analysis/call_tree.h"

enum hwt_status hwt_write_folded(const struct hwt_call_tree *tree, bool by_time,
				 struct hwt_output *out, struct hwt_error *err);

/* One SVG file that needs nothing else. */
enum hwt_status hwt_write_flame_graph(const struct hwt_call_tree *tree, bool by_time,
				      const char *title, struct hwt_output *out,
				      struct hwt_error *err);
