/* Steps over atoms and plain addresses, which are nearly all of a trace, without parsing them. */
#pragma once

#include "decoders/cs-etm/packet.h"

/*
 * Like hwt_etm_read_packet(), but much faster as it may first pass over those. That leaves later
 * addresses wrong. After an error there is nothing left to read.
 */
struct hwt_etm_packet hwt_etm_read_rare_packet(struct hwt_etm_reader *reader);

/* Returns the start of a packet: the first of another kind, or one near the end of `packets`. */
const uint8_t *hwt_etm_skip_common_packets(struct hwt_cursor packets);

/* The same without vector instructions. */
const uint8_t *hwt_etm_skip_common_packets_slowly(struct hwt_cursor packets);
