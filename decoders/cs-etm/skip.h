/*
 * Steps over packets without parsing them: atoms and plain addresses, which are nearly all of most
 * traces, and timing packets, which can be most of the rest.
 */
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

/* The same, but it passes timestamps too. `*last_atoms` becomes the last atom packet passed. */
const uint8_t *hwt_etm_skip_to_count(struct hwt_cursor packets, const uint8_t **last_atoms);

/* These take a packet's first eight bytes. They give 0 if it is longer, or of another kind. */

/* Where a field of up to `longest` bytes ends, if it starts at an offset that is not 0. */
HWT_INLINE size_t hwt_etm_field_end(uint64_t bytes, size_t start, size_t longest)
{
	uint64_t ends = (~(bytes >> 8 * start) & UINT64_C(0x8080808080808080)) | HWT_BIT(63);
	size_t size = (unsigned)__builtin_ctzll(ends) / 8 + 1;

	return start && size <= longest ? start + size : 0;
}

HWT_INLINE size_t hwt_etm_timestamp_size(uint64_t bytes)
{
	if ((uint8_t)bytes == HWT_ETM_OP_TIMESTAMP)
		return hwt_etm_field_end(bytes, 1, 7);
	if ((uint8_t)bytes == HWT_ETM_OP_TIMESTAMP + 1) /* with cycles */
		return hwt_etm_field_end(bytes, hwt_etm_field_end(bytes, 1, 4), 3);
	return 0;
}

/* Of a timestamp or a cycle count. */
HWT_INLINE size_t hwt_etm_timing_size(uint64_t bytes, const struct hwt_etm_cpu *cpu)
{
	uint8_t header = (uint8_t)bytes;

	if (header < HWT_ETM_OP_CYCLES_2 || header > HWT_ETM_OP_LAST_CYCLES)
		return hwt_etm_timestamp_size(bytes);
	if (header >= HWT_ETM_OP_CYCLES_3)
		return 1;
	if (header < HWT_ETM_OP_CYCLES_1)
		return 2;

	size_t size = hwt_etm_cycles_commit(cpu) ? hwt_etm_field_end(bytes, 1, 4) : 1;
	return header & 1 ? size : hwt_etm_field_end(bytes, size, 3);
}
