/*
 * Real Intel PT has a CYC before every TNT, TIP and MTC. It has an MTC for every 30 TNTs and TIPs
 * at the default period, and for every two at the shortest. PADs keep a longer packet and its CYC
 * within eight aligned bytes.
 */
#include "bench/densify.h"
#include "decoders/intel-pt/packet.h"

#define ALIGNMENT 8

struct densifier {
	uint64_t *seed;
	struct hwt_buffer *out;
	bool has_cycles;
};

/* Puts a packet with its CYC. Most counts fit in one byte, but not that of a cache miss. */
static void put_packet(struct densifier *d, const uint8_t *bytes, size_t size, bool is_late)
{
	size_t cyc_size = d->has_cycles ? 1 + is_late : 0, whole = cyc_size + size;
	unsigned cyc = (1 + pick(d->seed, 31)) << 3 | (is_late ? 2 << 8 | 7 : 3);

	while (size > 1 && whole <= ALIGNMENT && d->out->size % ALIGNMENT + whole > ALIGNMENT)
		hwt_buffer_u8(d->out, HWT_PT_OP_PAD);
	hwt_buffer_uint(d->out, cyc, cyc_size);
	hwt_buffer_put(d->out, bytes, size);
}

void densify_pt(struct hwt_cursor sparse, const struct hwt_pt_metadata *pt, uint64_t *seed,
		struct hwt_buffer *dense)
{
	unsigned between_mtcs = (4u << hwt_pt_setting(pt, HWT_PT_CONFIG_MTC_PERIOD)) - 2;
	struct densifier d = { seed, dense, pt->config & HWT_PT_CONFIG_CYC };
	struct hwt_pt_parser parser = { 0 };
	const uint8_t *last_mtc = NULL;

	while (hwt_cursor_left(&sparse)) {
		const uint8_t *start = sparse.at;
		enum hwt_pt_kind kind = hwt_pt_read_packet(&parser, &sparse).kind;
		size_t size = (size_t)(sparse.at - start);

		if (kind == HWT_PT_MTC || kind == HWT_PT_TMA)
			last_mtc = kind == HWT_PT_MTC ? start : NULL;
		if (kind != HWT_PT_TNT && kind != HWT_PT_TIP) {
			hwt_buffer_put(dense, start, size);
			continue;
		}

		/* An MTC that repeats the last takes no time, so later times stay right. */
		if (last_mtc && !pick(seed, between_mtcs))
			put_packet(&d, last_mtc, HWT_PT_MTC_SIZE, true);
		put_packet(&d, start, size, !pick(seed, 6));
	}
}
