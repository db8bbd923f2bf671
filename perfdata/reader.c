#include "perfdata/reader.h"

#include <stdio.h>
#include <unistd.h>

#include "base/causes.h"
#include "perfdata/event_parse.h"
#include "perfdata/rewrite.h"
#include "perfdata/swap.h"

#define FIRST_MAGIC UINT64_C(0x454c494646524550) /* "PERFFILE" */

static struct hwt_section take_section(const struct hwt_perf_file *perf, struct hwt_cursor *c)
{
	struct hwt_section section = { .offset = hwt_take_ordered(c, 8, perf->is_big_endian) };

	section.size = hwt_take_ordered(c, 8, perf->is_big_endian);
	return section;
}

static bool holds(const struct hwt_perf_file *perf, struct hwt_section section)
{
	return hwt_file_holds(&perf->file, section.offset, section.size);
}

static enum hwt_status read_section(const struct hwt_perf_file *perf, struct hwt_section section,
				    const char *what, struct hwt_buffer *out, struct hwt_error *err)
{
	out->size = 0;
	if (holds(perf, section))
		return hwt_file_read(&perf->file, section.offset, section.size, out, err);
	return hwt_fail(err, HWT_ERR_CORRUPT,
			"%s is cut short: it has %" PRIu64 " bytes, but its %s (%" PRIu64
			" bytes at offset %" PRIu64 ") ends later. Was it copied whole?",
			perf->file.path, perf->file.size, what, section.size, section.offset);
}

static enum hwt_status read_events(struct hwt_perf_file *perf, struct hwt_section section,
				   uint64_t entry_size, struct hwt_error *err)
{
	struct hwt_buffer table HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_buffer ids HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	uint64_t id_bytes = 0;

	if (entry_size < PERF_ATTR_SIZE_VER0 + HWT_PERF_SECTION_SIZE || !section.size ||
	    section.size % entry_size)
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"%s is damaged: its event table has %" PRIu64
				" bytes in entries of %" PRIu64,
				perf->file.path, section.size, entry_size);
	HWT_TRY(read_section(perf, section, "event table", &table, err));

	for (struct hwt_cursor c = hwt_cursor_of(&table); hwt_cursor_left(&c);) {
		struct hwt_cursor attr = hwt_cursor_split(&c, entry_size);
		struct hwt_cursor where = hwt_cursor_split_tail(&attr, HWT_PERF_SECTION_SIZE);

		HWT_TRY(read_section(perf, take_section(perf, &where), "list of event ids", &ids,
				     err));
		id_bytes += ids.size;
		if (id_bytes > perf->file.size)
			return hwt_fail(err, HWT_ERR_CORRUPT,
					"%s is damaged: its lists of event ids overlap",
					perf->file.path);
		HWT_TRY(hwt_perf_add_event(perf, attr, hwt_cursor_of(&ids), err));
	}
	return HWT_OK;
}

struct feature_bits {
	uint64_t words[HWT_FEATURE_BITS / 64];
};

static bool has_feature(const struct feature_bits *bits, unsigned feature)
{
	return bits->words[feature / 64] & HWT_BIT(feature % 64);
}

/*
 * The bitmap is an array of the recorder's longs. A 32-bit big-endian recorder's has the halves of
 * each word swapped, which shows in the bit of a feature that is always present.
 */
static struct feature_bits take_feature_bits(const struct hwt_perf_file *perf, struct hwt_cursor *c)
{
	struct feature_bits bits;

	for (size_t i = 0; i < HWT_COUNT(bits.words); i++)
		bits.words[i] = hwt_take_ordered(c, 8, perf->is_big_endian);
	if (perf->is_big_endian && !has_feature(&bits, HWT_FEATURE_HOSTNAME) &&
	    has_feature(&bits, 32 + HWT_FEATURE_HOSTNAME)) {
		for (size_t i = 0; i < HWT_COUNT(bits.words); i++)
			bits.words[i] = bits.words[i] << 32 | bits.words[i] >> 32;
	}
	return bits;
}

/* The table follows the data, and has one section for each bit that is set. */
static enum hwt_status read_feature_table(struct hwt_perf_file *perf,
					  const struct feature_bits *bits, struct hwt_error *err)
{
	struct hwt_buffer entry HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_section where = { perf->data.offset + perf->data.size, HWT_PERF_SECTION_SIZE };

	for (unsigned feature = 0; feature < HWT_FEATURE_BITS; feature++) {
		if (!has_feature(bits, feature))
			continue;
		if (!holds(perf, where)) {
			perf->is_cut_short = true;
			break;
		}
		HWT_TRY(read_section(perf, where, "table of features", &entry, err));

		struct hwt_cursor c = hwt_cursor_of(&entry);
		struct hwt_section section = take_section(perf, &c);

		if (holds(perf, section))
			perf->features[feature] = section;
		else
			perf->is_cut_short = true;
		where.offset += HWT_PERF_SECTION_SIZE;
	}
	return HWT_OK;
}

static enum hwt_status read_seekable(struct hwt_perf_file *perf, struct hwt_error *err)
{
	struct hwt_buffer bytes HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	HWT_TRY(read_section(perf, (struct hwt_section){ 0, HWT_PERF_HEADER_SIZE }, "header",
			     &bytes, err));

	struct hwt_cursor header = hwt_cursor_of(&bytes);
	hwt_cursor_skip(&header, HWT_PERF_PIPE_HEADER_SIZE);

	uint64_t event_entry_size = hwt_take_ordered(&header, 8, perf->is_big_endian);
	struct hwt_section events = take_section(perf, &header);
	struct hwt_section data = take_section(perf, &header);

	take_section(perf, &header); /* event types, long unused */

	struct feature_bits bits = take_feature_bits(perf, &header);
	HWT_TRY(read_events(perf, events, event_entry_size, err));

	perf->is_simpleperf = has_feature(&bits, HWT_FEATURE_SIMPLEPERF_INFO);
	perf->is_unfinished = !data.size;
	perf->is_cut_short = !data.size || !holds(perf, data);
	perf->data = data;
	if (perf->is_cut_short) {
		perf->data.offset = hwt_min(data.offset, perf->file.size);
		perf->data.size = perf->file.size - perf->data.offset;
	} else {
		HWT_TRY(read_feature_table(perf, &bits, err));
	}
	if (perf->is_big_endian || perf->is_simpleperf ||
	    has_feature(&bits, HWT_FEATURE_COMPRESSED) || perf->parts.count)
		return hwt_perf_rewrite_file(perf, err);
	return HWT_OK;
}

/* Checks the magic number. The size of the header shows whether this is the pipe format. */
static enum hwt_status identify(struct hwt_perf_file *perf, const char *name,
				struct hwt_cursor start, bool *is_piped, struct hwt_error *err)
{
	if (!hwt_cursor_left(&start))
		return hwt_fail(err, HWT_ERR_CORRUPT, "%s is empty, not a perf.data file", name);

	uint64_t magic = hwt_cursor_u64(&start);
	perf->is_big_endian = magic == __builtin_bswap64(HWT_PERF_MAGIC);
	*is_piped = hwt_take_ordered(&start, 8, perf->is_big_endian) == HWT_PERF_PIPE_HEADER_SIZE;
	if (magic == FIRST_MAGIC)
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"%s is from a perf older than 3.4, which hwtrace cannot read",
				name);
	if (magic != HWT_PERF_MAGIC && !perf->is_big_endian)
		return hwt_fail_for(err, HWT_ERR_CORRUPT, HWT_CAUSE_NOT_PERF_DATA,
				    "%s is not a perf.data file: it does not begin with PERFILE2",
				    name);
	return HWT_OK;
}

static enum hwt_status open_parts(struct hwt_perf_file *perf, struct hwt_error *err)
{
	for (size_t number = 0;; number++) {
		const char *path =
			hwt_arena_printf(&perf->part_paths, "%s.%zu", perf->main_path, number);

		if (path && access(path, F_OK) != 0)
			return HWT_OK;

		struct hwt_file *part = path ? hwt_vec_obtain(&perf->parts, number) : NULL;
		HWT_TRY(part ? hwt_file_open(part, path, err) : hwt_no_memory(err));
	}
}

enum hwt_status hwt_perf_enter_folder(struct hwt_perf_file *perf, const char **path,
				      struct hwt_error *err)
{
	if (asprintf(&perf->main_path, "%s/data", *path) < 0) {
		perf->main_path = NULL;
		return hwt_no_memory(err);
	}
	if (access(perf->main_path, F_OK) != 0)
		return hwt_fail(
			err, HWT_ERR_CORRUPT,
			"%s is a folder with neither perf's `data` nor a `snapshot.ini` in it",
			*path);
	*path = perf->main_path;
	return open_parts(perf, err);
}

enum hwt_status hwt_perf_open(struct hwt_perf_file *perf, struct hwt_reader *in,
			      struct hwt_error *err)
{
	struct hwt_cursor start;
	bool is_piped;

	HWT_TRY(hwt_reader_peek(in, HWT_PERF_PIPE_HEADER_SIZE, &start, err));
	HWT_TRY(identify(perf, in->name, start, &is_piped, err));
	if (is_piped)
		return hwt_perf_rewrite_pipe(perf, in, err);
	if (in->is_stream)
		HWT_TRY(hwt_spool_stream(&perf->file, in, err));
	return read_seekable(perf, err);
}
