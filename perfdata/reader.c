#include "perfdata/reader.h"

#define READ_AHEAD HWT_KIB(16)

static struct hwt_section take_section(struct hwt_cursor *c)
{
	struct hwt_section section = { .offset = hwt_cursor_u64(c) };

	section.size = hwt_cursor_u64(c);
	return section;
}

static enum hwt_status check_section(const struct hwt_perf_file *perf, struct hwt_section section,
				     const char *what, struct hwt_error *err)
{
	if (hwt_file_holds(&perf->file, section.offset, section.size))
		return HWT_OK;
	return hwt_fail(err, HWT_ERR_CORRUPT,
			"%s is cut short: it has %" PRIu64 " bytes, but its %s (%" PRIu64
			" bytes at offset %" PRIu64 ") ends later. Was it copied whole?",
			perf->file.path, perf->file.size, what, section.size, section.offset);
}

static enum hwt_status read_section(const struct hwt_perf_file *perf, struct hwt_section section,
				    const char *what, struct hwt_buffer *out, struct hwt_error *err)
{
	HWT_TRY(check_section(perf, section, what, err));
	return hwt_file_read(&perf->file, section.offset, section.size, out, err);
}

static enum hwt_status read_event(struct hwt_perf_file *perf, struct hwt_perf_event *event,
				  struct hwt_cursor entry, struct hwt_error *err)
{
	struct hwt_buffer ids HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_cursor where = hwt_cursor_split_tail(&entry, HWT_PERF_SECTION_SIZE);

	/* The attr grows with the kernel: newer fields are dropped, and missing ones stay zero. */
	hwt_cursor_read(&entry, &event->attr,
			hwt_min(hwt_cursor_left(&entry),
				hwt_min(sizeof(event->attr), HWT_ATTR_SIZE_SHORT)));
	event->config3 = hwt_cursor_u64(&entry);
	HWT_TRY(read_section(perf, take_section(&where), "list of event ids", &ids, err));

	for (struct hwt_cursor c = hwt_cursor_over(ids.bytes, ids.size);
	     hwt_cursor_left(&c) >= 8;) {
		uint64_t id = hwt_cursor_u64(&c);

		if (!hwt_vec_push(&event->ids, id) ||
		    !hwt_map_put(&perf->event_by_id, id, 0, event))
			return hwt_no_memory(err);
	}
	return HWT_OK;
}

static enum hwt_status read_events(struct hwt_perf_file *perf, struct hwt_section section,
				   uint64_t stride, struct hwt_error *err)
{
	struct hwt_buffer table HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	if (stride < PERF_ATTR_SIZE_VER0 + HWT_PERF_SECTION_SIZE || !section.size ||
	    section.size % stride)
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"%s is damaged: its event table has %" PRIu64
				" bytes in entries of %" PRIu64,
				perf->file.path, section.size, stride);
	HWT_TRY(read_section(perf, section, "event table", &table, err));
	if (!hwt_vec_reserve(&perf->events, section.size / stride))
		return hwt_no_memory(err);

	for (struct hwt_cursor c = hwt_cursor_over(table.bytes, table.size); hwt_cursor_left(&c);) {
		struct hwt_perf_event *event = &perf->events.items[perf->events.count++];

		*event = (struct hwt_perf_event){ 0 };
		HWT_TRY(read_event(perf, event, hwt_cursor_split(&c, stride), err));
	}
	return HWT_OK;
}

/* One section for each bit set in the header follows the data. */
static enum hwt_status read_feature_table(struct hwt_perf_file *perf, struct hwt_cursor bitmap,
					  struct hwt_error *err)
{
	struct hwt_buffer entry HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_section where = { perf->data.offset + perf->data.size, HWT_PERF_SECTION_SIZE };
	uint64_t bits = 0;

	for (unsigned feature = 0; feature < HWT_FEATURE_BITS; feature++) {
		if (feature % 64 == 0)
			bits = hwt_cursor_u64(&bitmap);
		if (!(bits & HWT_BIT(feature % 64)))
			continue;
		entry.size = 0;
		HWT_TRY(read_section(perf, where, "table of features", &entry, err));

		struct hwt_cursor c = hwt_cursor_over(entry.bytes, entry.size);
		perf->features[feature] = take_section(&c);
		HWT_TRY(check_section(perf, perf->features[feature], "feature section", err));
		where.offset += HWT_PERF_SECTION_SIZE;
	}
	return HWT_OK;
}

static enum hwt_status check_identity(const char *path, struct hwt_cursor *header,
				      struct hwt_error *err)
{
	if (!hwt_cursor_left(header))
		return hwt_fail(err, HWT_ERR_CORRUPT, "%s is empty, not a perf.data file", path);

	uint64_t magic = hwt_cursor_u64(header);
	if (magic == __builtin_bswap64(HWT_PERF_MAGIC))
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"%s is from a big-endian machine, which hwtrace cannot read", path);
	if (magic != HWT_PERF_MAGIC)
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"%s is not a perf.data file: it does not begin with PERFILE2",
				path);
	if (hwt_cursor_u64(header) == HWT_PERF_PIPE_HEADER_SIZE)
		return hwt_fail(
			err, HWT_ERR_UNSUPPORTED,
			"%s is in perf's pipe format, which hwtrace cannot read; record to a "
			"file with -o FILE",
			path);
	return HWT_OK;
}

enum hwt_status hwt_perf_open(struct hwt_perf_file *perf, const char *path, struct hwt_error *err)
{
	struct hwt_buffer bytes HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	HWT_TRY(hwt_file_open(&perf->file, path, err));
	HWT_TRY(hwt_file_read(&perf->file, 0, hwt_min(perf->file.size, HWT_PERF_HEADER_SIZE),
			      &bytes, err));

	struct hwt_cursor header = hwt_cursor_over(bytes.bytes, bytes.size);
	HWT_TRY(check_identity(path, &header, err));
	HWT_TRY(check_section(perf, (struct hwt_section){ 0, HWT_PERF_HEADER_SIZE }, "header",
			      err));

	uint64_t event_stride = hwt_cursor_u64(&header);
	struct hwt_section events = take_section(&header);
	perf->data = take_section(&header);
	take_section(&header); /* event types, long unused */

	if (!perf->data.size)
		return hwt_fail(
			err, HWT_ERR_CORRUPT,
			"%s was never finished: its recorder was killed, or is still running",
			path);
	HWT_TRY(check_section(perf, perf->data, "data section", err));
	HWT_TRY(read_events(perf, events, event_stride, err));
	return read_feature_table(perf, header, err);
}

void hwt_perf_close(struct hwt_perf_file *perf)
{
	hwt_vec_each(event, &perf->events)
		hwt_vec_fini(&event->ids);
	hwt_vec_fini(&perf->events);
	hwt_map_fini(&perf->event_by_id);
	hwt_file_close(&perf->file);
}

/* Events may differ in their trailers, but all keep the id at one distance from the end. */
static uint64_t trailer_fields(const struct hwt_perf_file *perf, struct hwt_cursor body)
{
	uint64_t first = hwt_perf_event_trailer(&perf->events.items[0]);
	uint64_t words = 1;

	if (!(first & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return first;
	if (!(first & PERF_SAMPLE_IDENTIFIER))
		words += !!(first & PERF_SAMPLE_CPU) + !!(first & PERF_SAMPLE_STREAM_ID);

	struct hwt_cursor tail = hwt_cursor_split_tail(&body, 8 * words);
	const struct hwt_perf_event *event =
		hwt_map_get(&perf->event_by_id, hwt_cursor_u64(&tail), 0);
	return event ? hwt_perf_event_trailer(event) : first; /* synthesized records have id 0 */
}

/* NULL if the file has no event with the sample's id. */
static const struct hwt_perf_event *event_of_sample(const struct hwt_perf_file *perf,
						    struct hwt_cursor body)
{
	const struct hwt_perf_event *first = perf->events.items;
	uint64_t id = hwt_sample_peek_id(body, first->attr.sample_type);

	return id && perf->events.count > 1 ? hwt_map_get(&perf->event_by_id, id, 0) : first;
}

void hwt_record_walk_fini(struct hwt_record_walk *walk)
{
	hwt_buffer_fini(&walk->window);
}

static enum hwt_status damaged(const struct hwt_record_walk *walk, const struct hwt_record *record,
			       const char *how, struct hwt_error *err)
{
	const char *name = hwt_record_name(record->type);

	return hwt_fail(err, HWT_ERR_CORRUPT,
			"%s is damaged or cut short: the %s record at offset %#" PRIx64 " %s",
			walk->perf->file.path, name ? name : "unknown", record->file_offset, how);
}

/* The next `size` bytes of the data section, or fewer at its end. */
static enum hwt_status peek(struct hwt_record_walk *walk, size_t size, struct hwt_cursor *bytes,
			    struct hwt_error *err)
{
	uint64_t left = walk->end - walk->offset;

	if (walk->offset < walk->window_offset ||
	    walk->offset + size > walk->window_offset + walk->window.size) {
		walk->window.size = 0;
		walk->window_offset = walk->offset;
		HWT_TRY(hwt_file_read(&walk->perf->file, walk->offset,
				      hwt_min(left, hwt_max(size, READ_AHEAD)), &walk->window,
				      err));
	}
	*bytes = hwt_cursor_over(walk->window.bytes + (walk->offset - walk->window_offset),
				 hwt_min(size, left));
	return HWT_OK;
}

static enum hwt_status parse_body(const struct hwt_record_walk *walk, struct hwt_record *record,
				  struct hwt_cursor body, struct hwt_error *err)
{
	bool is_sample = record->type == PERF_RECORD_SAMPLE;
	const struct hwt_perf_event *event = is_sample ? event_of_sample(walk->perf, body) : NULL;

	if (is_sample && !event)
		return damaged(walk, record, "has an id that no event has", err);
	if (is_sample ? hwt_sample_parse(record, body, event)
		      : hwt_record_parse(record, body, trailer_fields(walk->perf, body)))
		return HWT_OK;
	return damaged(walk, record, "is too small for its fields", err);
}

enum hwt_status hwt_record_walk_next(struct hwt_record_walk *walk, struct hwt_record *record,
				     struct hwt_error *err)
{
	struct hwt_cursor c;

	HWT_TRY(peek(walk, HWT_RECORD_HEADER_SIZE, &c, err));
	*record = (struct hwt_record){ .file_offset = walk->offset, .type = hwt_cursor_u32(&c) };
	record->misc = hwt_cursor_u16(&c);
	record->size = hwt_cursor_u16(&c);
	if (record->size < HWT_RECORD_HEADER_SIZE)
		return damaged(walk, record, "is smaller than its own header", err);
	if (record->size > walk->end - walk->offset)
		return damaged(walk, record, "runs past the end of the data", err);

	HWT_TRY(peek(walk, record->size, &c, err));
	hwt_cursor_skip(&c, HWT_RECORD_HEADER_SIZE);
	HWT_TRY(parse_body(walk, record, c, err));
	walk->offset += record->size;

	if (record->type == HWT_RECORD_AUXTRACE) {
		if (record->auxtrace.size > walk->end - walk->offset)
			return damaged(walk, record, "claims more trace than the file holds", err);
		walk->offset += record->auxtrace.size;
	}
	return HWT_OK;
}

enum hwt_status hwt_perf_each_record(const struct hwt_perf_file *perf, hwt_record_fn *visit,
				     void *context, struct hwt_error *err)
{
	struct hwt_record_walk walk HWT_CLEANUP(hwt_record_walk_fini) = hwt_record_walk_start(perf);

	while (walk.offset < walk.end) {
		struct hwt_record record;

		HWT_TRY(hwt_record_walk_next(&walk, &record, err));
		HWT_TRY(visit(context, &record, err));
	}
	return HWT_OK;
}
