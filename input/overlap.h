/*
 * Removes duplicate trace. Intel PT snapshots and AUX samples copy the same ring again and again,
 * so one buffer may repeat the end of the one before.
 */
#pragma once

#include "aux/fragments.h"

/*
 * Cuts from each buffer the bytes that the one before also has, and marks it as continuing that
 * one. `are_disjoint` says that the recorder already removed the overlap between snapshots, so they
 * need only be joined.
 */
enum hwt_status hwt_remove_overlap(struct hwt_fragments *fragments,
				   const struct hwt_metadata *metadata, const struct hwt_file *file,
				   bool are_disjoint, struct hwt_error *err);
