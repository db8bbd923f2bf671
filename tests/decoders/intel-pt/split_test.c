/* The shortcuts over common packets, beside hwt_pt_read_packet(). */
#include "decoders/intel-pt/split.h"

#include <stdlib.h>

#include "metadata/pt_errata.h"
#include "tests/support/unit.h"

#define TRACE_SIZE 1024

/* Common packets, whose payloads may look like any header. One in `rarity` is random bytes. */
static void make_trace(uint8_t trace[TRACE_SIZE], int rarity, unsigned *seed)
{
	static const struct {
		uint8_t header, free_bits, second_bits, size;
	} packets[] = {
		{ 0x00, 0x00, 0xff, 1 }, { 0x04, 0xfa, 0xff, 1 }, { 0x80, 0x7e, 0xff, 1 },
		{ 0x03, 0xf8, 0xff, 1 }, { 0xe3, 0x18, 0xff, 1 }, { 0x07, 0xf8, 0x3e, 2 },
		{ 0x59, 0x00, 0xff, 2 }, { 0x2d, 0x00, 0xff, 3 }, { 0x4d, 0x00, 0xff, 5 },
		{ 0x6d, 0x00, 0xff, 7 }, { 0x8d, 0x00, 0xff, 7 }, { 0x00, 0xff, 0xff, 1 },
	};
	const size_t common = HWT_COUNT(packets) - 1;

	for (size_t i = 0; i < TRACE_SIZE; i++)
		trace[i] = (uint8_t)rand_r(seed);
	for (size_t at = 0, kind; at + 1 < TRACE_SIZE; at += packets[kind].size) {
		kind = rand_r(seed) % rarity ? (size_t)rand_r(seed) % common : common;
		trace[at] = packets[kind].header | (trace[at] & packets[kind].free_bits);
		trace[at + 1] &= packets[kind].second_bits;
	}
}

static void check_split(struct hwt_cursor packets, const struct hwt_pt_split *split)
{
	struct hwt_pt_parser parser = { .errata = HWT_PT_SKD007 };
	const uint8_t *start = packets.at;
	uint64_t cycles = 0;
	size_t count = 0;

	while (packets.at < start + split->size) {
		size_t offset = (size_t)(packets.at - start);
		struct hwt_pt_packet packet = hwt_pt_read_packet(&parser, &packets);

		if (packet.kind == HWT_PT_TNT || packet.kind == HWT_PT_TIP) {
			assert_int_equal(split->offsets[count], offset);
			assert_int_equal(split->cycles_before[count++], cycles);
		} else if (packet.kind == HWT_PT_CYC) {
			cycles += packet.value;
		} else {
			assert_true(packet.kind == HWT_PT_PAD || packet.kind == HWT_PT_MTC);
		}
	}
	assert_ptr_equal(packets.at, start + split->size);
	assert_int_equal(split->count, count);
	assert_int_equal(split->cycles, cycles);
}

TEST(a_split_has_what_reading_each_packet_finds)
{
	unsigned seed = 1;
	size_t whole_runs = 0;

	for (size_t round = 0; round < 2000; round++) {
		uint8_t trace[TRACE_SIZE];
		struct hwt_cursor packets = hwt_cursor_over(trace, TRACE_SIZE - round % 900);
		struct hwt_pt_split split;

		make_trace(trace, round % 2 ? 20 : 1000, &seed);
		if (!hwt_pt_split(packets, &split)) {
			print_message("this CPU lacks AVX-512 VBMI2\n");
			skip();
		}
		check_split(packets, &split);
		whole_runs += split.size >= HWT_PT_SPLIT_BYTES;
	}
	assert_true(whole_runs > 300);
}

TEST(the_sums_of_a_split_do_not_overflow)
{
	uint8_t trace[TRACE_SIZE];
	struct hwt_pt_split split;

	for (size_t i = 0; i < TRACE_SIZE; i++)
		trace[i] = i % 2 ? 0x3e : 0xff; /* CYCs of 1,023 cycles */
	if (!hwt_pt_split(hwt_cursor_over(trace, TRACE_SIZE), &split)) {
		print_message("this CPU lacks AVX-512 VBMI2\n");
		skip();
	}
	assert_true(split.size > 0);
	check_split(hwt_cursor_over(trace, TRACE_SIZE), &split);
}

TEST(a_short_cyc_is_what_reading_the_packet_finds)
{
	for (uint64_t start = 0; start < HWT_BIT(17); start++) {
		uint64_t bytes = (start & 0xffff) | (start >> 16 ? HWT_PT_EXT_OVF << 16 : 0);
		struct hwt_cursor c = hwt_cursor_over(&bytes, sizeof(bytes));
		struct hwt_pt_packet packet =
			hwt_pt_read_packet(&(struct hwt_pt_parser){ .errata = HWT_PT_SKD007 }, &c);
		struct hwt_pt_filler cyc = hwt_pt_short_cyc(bytes);
		size_t size = sizeof(bytes) - hwt_cursor_left(&c);
		bool is_short =
			packet.kind == HWT_PT_CYC && size <= 2 && bytes >> 8 != HWT_PT_OVF_BYTES;

		assert_int_equal(cyc.size, is_short ? size : 0);
		assert_int_equal(cyc.cycles, is_short ? packet.value : 0);
	}
}
