/*
 * Real Intel PT has a CYC before every TNT, TIP and MTC. It has an MTC for every 30 TNTs and TIPs
 * at the default period, and for every two at the shortest. PADs keep a TIP within eight aligned
 * bytes.
 */
#include "bench/densify.h"
#include "decoders/intel-pt/packet.h"

#define ALIGNMENT 8

/* Most counts fit in one byte, but not those of a cache miss, or of the wait for an MTC. */
static void put_cycles(bool is_long, uint64_t *seed, struct hwt_buffer *out)
{
	unsigned first = (1 + pick(seed, 31)) << 3 | 3;

	if (is_long)
		hwt_buffer_uint(out, first | 4 | 2 << 8, 2);
	else
		hwt_buffer_u8(out, first);
}

/* An MTC that repeats the last one's count takes no time, so later times stay right. */
static void put_timing(const struct hwt_pt_metadata *pt, int last_mtc, uint64_t *seed,
		       struct hwt_buffer *out)
{
	unsigned between_mtcs = (4u << hwt_pt_setting(pt, HWT_PT_CONFIG_MTC_PERIOD)) - 2;
	bool has_cycles = pt->config & HWT_PT_CONFIG_CYC;

	if (last_mtc != HWT_NONE && !pick(seed, between_mtcs)) {
		if (has_cycles)
			put_cycles(true, seed, out);
		hwt_pt_put_pair(out, HWT_PT_OP_MTC, (unsigned)last_mtc);
	}
	if (has_cycles)
		put_cycles(!pick(seed, 8), seed, out);
}

void densify_pt(struct hwt_cursor sparse, const struct hwt_pt_metadata *pt, uint64_t *seed,
		struct hwt_buffer *dense)
{
	struct hwt_pt_parser parser = { 0 };
	int last_mtc = HWT_NONE;

	while (hwt_cursor_left(&sparse)) {
		const uint8_t *start = sparse.at;
		struct hwt_pt_packet packet = hwt_pt_read_packet(&parser, &sparse);
		size_t size = (size_t)(sparse.at - start);

		if (packet.kind == HWT_PT_MTC)
			last_mtc = (int)packet.value;
		if (packet.kind == HWT_PT_TMA)
			last_mtc = HWT_NONE;
		if (packet.kind == HWT_PT_TNT || packet.kind == HWT_PT_TIP)
			put_timing(pt, last_mtc, seed, dense);
		while (packet.kind == HWT_PT_TIP && size <= ALIGNMENT &&
		       dense->size % ALIGNMENT + size > ALIGNMENT)
			hwt_buffer_u8(dense, HWT_PT_OP_PAD);
		hwt_buffer_put(dense, start, size);
	}
}
