#include "perfdata/writer.h"

#include <unistd.h>

#define LAST_FEATURE HWT_FEATURE_AUXTRACE
#define INDEX_KEPT_IN_MEMORY HWT_KIB(64)

static uint64_t event_entry_size(const struct hwt_perf_writer *writer)
{
	return writer->attr_size + HWT_PERF_SECTION_SIZE;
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
	hwt_buffer_u64(out, event_entry_size(writer));
	put_section(out, writer->event_table.offset, writer->event_table.size);
	put_section(out, writer->data.offset, writer->data.size);
	put_section(out, 0, 0);
	for (unsigned word = 0; word < HWT_FEATURE_BITS / 64; word++)
		hwt_buffer_u64(out, word ? 0 : feature_bits);
}

static void put_attr(struct hwt_buffer *out, const struct hwt_perf_event *event, uint32_t size)
{
	struct hwt_attr_bytes bytes = hwt_attr_encode(event, size);

	hwt_buffer_put(out, &bytes, size);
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
		.event_table.offset = HWT_PERF_HEADER_SIZE,
	};
	for (size_t i = 0; i < event_count; i++) {
		writer->event_table.offset += 8 * events[i].ids.count;
		writer->attr_size = (uint32_t)hwt_max(writer->attr_size, hwt_attr_size(&events[i]));
	}
	writer->event_table.size = event_count * event_entry_size(writer);
	writer->data.offset = writer->event_table.offset + writer->event_table.size;

	put_header(writer, 0, out);
	for (size_t i = 0; i < event_count; i++)
		put_ids(out, &events[i]);
	for (size_t i = 0; i < event_count; i++) {
		put_attr(out, &events[i], writer->attr_size);
		put_section(out, ids_offset, 8 * events[i].ids.count);
		ids_offset += 8 * events[i].ids.count;
	}
	return hwt_output_flush(&writer->out, err);
}

void hwt_perf_writer_fini(struct hwt_perf_writer *writer)
{
	hwt_output_fini(&writer->out);
	if (writer->index.name)
		close(writer->index.fd);
	hwt_output_fini(&writer->index);
}

static enum hwt_status too_large(uint32_t type, struct hwt_error *err)
{
	return hwt_fail(err, HWT_ERR_UNSUPPORTED,
			"the %s record would outgrow the 64 KiB that perf.data allows",
			hwt_record_name(type));
}

enum hwt_status hwt_perf_write_record(struct hwt_perf_writer *writer, size_t event,
				      const struct hwt_record *record, struct hwt_error *err)
{
	const struct hwt_perf_event *maker = &writer->events[event];
	struct hwt_record stamped = *record;

	/* perf fails on an EVENT_UPDATE that names no event. */
	if (hwt_record_is_ours(record->type) && maker->ids.count)
		stamped.sample.id = maker->ids.items[0];
	writer->has_trace |= record->type == HWT_RECORD_AUXTRACE_INFO;
	if (!hwt_record_encode(&stamped, hwt_perf_event_trailer(maker), &writer->out.pending))
		return too_large(record->type, err);
	return hwt_output_spill(&writer->out, err);
}

enum hwt_status hwt_perf_write_body(struct hwt_perf_writer *writer, enum hwt_record_type type,
				    const struct hwt_buffer *body, struct hwt_error *err)
{
	struct hwt_record record = { .type = type,
				     .data = hwt_cursor_over(body->bytes, body->size) };

	HWT_TRY(hwt_buffer_check(body, err));
	return hwt_perf_write_record(writer, 0, &record, err);
}

enum hwt_status hwt_perf_write_raw(struct hwt_perf_writer *writer, uint32_t type, uint16_t misc,
				   const struct hwt_buffer *body, struct hwt_error *err)
{
	struct hwt_buffer *out = &writer->out.pending;
	size_t size = HWT_RECORD_HEADER_SIZE + body->size;

	HWT_TRY(hwt_buffer_check(body, err));
	if (size > UINT16_MAX)
		return too_large(type, err);
	hwt_buffer_u64(out, type | (uint64_t)misc << 32 | (uint64_t)size << 48);
	hwt_buffer_put(out, body->bytes, body->size);
	return hwt_output_spill(&writer->out, err);
}

static enum hwt_status add_to_index(struct hwt_perf_writer *writer, struct hwt_error *err)
{
	struct hwt_output *index = &writer->index;

	put_section(&index->pending, hwt_perf_writer_position(writer), HWT_AUXTRACE_RECORD_SIZE);
	writer->buffer_count++;
	if (index->pending.size < INDEX_KEPT_IN_MEMORY)
		return hwt_buffer_check(&index->pending, err);

	/* A system with nowhere to put it can still record. */
	if (!index->name && hwt_temporary_file(&index->fd, err) == HWT_OK)
		index->name = "a temporary file";
	return index->name ? hwt_output_flush(index, err) : HWT_OK;
}

enum hwt_status hwt_perf_write_trace(struct hwt_perf_writer *writer,
				     struct hwt_auxtrace_record header, int tid,
				     const struct hwt_cursor trace[2], struct hwt_error *err)
{
	struct hwt_record record = { .type = HWT_RECORD_AUXTRACE, .tid = tid, .auxtrace = header };
	size_t size = hwt_cursor_left(&trace[0]) + hwt_cursor_left(&trace[1]), padding = -size % 8;

	record.auxtrace.size = size + padding;
	HWT_TRY(add_to_index(writer, err));
	HWT_TRY(hwt_perf_write_record(writer, 0, &record, err));
	HWT_TRY(hwt_perf_write_verbatim(writer, trace[0], err));
	HWT_TRY(hwt_perf_write_verbatim(writer, trace[1], err));
	hwt_buffer_uint(&writer->out.pending, 0, padding);
	return HWT_OK;
}

enum hwt_status hwt_perf_overwrite(struct hwt_perf_writer *writer, uint64_t position,
				   const struct hwt_buffer *bytes, struct hwt_error *err)
{
	HWT_TRY(hwt_buffer_check(bytes, err));
	HWT_TRY(hwt_output_flush(&writer->out, err));
	if (pwrite(writer->out.fd, bytes->bytes, bytes->size, (off_t)position) !=
	    (ssize_t)bytes->size)
		return hwt_fail_errno(err, "cannot write %s", writer->out.name);
	return HWT_OK;
}

static void put_event_descriptions(const struct hwt_perf_writer *writer, struct hwt_buffer *out)
{
	hwt_buffer_uint(out, writer->event_count, 4);
	hwt_buffer_u32(out, writer->attr_size);
	for (size_t i = 0; i < writer->event_count; i++) {
		const struct hwt_perf_event *event = &writer->events[i];

		put_attr(out, event, writer->attr_size);
		hwt_buffer_uint(out, event->ids.count, 4);
		hwt_feature_put_string(out, event->name ? event->name : "");
		put_ids(out, event);
	}
}

/* Appends the index's entries, which complete the last feature section. */
static enum hwt_status write_index_entries(struct hwt_perf_writer *writer, struct hwt_error *err)
{
	const struct hwt_output *index = &writer->index;
	struct hwt_file spilled = { index->name, index->fd, index->written, 0 };

	for (uint64_t at = 0; at < spilled.size; at += INDEX_KEPT_IN_MEMORY) {
		HWT_TRY(hwt_file_read(&spilled, at,
				      hwt_min(spilled.size - at, INDEX_KEPT_IN_MEMORY),
				      &writer->out.pending, err));
		HWT_TRY(hwt_output_flush(&writer->out, err));
	}
	return hwt_perf_write_verbatim(writer, hwt_cursor_of(&index->pending), err);
}

static bool has_branch_stacks(const struct hwt_perf_writer *writer)
{
	for (size_t i = 0; i < writer->event_count; i++) {
		if (writer->events[i].attr.sample_type & PERF_SAMPLE_BRANCH_STACK)
			return true;
	}
	return false;
}

/* Appends the table of sections and the sections, and returns the bits of those present. */
static uint64_t put_features(struct hwt_perf_writer *writer, const struct hwt_features *features)
{
	struct hwt_buffer bodies HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_section sections[LAST_FEATURE + 1];
	struct hwt_buffer *out = &writer->out.pending;
	uint64_t bits = 0;
	size_t count = 0; /* at least 1 in the end, for the events */

	for (enum hwt_feature feature = 0; feature <= LAST_FEATURE; feature++) {
		size_t start = bodies.size;

		if (feature == HWT_FEATURE_EVENT_DESC)
			put_event_descriptions(writer, &bodies);
		else if (feature == HWT_FEATURE_AUXTRACE && writer->has_trace)
			hwt_buffer_u64(&bodies, writer->buffer_count);
		else
			hwt_features_encode(features, feature, &bodies);
		if (bodies.size > start ||
		    (feature == HWT_FEATURE_BRANCH_STACK && has_branch_stacks(writer))) {
			bits |= HWT_BIT(feature);
			sections[count++] = (struct hwt_section){ start, bodies.size - start };
		}
	}

	sections[count - 1].size += writer->buffer_count * HWT_PERF_SECTION_SIZE;

	uint64_t base = hwt_perf_writer_position(writer) + count * HWT_PERF_SECTION_SIZE;
	for (size_t i = 0; i < count; i++)
		put_section(out, base + sections[i].offset, sections[i].size);
	hwt_buffer_put(out, bodies.bytes, bodies.size);
	out->failed |= bodies.failed;
	return bits;
}

enum hwt_status hwt_perf_writer_finish(struct hwt_perf_writer *writer,
				       const struct hwt_features *features, struct hwt_error *err)
{
	struct hwt_buffer header HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	writer->data.size = hwt_perf_writer_position(writer) - writer->data.offset;
	put_header(writer, put_features(writer, features), &header);
	HWT_TRY(write_index_entries(writer, err));
	return hwt_perf_overwrite(writer, 0, &header, err);
}
