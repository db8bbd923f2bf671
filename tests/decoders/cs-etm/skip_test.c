#include <stdlib.h>

#include "decoders/cs-etm/skip.h"
#include "tests/support/unit.h"

/* Appends an atom or a plain address, whose payload may look like any header. Returns its size. */
static size_t put_common_packet(uint8_t *to, unsigned *seed)
{
	static const struct {
		uint8_t header, size;
	} packets[] = { { 0xf6, 1 }, { 0xc0, 1 }, { 0xff, 1 }, { 0x90, 1 },
			{ 0x92, 1 }, { 0x95, 2 }, { 0x96, 2 }, { 0x9a, 5 },
			{ 0x9b, 5 }, { 0x9d, 9 }, { 0x9e, 9 } };
	size_t kind = (size_t)rand_r(seed) % HWT_COUNT(packets), size = packets[kind].size;

	for (size_t i = 1; i < 9; i++)
		to[i] = (uint8_t)rand_r(seed);
	to[0] = packets[kind].header;
	return size + (size == 2 && to[1] & 0x80);
}

TEST(a_timing_packet_is_skipped_as_far_as_it_is_read)
{
	unsigned seed = 1, skipped = 0;

	for (size_t round = 0; round < 20000; round++) {
		struct hwt_etm_cpu cpu = { .idr0 = (uint32_t)(round % 2) << 29 };
		uint8_t trace[32] = { (uint8_t)(rand_r(&seed) % 0x22) };
		struct hwt_etm_reader reader = { hwt_cursor_over(trace, sizeof(trace)), &cpu,
						 .timestamp = HWT_BIT(63) };

		for (size_t i = 1; i < sizeof(trace); i++)
			trace[i] = (uint8_t)rand_r(&seed);

		struct hwt_cursor first = reader.packets;
		size_t size = hwt_etm_timing_size(hwt_cursor_u64(&first), &cpu);
		enum hwt_etm_packet_kind kind = hwt_etm_read_packet(&reader).kind;

		if (!size)
			continue;
		assert_true(kind == HWT_ETM_TIMESTAMP || kind == HWT_ETM_CYCLES);
		assert_ptr_equal(reader.packets.at, trace + size);
		skipped++;
	}
	assert_in_range(skipped, 12000, 13500); /* 22 of the 34 headers, less a few long packets */
}

TEST(both_ways_stop_at_the_first_other_packet)
{
	static const uint8_t others[] = { 0x00, 0x02, 0x06, 0x81, 0x93, 0x97, 0x9c, 0x9f, 0xbf };
	unsigned seed = 1;

	for (size_t round = 0; round < 5000; round++) {
		uint8_t trace[512] = { 0 };
		size_t size = 0;

		for (size_t i = 0; i < round % 50; i++)
			size += put_common_packet(trace + size, &seed);
		trace[size] = others[round % HWT_COUNT(others)];

		struct hwt_cursor packets = hwt_cursor_over(trace, sizeof(trace));
		assert_ptr_equal(hwt_etm_skip_common_packets(packets), trace + size);
		assert_ptr_equal(hwt_etm_skip_common_packets_slowly(packets), trace + size);
	}
}
