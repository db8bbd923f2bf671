/* Intel PT snapshots and AUX samples look at one ring again and again, and may see the same bytes.
 */
#pragma once

#include "aux/fragments.h"

/*
 * Cuts from each buffer what the one before it has, and marks it as continuing that one.
 * `are_disjoint` says that the recorder has seen to this, and left only the joining.
 */
enum hwt_status hwt_remove_overlap(struct hwt_fragments *fragments,
				   const struct hwt_metadata *metadata, const struct hwt_file *file,
				   bool are_disjoint, struct hwt_error *err);
