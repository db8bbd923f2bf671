#include "format/counts_file.h"

#include "base/clock.h"
#include "base/compress.h"
#include "base/text.h"
#include "format/exports.h"
#include "input/open.h"

/* Version 2 adds the number of pauses. Without any we write version 1, which every release reads.
 */
#define FIRST_VERSION 1
#define VERSION 2
#define COMPRESSION_LEVEL 3
#define LARGEST HWT_MIB(1024)
#define MOST_EXPANSION 1000

enum {
	EMULATED = 1,
	PARTIAL = 2,
	SELECTION = 4,
	AUX_ACTION = 8,
};

static void put_list(const struct hwt_count_list *list, struct hwt_buffer *out)
{
	uint64_t before = 0;

	hwt_buffer_u64(out, list->count);
	hwt_vec_each(count, list) {
		hwt_buffer_u64(out, count->from - before);
		hwt_buffer_u64(out, count->to - count->from);
		hwt_buffer_u64(out, count->times);
		before = count->from;
	}
}

enum hwt_status hwt_counts_encode(const struct hwt_counts *counts, struct hwt_buffer *out,
				  struct hwt_error *err)
{
	struct hwt_buffer body HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	hwt_buffer_u32(&body, counts->protocol);
	hwt_buffer_u32(&body, (counts->is_emulated ? EMULATED : 0) |
				      (counts->is_partial ? PARTIAL : 0) |
				      (counts->is_selection ? SELECTION : 0) |
				      (counts->has_aux_action ? AUX_ACTION : 0));
	hwt_buffer_u64(&body, counts->gaps);
	if (counts->pauses)
		hwt_buffer_u64(&body, counts->pauses);
	hwt_vec_each(entry, &counts->binaries) {
		const struct hwt_binary *binary = *entry;

		hwt_buffer_u8(&body, binary->build_id.size);
		hwt_buffer_put(&body, binary->build_id.bytes, binary->build_id.size);
		hwt_buffer_put(&body, binary->path, strlen(binary->path) + 1);
		hwt_buffer_u8(&body, binary->mode);
		put_list(&binary->ranges, &body);
		put_list(&binary->branches, &body);
	}
	HWT_TRY(hwt_buffer_check(&body, err));
	hwt_buffer_text(out, HWT_COUNTS_MAGIC);
	hwt_buffer_u32(out, counts->pauses ? VERSION : FIRST_VERSION);
	return hwt_compress(hwt_cursor_of(&body), COMPRESSION_LEVEL, out, err);
}

enum hwt_status hwt_export_counts(const struct hwt_export_data *data, struct hwt_output *out,
				  struct hwt_error *err)
{
	return hwt_counts_encode(data->counts, &out->pending, err);
}

/* Damage is reported by setting `body->overrun`. */
static enum hwt_status take_list(struct hwt_cursor *body, struct hwt_count_list *list,
				 bool of_ranges, struct hwt_error *err)
{
	struct hwt_count count = { 0 };

	for (uint64_t left = hwt_cursor_u64(body); left && !body->overrun; left--) {
		count.from += hwt_cursor_u64(body);
		count.to = count.from + hwt_cursor_u64(body);
		count.times = hwt_cursor_u64(body);
		body->overrun |= of_ranges && (count.to < count.from || count.to == HWT_OUTSIDE);
		HWT_TRY(hwt_vec_add(list, count, err));
	}
	return HWT_OK;
}

static enum hwt_status take_binary(struct hwt_counts *counts, struct hwt_cursor *body,
				   struct hwt_error *err)
{
	struct hwt_binary like = { .build_id.size = hwt_cursor_u8(body) };

	hwt_cursor_read(body, like.build_id.bytes, hwt_min(like.build_id.size, HWT_BUILD_ID_MAX));
	like.path = hwt_cursor_string(body);
	like.mode = hwt_cursor_u8(body);
	body->overrun |= like.build_id.size > HWT_BUILD_ID_MAX || like.mode >= HWT_MODE_COUNT;

	struct hwt_binary *binary = hwt_counts_binary(counts, &like);
	if (!binary)
		return hwt_no_memory(err);
	HWT_TRY(take_list(body, &binary->ranges, true, err));
	return take_list(body, &binary->branches, false, err);
}

enum hwt_status hwt_counts_decode(struct hwt_counts *counts, struct hwt_cursor file,
				  const char *name, struct hwt_error *err)
{
	struct hwt_buffer unpacked HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	bool has_magic = hwt_text_take(&file, HWT_COUNTS_MAGIC);
	uint32_t version = hwt_cursor_u32(&file);

	if (version > VERSION)
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"%s is a counts file of version %u; this hwtrace reads up to %d",
				name, version, VERSION);
	if (has_magic)
		hwt_decompress(
			file,
			hwt_min(LARGEST, MOST_EXPANSION * hwt_cursor_left(&file) + HWT_MIB(16)),
			&unpacked);

	struct hwt_cursor body = hwt_cursor_of(&unpacked);
	counts->protocol = hwt_cursor_u32(&body) == HWT_PROTOCOL_CS_ETM ? HWT_PROTOCOL_CS_ETM
									: HWT_PROTOCOL_INTEL_PT;

	uint32_t flags = hwt_cursor_u32(&body);
	counts->is_emulated = flags & EMULATED;
	counts->is_partial = flags & PARTIAL;
	counts->is_selection = flags & SELECTION;
	counts->has_aux_action = flags & AUX_ACTION;
	counts->gaps = hwt_cursor_u64(&body);
	counts->pauses = version > FIRST_VERSION ? hwt_cursor_u64(&body) : 0;
	while (hwt_cursor_left(&body) && !body.overrun)
		HWT_TRY(take_binary(counts, &body, err));
	return body.overrun ? hwt_fail(err, HWT_ERR_CORRUPT,
				       "the counts file %s is damaged or cut short", name)
			    : HWT_OK;
}

enum hwt_status hwt_counts_read(struct hwt_counts *counts, const char *path, struct hwt_error *err)
{
	struct hwt_buffer file HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct stat status;

	HWT_TRY(hwt_read_start(path, LARGEST, &file, err));
	HWT_TRY(hwt_counts_decode(counts, hwt_cursor_of(&file), path, err));

	/* The format has no fingerprints, so a rebuild shows only in the age of the files. */
	uint64_t written_at = stat(path, &status) == 0 ? hwt_nanoseconds(status.st_mtim) : 0;
	hwt_vec_each(binary, &counts->binaries)
		(*binary)->recorded_at = written_at;
	return HWT_OK;
}
