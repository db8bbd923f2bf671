#include "aux/window.h"
#include "base/causes.h"
#include "decoders/cs-etm/dump.h"
#include "decoders/intel-pt/dump.h"
#include "format/dump.h"
#include "format/names.h"
#include "input/streams.h"

#define BYTES_PER_VIEW HWT_KIB(64)
#define MOST_BYTES_SHOWN 16

struct packet_count {
	char name[40];
	uint64_t count;
};

struct dump {
	const struct hwt_recording *recording;
	const struct hwt_dumper_ops *ops;
	void *dumper;
	bool counts_only;
	struct hwt_output *out;
	struct hwt_streams streams;
	struct hwt_window window;
	HWT_VEC(struct packet_count) counts;
};

static void dump_fini(struct dump *dump)
{
	dump->ops->destroy(dump->dumper);
	hwt_streams_fini(&dump->streams);
	hwt_window_fini(&dump->window);
	hwt_vec_fini(&dump->counts);
}

static void list_packet(void *context, const struct hwt_packet_listing *packet)
{
	struct hwt_buffer *out = &((struct dump *)context)->out->pending;
	struct hwt_cursor bytes = packet->bytes;
	char hex[2 * MOST_BYTES_SHOWN + 1] = "";

	for (size_t i = 0; i < MOST_BYTES_SHOWN && hwt_cursor_left(&bytes); i++) {
		uint8_t byte = hwt_cursor_u8(&bytes);

		hex[2 * i] = "0123456789abcdef"[byte >> 4];
		hex[2 * i + 1] = "0123456789abcdef"[byte & 15];
	}
	hwt_buffer_printf(out, "  %08" PRIx64 "  %-32s  %s%s%s\n", packet->position, hex,
			  packet->name, *packet->details ? " " : "", packet->details);
}

static void count_packet(void *context, const struct hwt_packet_listing *packet)
{
	struct dump *dump = context;
	struct packet_count fresh = { .count = 1 };

	memcpy(fresh.name, packet->name, strnlen(packet->name, sizeof(fresh.name) - 1));
	hwt_vec_each(known, &dump->counts) {
		if (strcmp(known->name, fresh.name) == 0) {
			known->count++;
			return;
		}
	}
	dump->out->pending.failed |= !hwt_vec_push(&dump->counts, fresh);
}

static void put_heading(const struct hwt_chunk *chunk, struct hwt_buffer *out)
{
	const struct hwt_etm_cpu *etm = chunk->stream->etm;

	hwt_buffer_text(out, "\ntrace of ");
	hwt_describe_stream(out, chunk->stream);
	hwt_buffer_printf(out, ": %" PRIu64 " bytes from file offset %#" PRIx64, chunk->size,
			  hwt_fragment_file_offset(chunk->fragment));
	if (etm)
		hwt_buffer_printf(out, ", %s %s, with the registers of CPU %d",
				  chunk->fragment->formatted ? "formatted" : "raw",
				  hwt_etm_kind_name(etm), etm->cpu);
	hwt_buffer_u8(out, '\n');
}

static enum hwt_status dump_chunk(struct dump *dump, const struct hwt_chunk *chunk,
				  struct hwt_error *err)
{
	dump->ops->destroy(dump->dumper);
	dump->dumper = dump->ops->create(chunk->stream,
					 dump->counts_only ? count_packet : list_packet, dump, err);
	if (!dump->dumper)
		return HWT_ERR_UNSUPPORTED;

	hwt_window_seek(&dump->window, &dump->recording->perf.file, chunk->fragment,
			chunk->stream->trace_id, (struct hwt_bookmark){ 0 });
	for (uint64_t position = 0, is_last = false; !is_last;) {
		struct hwt_cursor view;

		HWT_TRY(hwt_window_view(&dump->window, position, BYTES_PER_VIEW, &view, err));

		size_t size = hwt_cursor_left(&view);
		is_last = size < BYTES_PER_VIEW;
		dump->ops->feed(dump->dumper, position, &view, is_last);
		position += size - hwt_cursor_left(&view);
		HWT_TRY(hwt_output_spill(dump->out, err));
	}
	return HWT_OK;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct packet_count *)a)->name,
		      ((const struct packet_count *)b)->name);
}

static void put_counts(struct dump *dump)
{
	hwt_vec_sort(&dump->counts, by_name);
	hwt_vec_each(kind, &dump->counts)
		hwt_buffer_printf(&dump->out->pending, "%12" PRIu64 "  %s\n", kind->count,
				  kind->name);
}

enum hwt_status hwt_dump_packets(struct hwt_recording *recording,
				 struct hwt_packet_dump_options options, struct hwt_output *out,
				 struct hwt_error *err)
{
	bool is_pt = recording->metadata.protocol == HWT_PROTOCOL_INTEL_PT;
	struct dump dump HWT_CLEANUP(dump_fini) = {
		.recording = recording,
		.ops = is_pt ? &hwt_intel_pt_dumper : &hwt_cs_etm_dumper,
		.counts_only = options.counts_only,
		.out = out,
	};
	bool has_match = false;

	HWT_TRY(hwt_streams_find(&dump.streams, recording, 1, err));
	hwt_vec_each(chunk, &dump.streams.chunks) {
		if (!chunk->size || !hwt_idset_admits(options.cpus, chunk->stream->cpu))
			continue;
		has_match = true;
		if (!options.counts_only)
			put_heading(chunk, &out->pending);
		if (is_pt || chunk->stream->etm)
			HWT_TRY(dump_chunk(&dump, chunk, err));
		else
			hwt_note(&recording->notes, HWT_NOTE_WARNING,
				 "trace ID %#x belongs to no known CPU, so its packets are not "
				 "listed",
				 (unsigned)chunk->stream->trace_id);
	}
	if (!has_match && options.cpus->ranges.count)
		return hwt_fail_for(err, HWT_ERR_CORRUPT, HWT_CAUSE_NOTHING_SELECTED,
				    "no trace matches the selection");
	put_counts(&dump);
	return HWT_OK;
}
