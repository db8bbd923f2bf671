#include "perfdata/writer.h"

#include <unistd.h>

/* perf refuses an attr larger than its own, and perf 6.1 knows this size. */
#define ATTR_SIZE 128
#define EVENT_STRIDE (ATTR_SIZE + HWT_PERF_SECTION_SIZE)
#define LAST_FEATURE HWT_FEATURE_AUXTRACE

static uint64_t position(const struct hwt_perf_writer *writer)
{
	return writer->out.written + writer->out.pending.size;
}

static void put_section(struct hwt_buffer *out, uint64_t offset, uint64_t size)
{
	hwt_buffer_u64(out, offset);
	hwt_buffer_u64(out, size);
}

static void put_header(const struct hwt_perf_writer *writer, uint64_t feature_bits,
		       struct hwt_buffer *out)
{
	hwt_buffer_u64(out, HWT_PERF_MAGIC);
	hwt_buffer_u64(out, HWT_PERF_HEADER_SIZE);
	hwt_buffer_u64(out, EVENT_STRIDE);
	put_section(out, writer->event_table.offset, writer->event_table.size);
	put_section(out, writer->data.offset, writer->data.size);
	put_section(out, 0, 0);
	for (unsigned word = 0; word < HWT_FEATURE_BITS / 64; word++)
		hwt_buffer_u64(out, word ? 0 : feature_bits);
}

static void put_attr(struct hwt_buffer *out, struct perf_event_attr attr)
{
	uint8_t bytes[ATTR_SIZE] = { 0 };

	attr.size = ATTR_SIZE;
	memcpy(bytes, &attr, hwt_min(sizeof(attr), sizeof(bytes)));
	hwt_buffer_put(out, bytes, sizeof(bytes));
}

static void put_ids(struct hwt_buffer *out, const struct hwt_perf_event *event)
{
	hwt_vec_each(id, &event->ids)
		hwt_buffer_u64(out, *id);
}

enum hwt_status hwt_perf_writer_init(struct hwt_perf_writer *writer, int fd, const char *path,
				     const struct hwt_perf_event *events, size_t event_count,
				     struct hwt_error *err)
{
	struct hwt_buffer *out = &writer->out.pending;
	uint64_t ids_offset = HWT_PERF_HEADER_SIZE;

	*writer = (struct hwt_perf_writer){
		.out = { .name = path, .fd = fd },
		.events = events,
		.event_count = event_count,
		.event_table = { HWT_PERF_HEADER_SIZE, event_count * EVENT_STRIDE },
	};
	for (size_t i = 0; i < event_count; i++)
		writer->event_table.offset += 8 * events[i].ids.count;
	writer->data.offset = writer->event_table.offset + writer->event_table.size;

	put_header(writer, 0, out);
	for (size_t i = 0; i < event_count; i++)
		put_ids(out, &events[i]);
	for (size_t i = 0; i < event_count; i++) {
		put_attr(out, events[i].attr);
		put_section(out, ids_offset, 8 * events[i].ids.count);
		ids_offset += 8 * events[i].ids.count;
	}
	return hwt_outlet_flush(&writer->out, err);
}

void hwt_perf_writer_fini(struct hwt_perf_writer *writer)
{
	hwt_outlet_fini(&writer->out);
	hwt_vec_fini(&writer->trace_offsets);
}

enum hwt_status hwt_perf_write_record(struct hwt_perf_writer *writer, size_t event,
				      const struct hwt_record *record, struct hwt_error *err)
{
	if (!hwt_record_encode(record, hwt_perf_event_trailer(&writer->events[event]),
			       &writer->out.pending))
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"the %s record would outgrow the 64 KiB that perf.data allows",
				hwt_record_name(record->type));
	return hwt_outlet_spill(&writer->out, err);
}

enum hwt_status hwt_perf_write_body(struct hwt_perf_writer *writer, enum hwt_record_type type,
				    const struct hwt_buffer *body, struct hwt_error *err)
{
	struct hwt_record record = { .type = type,
				     .data = hwt_cursor_over(body->bytes, body->size) };

	HWT_TRY(hwt_buffer_check(body, err));
	return hwt_perf_write_record(writer, 0, &record, err);
}

enum hwt_status hwt_perf_write_trace(struct hwt_perf_writer *writer,
				     struct hwt_auxtrace_record header, int tid, const void *trace,
				     struct hwt_error *err)
{
	struct hwt_record record = { .type = HWT_RECORD_AUXTRACE, .tid = tid, .auxtrace = header };
	size_t padding = -header.size % 8;

	record.auxtrace.size += padding;
	HWT_TRY(hwt_vec_add(&writer->trace_offsets, position(writer), err));
	HWT_TRY(hwt_perf_write_record(writer, 0, &record, err));
	HWT_TRY(hwt_outlet_write(&writer->out, trace, header.size, err));
	hwt_buffer_uint(&writer->out.pending, 0, padding);
	return hwt_outlet_flush(&writer->out, err);
}

static void put_event_descriptions(const struct hwt_perf_writer *writer, struct hwt_buffer *out)
{
	hwt_buffer_uint(out, writer->event_count, 4);
	hwt_buffer_u32(out, ATTR_SIZE);
	for (size_t i = 0; i < writer->event_count; i++) {
		const struct hwt_perf_event *event = &writer->events[i];

		put_attr(out, event->attr);
		hwt_buffer_uint(out, event->ids.count, 4);
		hwt_feature_put_string(out, event->name ? event->name : "");
		put_ids(out, event);
	}
}

static void put_buffer_index(const struct hwt_perf_writer *writer, struct hwt_buffer *out)
{
	hwt_buffer_u64(out, writer->trace_offsets.count);
	hwt_vec_each(offset, &writer->trace_offsets)
		put_section(out, *offset, HWT_AUXTRACE_RECORD_SIZE);
}

/* Appends the table of sections and the sections, and returns the bits of those present. */
static uint64_t put_features(struct hwt_perf_writer *writer, const struct hwt_features *features)
{
	struct hwt_buffer bodies HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_section sections[LAST_FEATURE + 1];
	struct hwt_buffer *out = &writer->out.pending;
	uint64_t bits = 0;
	size_t count = 0;

	for (enum hwt_feature feature = 0; feature <= LAST_FEATURE; feature++) {
		size_t start = bodies.size;

		if (feature == HWT_FEATURE_EVENT_DESC)
			put_event_descriptions(writer, &bodies);
		else if (feature == HWT_FEATURE_AUXTRACE)
			put_buffer_index(writer, &bodies);
		else
			hwt_features_encode(features, feature, &bodies);
		if (bodies.size > start) {
			bits |= HWT_BIT(feature);
			sections[count++] = (struct hwt_section){ start, bodies.size - start };
		}
	}

	uint64_t base = position(writer) + count * HWT_PERF_SECTION_SIZE;
	for (size_t i = 0; i < count; i++)
		put_section(out, base + sections[i].offset, sections[i].size);
	hwt_buffer_put(out, bodies.bytes, bodies.size);
	out->failed |= bodies.failed;
	return bits;
}

enum hwt_status hwt_perf_writer_finish(struct hwt_perf_writer *writer,
				       const struct hwt_features *features, struct hwt_error *err)
{
	writer->data.size = position(writer) - writer->data.offset;

	uint64_t feature_bits = put_features(writer, features);
	HWT_TRY(hwt_outlet_flush(&writer->out, err));

	if (lseek(writer->out.fd, 0, SEEK_SET) != 0)
		return hwt_fail_errno(err, "cannot rewind %s", writer->out.name);
	put_header(writer, feature_bits, &writer->out.pending);
	return hwt_outlet_flush(&writer->out, err);
}
