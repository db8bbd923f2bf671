/*
 * densify IN OUT
 *
 * Copies a recording of Intel PT on one CPU, adding as many timing packets as real hardware sends
 * at its finest: for every two TNTs or TIPs, three CYCs and an MTC. The flow stays the same.
 */
#include <fcntl.h>
#include <stdio.h>

#include "decoders/intel-pt/packet.h"
#include "input/open.h"
#include "perfdata/walk.h"

struct copy {
	struct hwt_recording recording;
	struct hwt_record_walk walk;
	struct hwt_perf_writer writer;
	struct hwt_buffer sparse, dense;
	uint64_t offset, seed;
	uint8_t last_mtc;
};

static void add_timing(struct copy *c)
{
	c->seed = c->seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);

	uint8_t cycles = (uint8_t)(c->seed >> 56 << 3);
	if (c->seed >> 40 & 1) {
		hwt_buffer_uint(&c->dense, 7u | cycles | 2 << 8, 2);
		hwt_pt_put_pair(&c->dense, HWT_PT_OP_MTC, c->last_mtc);
	}
	hwt_buffer_u8(&c->dense, 3u | cycles);
}

static enum hwt_status copy_trace(struct copy *c, struct hwt_record *record, struct hwt_error *err)
{
	struct hwt_pt_parser parser = { 0 };

	c->sparse.size = c->dense.size = 0;
	HWT_TRY(hwt_file_read(&c->recording.perf.file, record->file_offset + record->size,
			      record->auxtrace.size, &c->sparse, err));
	for (struct hwt_cursor rest = hwt_cursor_of(&c->sparse); hwt_cursor_left(&rest);) {
		const uint8_t *start = rest.at;
		struct hwt_pt_packet packet = hwt_pt_read_packet(&parser, &rest);

		if (packet.kind == HWT_PT_MTC)
			c->last_mtc = (uint8_t)packet.value;
		if (packet.kind == HWT_PT_TNT || packet.kind == HWT_PT_TIP)
			add_timing(c);
		hwt_buffer_put(&c->dense, start, (size_t)(rest.at - start));
	}
	record->auxtrace.offset = c->offset;
	c->offset += c->dense.size;
	return hwt_perf_write_trace(
		&c->writer, record->auxtrace, record->tid,
		(struct hwt_cursor[2]){ hwt_cursor_of(&c->dense), hwt_cursor_over(NULL, 0) }, err);
}

static enum hwt_status densify(struct copy *c, const char *from, const char *to,
			       struct hwt_error *err)
{
	const struct hwt_perf_file *perf = &c->recording.perf;

	HWT_TRY(hwt_recording_open(&c->recording, &(struct hwt_input){ .path = from }, err));
	HWT_TRY(hwt_perf_writer_init(&c->writer, open(to, O_WRONLY | O_CREAT | O_TRUNC, 0600), to,
				     perf->events.items, perf->events.count, err));
	for (c->walk = hwt_record_walk_start(perf); c->walk.offset < c->walk.end;) {
		struct hwt_record record;

		HWT_TRY(hwt_record_walk_next(&c->walk, &record, err));
		if (record.type == HWT_RECORD_AUXTRACE)
			HWT_TRY(copy_trace(c, &record, err));
		else if (record.type != PERF_RECORD_AUX)
			HWT_TRY(hwt_perf_write_verbatim(&c->writer, c->walk.bytes, err));
	}
	c->writer.has_trace = true;
	return hwt_perf_writer_finish(&c->writer, &c->recording.features, err);
}

int main(int argc, char **argv)
{
	static struct copy copy;
	struct hwt_error err = { .message = "usage: densify IN OUT" };

	if (argc == 3 && densify(&copy, argv[1], argv[2], &err) == HWT_OK)
		return 0;
	fprintf(stderr, "%s\n", err.message);
	return 1;
}
