#include "perfdata/walk.h"

#define READ_AHEAD HWT_KIB(16)

void hwt_record_walk_fini(struct hwt_record_walk *walk)
{
	hwt_buffer_fini(&walk->window);
}

static enum hwt_status damaged(const struct hwt_record_walk *walk, const struct hwt_record *record,
			       const char *how, struct hwt_error *err)
{
	const char *name = hwt_record_name(record->type);

	return hwt_fail(err, HWT_ERR_CORRUPT,
			"%s is damaged: the %s record at offset %#" PRIx64 " %s",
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
	const struct hwt_perf_event *event = hwt_perf_event_of(walk->perf, record->type, body);

	if (!event)
		return damaged(walk, record, "has an id that no event has", err);
	if (record->type == PERF_RECORD_SAMPLE
		    ? hwt_sample_parse(record, body, event)
		    : hwt_record_parse(record, body, hwt_perf_event_trailer(event)))
		return HWT_OK;
	return damaged(walk, record, "is too small for its fields", err);
}

static enum hwt_status skip_trace(struct hwt_record_walk *walk, struct hwt_record *record,
				  struct hwt_error *err)
{
	uint64_t left = walk->end - walk->offset;

	if (record->auxtrace.size > left && !walk->perf->is_cut_short)
		return damaged(walk, record, "claims more trace than the file holds", err);
	record->auxtrace.size = hwt_min(record->auxtrace.size, left);
	walk->offset += record->auxtrace.size;
	return HWT_OK;
}

enum hwt_status hwt_record_walk_next(struct hwt_record_walk *walk, struct hwt_record *record,
				     struct hwt_error *err)
{
	struct hwt_cursor c;

	HWT_TRY(peek(walk, HWT_RECORD_HEADER_SIZE, &c, err));
	*record = (struct hwt_record){ .file_offset = walk->offset, .type = hwt_cursor_u32(&c) };
	record->misc = hwt_cursor_u16(&c);
	record->size = hwt_cursor_u16(&c);

	bool is_whole = !c.overrun && record->size <= walk->end - walk->offset;
	if (walk->perf->is_cut_short && (!is_whole || record->size < HWT_RECORD_HEADER_SIZE)) {
		walk->offset = walk->end;
		record->size = 0;
		return HWT_OK;
	}
	if (!is_whole)
		return damaged(walk, record, "runs past the end of the data", err);
	if (record->size < HWT_RECORD_HEADER_SIZE)
		return damaged(walk, record, "is smaller than its own header", err);

	HWT_TRY(peek(walk, record->size, &walk->bytes, err));
	c = walk->bytes;
	hwt_cursor_skip(&c, HWT_RECORD_HEADER_SIZE);
	HWT_TRY(parse_body(walk, record, c, err));
	walk->offset += record->size;
	return record->type == HWT_RECORD_AUXTRACE ? skip_trace(walk, record, err) : HWT_OK;
}

enum hwt_status hwt_perf_each_record(const struct hwt_perf_file *perf, hwt_record_fn *visit,
				     void *context, struct hwt_error *err)
{
	struct hwt_record_walk walk HWT_CLEANUP(hwt_record_walk_fini) = hwt_record_walk_start(perf);

	while (walk.offset < walk.end) {
		struct hwt_record record;

		HWT_TRY(hwt_record_walk_next(&walk, &record, err));
		if (record.size)
			HWT_TRY(visit(context, &record, err));
	}
	return HWT_OK;
}
