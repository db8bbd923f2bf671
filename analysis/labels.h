/* Finds the functions that an output will show, so that namesakes get labels (symbols/naming.h). */
#pragma once

#include "analysis/call_tree.h"
#include "analysis/profile.h"

enum hwt_status hwt_label_profile(const struct hwt_profile *profile, struct hwt_error *err);

/* The tree must be complete. */
enum hwt_status hwt_label_call_tree(const struct hwt_call_tree *tree, struct hwt_error *err);

/*
 * For an output that is written while the calls are decoded. Only a pass beforehand can say whether
 * a namesake will follow, and one that just counts takes a small part of the time.
 */
enum hwt_status hwt_label_calls(struct hwt_flow *flow, struct hwt_error *err);

/* The same, in one pass with another aggregator. */
enum hwt_status hwt_label_calls_beside(struct hwt_flow *flow, struct hwt_aggregator other,
				       struct hwt_error *err);
