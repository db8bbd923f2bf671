/*
 * With perf's timestamps, Linux has the unit send one as often as it can. On Neoverse N1 that is
 * after three atoms in five, or after their target, and each takes two to five bytes.
 */
#include "bench/densify.h"
#include "record/emulate/etm_writer.h"

#define TICKS_BETWEEN \
	4 /* at most; a thousand blocks take the emulator longer than that adds up to */

struct densifier {
	struct hwt_etm_writer writer;
	uint64_t *seed;
	uint64_t ticks; /* 0 from a Trace Info up to its first timestamp */
	bool is_due;
};

/* Hardware's clock is finer than the emulator's, so more of each timestamp's bytes change. */
static void put_timestamp(struct densifier *d)
{
	struct hwt_buffer *out = d->writer.out;
	unsigned changed_groups = pick(d->seed, 4);

	hwt_etm_flush_atoms(&d->writer);

	size_t header = out->size;
	if (d->writer.timestamp)
		d->writer.timestamp ^= HWT_BIT(7 * changed_groups);
	hwt_etm_put_timestamp(&d->writer, d->ticks);
	if (d->writer.counts_cycles && !out->failed) {
		out->bytes[header] |= 1; /* it has the cycles since the last count */
		hwt_buffer_u8(out, pick(d->seed, 128));
	}
}

static void put_due_timestamp(struct densifier *d)
{
	if (!d->is_due || !d->ticks)
		return;
	d->is_due = false;
	d->ticks += pick(d->seed, TICKS_BETWEEN);
	put_timestamp(d);
}

static void put_atoms(struct densifier *d, uint32_t atoms)
{
	for (; atoms > 1; atoms >>= 1) {
		put_due_timestamp(d);
		if (pick(d->seed, 3))
			hwt_etm_flush_atoms(&d->writer);
		hwt_etm_put_atom(&d->writer, atoms & 1);
		d->is_due = pick(d->seed, 5) < 3;
	}
}

void densify_etm(struct hwt_cursor sparse, const struct hwt_etm_cpu *cpu, uint64_t *seed,
		 struct hwt_buffer *dense)
{
	struct hwt_etm_reader reader = { .packets = sparse, .cpu = cpu };
	struct densifier d = { .seed = seed };

	hwt_etm_writer_init(&d.writer, dense, false);
	d.writer.counts_cycles = cpu->config & HWT_TRCCONFIGR_CYCLE_COUNTS;
	while (hwt_cursor_left(&reader.packets)) {
		struct hwt_etm_packet packet = hwt_etm_read_packet(&reader);

		if (packet.kind == HWT_ETM_ATOMS) {
			put_atoms(&d, packet.atoms);
		} else if (packet.kind == HWT_ETM_TIMESTAMP) {
			d.ticks = hwt_max(d.ticks, packet.value);
			put_timestamp(&d);
		} else {
			hwt_etm_flush_atoms(&d.writer);
			hwt_buffer_put(dense, packet.at, (size_t)(reader.packets.at - packet.at));
		}
		if (packet.kind == HWT_ETM_TRACE_INFO)
			d.ticks = d.writer.timestamp = 0;
	}
	hwt_etm_flush_atoms(&d.writer);
}
