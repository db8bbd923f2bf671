/*
 * Internal to aux/: makes fragments from a ring of CoreSight trace. The trace starts afresh with
 * each AUX record, so each record gives one fragment. Bytes outside the records are only filler.
 */
#pragma once

#include "aux/builder.h"

enum hwt_status hwt_add_coresight_ring(struct hwt_fragment_builder *b,
				       const struct hwt_ring_entries *ring, struct hwt_error *err);
