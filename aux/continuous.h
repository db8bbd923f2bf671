/*
 * Internal to aux/: makes fragments from a ring whose trace runs on from one buffer and AUX record
 * to the next, as Intel PT's and a QEMU guest's do. A fragment ends only where trace was lost.
 */
#pragma once

#include "aux/builder.h"

enum hwt_status hwt_add_continuous_ring(struct hwt_fragment_builder *b,
					const struct hwt_ring_entries *ring, struct hwt_error *err);
