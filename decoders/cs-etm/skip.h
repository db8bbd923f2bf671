/* Steps over atoms and plain addresses, which are nearly all of a trace, without parsing them. */
#pragma once

#include "base/cursor.h"

/* Returns the start of a packet: the first of another kind, or one near the end of `packets`. */
const uint8_t *hwt_etm_skip_common_packets(struct hwt_cursor packets);

/* The same without vector instructions. */
const uint8_t *hwt_etm_skip_common_packets_slowly(struct hwt_cursor packets);
