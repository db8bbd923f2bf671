/*
 * Turns the buffers and AUX records that were collected from a recording into its list of
 * fragments, by the rule that suits each ring's protocol and mode.
 */
#pragma once

#include "aux/fragments.h"

/* Fills in `fragments->list`. The records must be sorted, and any overlap removed. */
enum hwt_status hwt_fragments_complete(struct hwt_fragments *fragments,
				       const struct hwt_metadata *metadata, struct hwt_error *err);

/* For input without perf records: adds a part of the file as one fragment. */
enum hwt_status hwt_fragments_add_bare(struct hwt_fragments *fragments, struct hwt_section bytes,
				       const char *name, bool formatted, struct hwt_error *err);
