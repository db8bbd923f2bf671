/*
 * densify IN OUT
 *
 * Copies an emulated recording, adding as many timing packets as real hardware sends with the same
 * settings. CoreSight trace must be formatted, and neither kind may be a snapshot.
 */
#include "bench/densify.h"

#include <fcntl.h>
#include <stdio.h>

#include "aux/frames.h"
#include "input/open.h"
#include "perfdata/walk.h"

#define MOST_RINGS 64

/* What a ring's AUX records have announced since its last AUXTRACE record. */
struct ring {
	struct hwt_buffer unsaved;
	uint64_t saved;
};

struct copy {
	struct hwt_recording recording;
	struct hwt_record_walk walk;
	struct hwt_perf_writer writer;
	struct hwt_buffer stored, sparse, dense;
	struct ring rings[MOST_RINGS];
	uint64_t seed;
};

/* The AUXTRACE record that has the trace of an AUX record. */
static const struct hwt_aux_entry *buffer_of(const struct copy *c, const struct hwt_record *aux)
{
	hwt_vec_each(buffer, &c->recording.fragments.buffers) {
		bool is_its_ring = buffer->sample.cpu == HWT_NONE
					   ? buffer->sample.tid == aux->sample.tid
					   : buffer->sample.cpu == aux->sample.cpu;

		if (is_its_ring && buffer->idx < MOST_RINGS &&
		    buffer->file_offset > aux->file_offset)
			return buffer;
	}
	return NULL;
}

static void densify_frames(struct copy *c, int cpu, struct hwt_buffer *out)
{
	uint8_t id = hwt_legacy_trace_id(cpu), current = 0;

	c->sparse.size = c->dense.size = 0;
	hwt_frames_unpack(hwt_cursor_of(&c->stored), id, &current, &c->sparse);
	densify_etm(hwt_cursor_of(&c->sparse), c->recording.metadata.etm.cpus.items, &c->seed,
		    &c->dense);
	hwt_frames_pack(hwt_cursor_of(&c->dense), id, out);
}

static enum hwt_status copy_aux(struct copy *c, struct hwt_record *record, struct hwt_error *err)
{
	const struct hwt_metadata *metadata = &c->recording.metadata;
	const struct hwt_aux_entry *buffer = buffer_of(c, record);

	if (!buffer || record->aux.flags)
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"the trace is raw, a snapshot, or in too many buffers");
	c->stored.size = 0;
	HWT_TRY(hwt_file_read(&c->recording.perf.file,
			      buffer->file_offset + record->aux.offset - buffer->offset,
			      record->aux.size, &c->stored, err));

	struct ring *ring = &c->rings[buffer->idx];
	record->aux.offset = ring->saved + ring->unsaved.size;
	if (metadata->protocol == HWT_PROTOCOL_INTEL_PT)
		densify_pt(hwt_cursor_of(&c->stored), &metadata->pt, &c->seed, &ring->unsaved);
	else
		densify_frames(c, record->sample.cpu, &ring->unsaved);
	record->aux.size = ring->saved + ring->unsaved.size - record->aux.offset;
	return hwt_perf_write_record(&c->writer, 0, record, err);
}

static enum hwt_status save_ring(struct copy *c, struct hwt_record *record, struct hwt_error *err)
{
	struct ring *ring = &c->rings[record->auxtrace.idx % MOST_RINGS];
	const struct hwt_cursor trace[2] = { hwt_cursor_of(&ring->unsaved),
					     hwt_cursor_over(NULL, 0) };

	record->auxtrace.offset = ring->saved;
	ring->saved += ring->unsaved.size;
	ring->unsaved.size = 0;
	return hwt_perf_write_trace(&c->writer, record->auxtrace, record->tid, trace, err);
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
		if (record.type == PERF_RECORD_AUX)
			HWT_TRY(copy_aux(c, &record, err));
		else if (record.type == HWT_RECORD_AUXTRACE)
			HWT_TRY(save_ring(c, &record, err));
		else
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
