/*
 * Works out, for every byte of some trace at once, how long a packet that started there would be.
 * A loop then gets from one packet to the next with one load, where a table would need two.
 */
#pragma once

#include "decoders/intel-pt/packet.h"

#define HWT_PT_SIZES_AT_ONCE 16

/*
 * Gives the sizes of short TNTs, PADs, MTCs, CYCs of up to two bytes and TIPs of up to seven, and 0
 * for any other packet. `count` is a multiple of HWT_PT_SIZES_AT_ONCE, and so many zeros follow.
 * Sizes are 0 near the end of `packets` too, so eight bytes can be read wherever one is not.
 */
void hwt_pt_size_packets(struct hwt_cursor packets, size_t count, uint8_t *sizes);
