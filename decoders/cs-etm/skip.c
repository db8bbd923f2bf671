#include "decoders/cs-etm/skip.h"

/* A few atom packets, and the plain address after them if there is one. */
struct run {
	size_t atom_packets, size;
};

/* Which packet comes next cannot be predicted, so this finds their sizes without branching. */
HWT_INLINE struct run run_in(uint64_t bytes)
{
	const uint64_t top_bits = UINT64_C(0x808080808080), limit = HWT_BIT(55);
	unsigned atoms = (unsigned)__builtin_ctzll((~(bytes & bytes << 1) & top_bits) | limit) / 8;
	uint64_t next = bytes >> 8 * atoms;
	bool is_longer = ((uint8_t)(next - HWT_ETM_OP_ADDRESS_SHORT) < 2) & (next >> 15);

	return (struct run){ atoms, atoms + is_longer + hwt_etm_address_sizes[(uint8_t)next] };
}

const uint8_t *hwt_etm_skip_common_packets_slowly(struct hwt_cursor packets)
{
	for (size_t size = 1; size && hwt_cursor_left(&packets) >= 2 * sizeof(uint64_t);) {
		struct hwt_cursor ahead = packets;

		size = run_in(hwt_cursor_u64(&ahead)).size;
		packets.at += size;
	}
	return packets.at;
}

const uint8_t *hwt_etm_skip_to_count(struct hwt_cursor packets, const uint8_t **last_atoms)
{
	const uint8_t *last = *last_atoms;

	for (size_t size = 1; size && hwt_cursor_left(&packets) >= 3 * sizeof(uint64_t);) {
		struct hwt_cursor ahead = packets;
		struct run run = run_in(hwt_cursor_u64(&ahead));

		last = run.atom_packets ? packets.at + run.atom_packets - 1 : last;
		ahead.at = packets.at + run.size;
		size = run.size + hwt_etm_timestamp_size(hwt_cursor_u64(&ahead));
		packets.at += size;
	}
	*last_atoms = last;
	return packets.at;
}

#ifdef __x86_64__
#include <tmmintrin.h>

typedef uint8_t block __attribute__((vector_size(16)));

/* All ones for each header that is one of the `count` from `first` on. */
HWT_INLINE block is_among(block headers, uint8_t first, uint8_t count)
{
	return (block)(headers - first < count);
}

/* The size that a packet would have at each byte, or 0 if it would be of another kind. */
HWT_INLINE block sizes_at(struct hwt_cursor bytes)
{
	struct hwt_cursor shifted = { .at = bytes.at + 1, .end = bytes.end };
	block headers, next;

	hwt_cursor_read(&bytes, &headers, sizeof(headers));
	hwt_cursor_read(&shifted, &next, sizeof(next));
	return ((block)(headers >= HWT_ETM_OP_FIRST_ATOM) & 1) |
	       (is_among(headers, HWT_ETM_OP_ADDRESS_MATCH, HWT_ETM_HISTORY) & 1) |
	       (is_among(headers, HWT_ETM_OP_ADDRESS_SHORT, 2) & (2 + (next >> 7))) |
	       (is_among(headers, HWT_ETM_OP_ADDRESS_32, 2) & 5) |
	       (is_among(headers, HWT_ETM_OP_ADDRESS_64, 2) & 9);
}

/*
 * Where a packet starts depends on all before it, so the loop above waits for each in turn. This
 * one finds, for every byte of a block at once, where the packets from there on would leave the
 * block, by pointer jumping. Only one lookup for each block then waits for the block before.
 */
__attribute__((target("ssse3"))) static const uint8_t *skip_blocks(struct hwt_cursor packets)
{
	const block offsets = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 };
	size_t start = 0;

	for (; hwt_cursor_left(&packets) >= 2 * sizeof(block); packets.at += sizeof(block)) {
		block ends = offsets + sizes_at(packets);

		/* An offset past the block gets its top bit set, for which a shuffle gives 0. */
		for (size_t steps = 1; steps < sizeof(block); steps *= 2)
			ends = (block)_mm_max_epu8(
				(__m128i)ends,
				_mm_shuffle_epi8((__m128i)ends, (__m128i)(ends + 0x70)));
		if (ends[start] < sizeof(block))
			return packets.at + ends[start];
		start = ends[start] - sizeof(block);
	}
	return packets.at + start;
}
#endif

const uint8_t *hwt_etm_skip_common_packets(struct hwt_cursor packets)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("ssse3"))
		return skip_blocks(packets);
#endif
	return hwt_etm_skip_common_packets_slowly(packets);
}

struct hwt_etm_packet hwt_etm_read_rare_packet(struct hwt_etm_reader *reader)
{
	struct hwt_cursor *packets = &reader->packets;

	packets->at = hwt_etm_skip_common_packets(*packets);

	struct hwt_etm_packet packet = hwt_etm_read_packet(reader);
	if (hwt_etm_is_error(packet.kind))
		*packets = (struct hwt_cursor){ .at = packets->end, .end = packets->end };
	return packet;
}
