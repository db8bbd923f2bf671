#include "perfdata/rewrite.h"

#include <unistd.h>

#include "base/compress.h"
#include "perfdata/event_parse.h"
#include "perfdata/swap.h"

#define STEP HWT_KIB(64)

struct rewriter {
	struct hwt_perf_file *perf;
	const char *name;
	bool is_piped;
	struct hwt_output spool;
	struct hwt_buffer record; /* the current one */

	/* All the compressed records of a file are one stream, and other records straddle them. */
	struct hwt_decompressor decompressor;
	struct hwt_buffer compressed, decompressed;
};

static void rewriter_fini(struct rewriter *r)
{
	hwt_spool_fini(&r->spool);
	hwt_buffer_fini(&r->record);
	hwt_buffer_fini(&r->compressed);
	hwt_buffer_fini(&r->decompressed);
	hwt_decompressor_fini(&r->decompressor);
}

/* The size of the record that `bytes` start with; 0 if it is missing or too small. */
static size_t record_size(const struct rewriter *r, struct hwt_cursor bytes)
{
	hwt_cursor_skip(&bytes, offsetof(struct perf_event_header, size));

	size_t size = hwt_take_ordered(&bytes, 2, r->perf->is_big_endian);
	return bytes.overrun || size < HWT_RECORD_HEADER_SIZE ? 0 : size;
}

static enum hwt_status load_record(struct rewriter *r, struct hwt_cursor bytes,
				   struct hwt_record *record, struct hwt_error *err)
{
	r->record.size = 0;
	hwt_buffer_put(&r->record, bytes.at, hwt_cursor_left(&bytes));
	HWT_TRY(hwt_buffer_check(&r->record, err));
	if (r->perf->is_big_endian)
		hwt_swap_record(r->perf, &r->record);
	bytes = hwt_cursor_of(&r->record);
	hwt_record_split(&bytes, record, &record->data);
	return HWT_OK;
}

static enum hwt_status take_attr(struct hwt_perf_file *perf, struct hwt_cursor body,
				 struct hwt_error *err)
{
	struct hwt_cursor start = body;

	hwt_cursor_skip(&start, offsetof(struct perf_event_attr, size));

	uint64_t size = hwt_take_ordered(&start, 4, perf->is_big_endian);
	struct hwt_cursor attr = hwt_cursor_split(&body, size ? size : PERF_ATTR_SIZE_VER0);

	if (attr.overrun)
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"%s is damaged: an ATTR record is too small for its attr",
				perf->file.path);
	return hwt_perf_add_event(perf, attr, body, err);
}

/* simpleperf adds these when a CPU comes online. */
static enum hwt_status take_event_ids(struct hwt_perf_file *perf, struct hwt_cursor body,
				      struct hwt_error *err)
{
	for (uint64_t left = hwt_cursor_u64(&body); left && hwt_cursor_left(&body) >= 16; left--) {
		uint64_t event = hwt_cursor_u64(&body), id = hwt_cursor_u64(&body);

		if (event < perf->events.count)
			HWT_TRY(hwt_perf_add_id(perf, event, id, err));
	}
	return HWT_OK;
}

/* Writes the current record, after taking from it what a header would have said. */
static enum hwt_status keep_record(struct rewriter *r, const struct hwt_record *record,
				   struct hwt_error *err)
{
	struct hwt_cursor body = record->data;

	if (record->type == HWT_RECORD_ATTR && r->is_piped)
		HWT_TRY(take_attr(r->perf, body, err));
	if (record->type == HWT_RECORD_SIMPLEPERF_EVENT_IDS)
		HWT_TRY(take_event_ids(r->perf, body, err));
	if (record->type == HWT_RECORD_FEATURE && r->is_piped) {
		uint64_t feature = hwt_cursor_u64(&body);
		uint64_t end = hwt_output_position(&r->spool) + record->size;

		if (feature < HWT_FEATURE_BITS)
			r->perf->features[feature] =
				(struct hwt_section){ end - hwt_cursor_left(&body),
						      hwt_cursor_left(&body) };
	}
	return hwt_output_write(&r->spool, r->record.bytes, r->record.size, err);
}

static enum hwt_status keep_decompressed_records(struct rewriter *r, struct hwt_error *err)
{
	struct hwt_cursor rest = hwt_cursor_of(&r->decompressed);

	while (hwt_cursor_left(&rest) >= HWT_RECORD_HEADER_SIZE) {
		size_t size = record_size(r, rest);
		struct hwt_record record;

		if (!size)
			return hwt_fail(err, HWT_ERR_CORRUPT,
					"%s is damaged: its compressed data are not records",
					r->name);
		if (size > hwt_cursor_left(&rest))
			break;
		HWT_TRY(load_record(r, hwt_cursor_split(&rest, size), &record, err));
		HWT_TRY(keep_record(r, &record, err));
	}
	hwt_buffer_drop_front(&r->decompressed, r->decompressed.size - hwt_cursor_left(&rest));
	return HWT_OK;
}

static enum hwt_status decompress_records(struct rewriter *r, const struct hwt_record *record,
					  struct hwt_error *err)
{
	struct hwt_cursor body = record->data;

	if (record->type == HWT_RECORD_COMPRESSED2)
		body = hwt_cursor_split(&body, hwt_cursor_u64(&body)); /* the rest is padding */
	if (body.overrun)
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"%s is damaged: a COMPRESSED2 record claims more than it holds",
				r->name);
	r->compressed.size = 0;
	hwt_buffer_put(&r->compressed, body.at, hwt_cursor_left(&body));
	HWT_TRY(hwt_buffer_check(&r->compressed, err));

	struct hwt_cursor compressed = hwt_cursor_of(&r->compressed);
	for (bool has_more = r->compressed.size; has_more;) {
		HWT_TRY(hwt_decompress_some(&r->decompressor, &compressed, &r->decompressed,
					    &has_more, err));
		HWT_TRY(keep_decompressed_records(r, err));
	}
	return HWT_OK;
}

/* Unlike perf, simpleperf also compresses the trace, after flushing the records before it. */
static enum hwt_status decompress_trace(struct rewriter *r, struct hwt_reader *in, uint64_t size,
					struct hwt_error *err)
{
	off_t size_field =
		(off_t)(hwt_output_position(&r->spool) - r->record.size + HWT_RECORD_HEADER_SIZE);
	uint64_t start = hwt_output_position(&r->spool);

	HWT_TRY(hwt_decompress_stream(&r->decompressor, in, &size, &r->spool, err));
	r->perf->is_cut_short |= size;
	HWT_TRY(hwt_output_flush(&r->spool, err));
	size = r->spool.written - start;
	if (pwrite(r->spool.fd, &size, sizeof(size), size_field) != sizeof(size))
		return hwt_fail_errno(err, "cannot write %s", r->spool.name);
	return HWT_OK;
}

static enum hwt_status copy_payload(struct rewriter *r, struct hwt_reader *in, uint64_t size,
				    struct hwt_error *err)
{
	uint64_t start = hwt_output_position(&r->spool);

	HWT_TRY(hwt_output_copy(&r->spool, in, size, err));
	r->perf->is_cut_short |= hwt_output_position(&r->spool) - start < size;
	return HWT_OK;
}

static enum hwt_status drop_payload(struct hwt_reader *in, uint64_t size, struct hwt_error *err)
{
	for (struct hwt_cursor part; size; size -= hwt_min(size, STEP))
		HWT_TRY(hwt_reader_take(in, hwt_min(size, STEP), &part, err));
	return HWT_OK;
}

static enum hwt_status rewrite_record(struct rewriter *r, struct hwt_reader *in,
				      const struct hwt_record *record, struct hwt_error *err)
{
	struct hwt_cursor body = record->data;

	switch (record->type) {
	case HWT_RECORD_COMPRESSED:
	case HWT_RECORD_COMPRESSED2:
		return decompress_records(r, record, err);
	case HWT_RECORD_TRACING_DATA:
		return drop_payload(in, hwt_cursor_u32(&body), err);
	case HWT_RECORD_AUXTRACE:
		HWT_TRY(keep_record(r, record, err));
		return (r->perf->is_simpleperf && r->decompressor.bytes_in
				? decompress_trace
				: copy_payload)(r, in, hwt_cursor_u64(&body), err);
	default:
		return keep_record(r, record, err);
	}
}

static enum hwt_status rewrite_records(struct rewriter *r, struct hwt_reader *in,
				       struct hwt_error *err)
{
	r->decompressor.name = r->name;
	for (;;) {
		struct hwt_record record;
		struct hwt_cursor bytes;

		HWT_TRY(hwt_reader_peek(in, HWT_RECORD_HEADER_SIZE, &bytes, err));
		if (!hwt_cursor_left(&bytes))
			break;

		size_t size = record_size(r, bytes);
		HWT_TRY(hwt_reader_take(in, size, &bytes, err));
		if (!size || hwt_cursor_left(&bytes) < size) {
			r->perf->is_cut_short = true;
			break;
		}
		HWT_TRY(load_record(r, bytes, &record, err));
		HWT_TRY(rewrite_record(r, in, &record, err));
	}
	r->perf->is_cut_short |= r->decompressed.size;
	r->decompressed.size = 0;
	hwt_decompressor_fini(&r->decompressor);
	return HWT_OK;
}

static enum hwt_status rewrite_section(struct rewriter *r, const struct hwt_file *file,
				       struct hwt_section section, struct hwt_error *err)
{
	struct hwt_reader in HWT_CLEANUP(hwt_reader_fini) = { 0 };

	HWT_TRY(hwt_reader_seek(&in, file, section.offset, section.size, err));
	return rewrite_records(r, &in, err);
}

/* Moves a section to the end of the spool. */
static enum hwt_status copy_section(struct rewriter *r, struct hwt_section *section,
				    struct hwt_error *err)
{
	struct hwt_reader in HWT_CLEANUP(hwt_reader_fini) = { 0 };

	HWT_TRY(hwt_reader_seek(&in, &r->perf->file, section->offset, section->size, err));
	section->offset = hwt_output_position(&r->spool);
	return hwt_output_copy(&r->spool, &in, section->size, err);
}

enum hwt_status hwt_perf_rewrite_file(struct hwt_perf_file *perf, struct hwt_error *err)
{
	struct rewriter r HWT_CLEANUP(rewriter_fini) = { .perf = perf, .name = perf->file.path };
	struct hwt_section head = { 0, perf->data.offset };

	/*
	 * The header is copied too, so that offsets stay the same up to the
	 * first compressed record.
	 */
	HWT_TRY(hwt_spool_start(&r.spool, err));
	HWT_TRY(copy_section(&r, &head, err));
	HWT_TRY(rewrite_section(&r, &perf->file, perf->data, err));
	HWT_TRY(rewrite_section(&r, &perf->file, perf->features[HWT_FEATURE_SIMPLEPERF_FIRST_MAPS],
				err));
	hwt_vec_each(part, &perf->parts)
		HWT_TRY(rewrite_section(&r, part, (struct hwt_section){ 0, part->size }, err));
	perf->data.size = hwt_output_position(&r.spool) - perf->data.offset;
	for (unsigned feature = 0; feature < HWT_FEATURE_BITS; feature++) {
		if (feature < HWT_FEATURE_AUXTRACE)
			HWT_TRY(copy_section(&r, &perf->features[feature], err));
		else
			perf->features[feature].size = 0;
	}
	return hwt_spool_finish(&r.spool, &perf->file, r.name, err);
}

enum hwt_status hwt_perf_rewrite_pipe(struct hwt_perf_file *perf, struct hwt_reader *in,
				      struct hwt_error *err)
{
	struct rewriter r HWT_CLEANUP(
		rewriter_fini) = { .perf = perf, .name = in->name, .is_piped = true };

	HWT_TRY(hwt_spool_start(&r.spool, err));
	HWT_TRY(hwt_output_copy(&r.spool, in, HWT_PERF_PIPE_HEADER_SIZE, err));
	HWT_TRY(rewrite_records(&r, in, err));
	if (!perf->events.count)
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"%s is cut short: it ends before its first event", r.name);
	HWT_TRY(hwt_spool_finish(&r.spool, &perf->file, r.name, err));
	perf->data = (struct hwt_section){ HWT_PERF_PIPE_HEADER_SIZE,
					   perf->file.size - HWT_PERF_PIPE_HEADER_SIZE };
	return HWT_OK;
}
