#include "format/counts_file.h"

#include "base/clock.h"
#include "base/compress.h"
#include "base/text.h"
#include "format/exports.h"
#include "input/open.h"

/* We write the lowest version that will do, so that older releases read all that they can. */
enum {
	FIRST_VERSION = 1,
	VERSION_WITH_PAUSES,
	VERSION_WITH_SHARDS, /* a reader that ignored the sources would take a part for the whole */
	LATEST_VERSION = VERSION_WITH_SHARDS,
};

#define COMPRESSION_LEVEL 3
#define LARGEST HWT_MIB(1024)
#define MOST_EXPANSION 1000

enum {
	EMULATED = 1,
	PARTIAL = 2,
	SELECTION = 4,
	AUX_ACTION = 8,
	EXACT_THUMB = 16, /* no A32 code is among the ranges that are said to be T32 */
};

/* M-profile cores have a mode of their own, and no A32. */
static bool may_mix_with_a32(enum hwt_mode mode)
{
	return mode == HWT_MODE_T32 || mode == HWT_MODE_T32_WFX;
}

/* ---- Writing ---- */

/* Only those of one mode. All branches have the mode 0. */
static void put_list(const struct hwt_count_list *list, enum hwt_mode mode, struct hwt_buffer *out)
{
	uint64_t before = 0, length = 0;

	hwt_vec_each(count, list)
		length += count->mode == mode;
	hwt_buffer_u64(out, length);
	hwt_vec_each(count, list) {
		if (count->mode != mode)
			continue;
		hwt_buffer_u64(out, count->from - before);
		hwt_buffer_u64(out, count->to - count->from);
		hwt_buffer_u64(out, count->times);
		before = count->from;
	}
}

static void put_entry(const struct hwt_binary *binary, enum hwt_mode mode,
		      const struct hwt_count_list *branches, struct hwt_buffer *out)
{
	hwt_buffer_u8(out, binary->build_id.size);
	hwt_buffer_put(out, binary->build_id.bytes, binary->build_id.size);
	hwt_buffer_put(out, binary->path, strlen(binary->path) + 1);
	hwt_buffer_u8(out, mode);
	put_list(&binary->ranges, mode, out);
	put_list(branches, 0, out);
}

/* An entry for each mode. Every release adds up the entries of one binary. */
static void put_binary(const struct hwt_binary *binary, struct hwt_buffer *out)
{
	static const struct hwt_count_list none;
	bool has_mode[HWT_MODE_COUNT] = { false };

	hwt_vec_each(range, &binary->ranges)
		has_mode[range->mode] = true;
	put_entry(binary, binary->mode, &binary->branches, out);
	for (enum hwt_mode mode = 0; mode < binary->mode; mode++) {
		if (has_mode[mode])
			put_entry(binary, mode, &none, out);
	}
}

static uint32_t flags_of(const struct hwt_counts *counts)
{
	bool has_thumb = false, lacks_modes = false;

	hwt_vec_each(binary, &counts->binaries) {
		has_thumb |= (*binary)->mode >= HWT_MODE_T32;
		lacks_modes |= (*binary)->lacks_modes;
	}
	return (counts->is_emulated ? EMULATED : 0) | (counts->is_partial ? PARTIAL : 0) |
	       (counts->is_selection ? SELECTION : 0) | (counts->has_aux_action ? AUX_ACTION : 0) |
	       (has_thumb && !lacks_modes ? EXACT_THUMB : 0);
}

static enum hwt_status put_frame(const struct hwt_buffer *contents, struct hwt_buffer *out,
				 struct hwt_error *err)
{
	HWT_TRY(hwt_buffer_check(contents, err));
	return hwt_compress(hwt_cursor_of(contents), COMPRESSION_LEVEL, out, err);
}

/* They go into a skippable frame, which the releases that know no sources pass over. */
static enum hwt_status put_sources(const struct hwt_counts_sources *sources, struct hwt_buffer *out,
				   struct hwt_error *err)
{
	struct hwt_buffer list HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_buffer frame HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	hwt_vec_each(source, &sources->list) {
		hwt_buffer_u64(&list, source->recording);
		hwt_buffer_u32(&list, source->binary);
		hwt_buffer_u32(&list, source->shard.index);
		hwt_buffer_u32(&list, source->shard.count);
		hwt_buffer_put(&list, source->name, strlen(source->name) + 1);
	}
	HWT_TRY(put_frame(&list, &frame, err));
	hwt_put_skippable_frame(hwt_cursor_of(&frame), out);
	return hwt_buffer_check(out, err);
}

enum hwt_status hwt_counts_encode(const struct hwt_counts *counts, struct hwt_buffer *out,
				  struct hwt_error *err)
{
	struct hwt_buffer body HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	uint32_t version = counts->sources.incomplete ? VERSION_WITH_SHARDS
			   : counts->pauses	      ? VERSION_WITH_PAUSES
						      : FIRST_VERSION;

	hwt_buffer_u32(&body, counts->protocol);
	hwt_buffer_u32(&body, flags_of(counts));
	hwt_buffer_u64(&body, counts->gaps);
	if (version >= VERSION_WITH_PAUSES)
		hwt_buffer_u64(&body, counts->pauses);
	hwt_vec_each(binary, &counts->binaries)
		put_binary(*binary, &body);
	hwt_buffer_text(out, HWT_COUNTS_MAGIC);
	hwt_buffer_u32(out, version);
	HWT_TRY(put_frame(&body, out, err));
	return counts->sources.list.count ? put_sources(&counts->sources, out, err) : HWT_OK;
}

enum hwt_status hwt_export_counts(const struct hwt_export_data *data, struct hwt_output *out,
				  struct hwt_error *err)
{
	return hwt_counts_encode(data->counts, &out->pending, err);
}

/* ---- Reading. Damage is reported by setting a cursor's `overrun`. ---- */

static enum hwt_status take_list(struct hwt_cursor *body, struct hwt_count_list *list,
				 enum hwt_mode mode, bool of_ranges, struct hwt_error *err)
{
	struct hwt_count count = { .mode = mode };

	for (uint64_t left = hwt_cursor_u64(body); left && !body->overrun; left--) {
		count.from += hwt_cursor_u64(body);
		count.to = count.from + hwt_cursor_u64(body);
		count.times = hwt_cursor_u64(body);
		body->overrun |= of_ranges && (count.to < count.from || count.to == HWT_OUTSIDE);
		HWT_TRY(hwt_vec_add(list, count, err));
	}
	return HWT_OK;
}

static enum hwt_status take_entry(struct hwt_counts *counts, struct hwt_cursor *body,
				  uint32_t flags, struct hwt_error *err)
{
	struct hwt_binary like = { .build_id.size = hwt_cursor_u8(body) };

	hwt_cursor_read(body, like.build_id.bytes, hwt_min(like.build_id.size, HWT_BUILD_ID_MAX));
	like.path = hwt_cursor_string(body);
	like.mode = hwt_cursor_u8(body);
	body->overrun |= like.build_id.size > HWT_BUILD_ID_MAX || like.mode >= HWT_MODE_COUNT;

	struct hwt_binary *binary = hwt_counts_binary(counts, &like);
	if (!binary)
		return hwt_no_memory(err);
	binary->mode = hwt_max(binary->mode, like.mode);
	binary->lacks_modes |= may_mix_with_a32(like.mode) && !(flags & EXACT_THUMB);
	HWT_TRY(take_list(body, &binary->ranges, like.mode, true, err));
	return take_list(body, &binary->branches, 0, false, err);
}

static enum hwt_status take_body(struct hwt_counts *counts, struct hwt_cursor *body,
				 uint32_t version, struct hwt_error *err)
{
	counts->protocol = hwt_cursor_u32(body) == HWT_PROTOCOL_CS_ETM ? HWT_PROTOCOL_CS_ETM
								       : HWT_PROTOCOL_INTEL_PT;

	uint32_t flags = hwt_cursor_u32(body);
	counts->is_emulated = flags & EMULATED;
	counts->is_partial = flags & PARTIAL;
	counts->is_selection = flags & SELECTION;
	counts->has_aux_action = flags & AUX_ACTION;
	counts->gaps = hwt_cursor_u64(body);
	counts->pauses = version >= VERSION_WITH_PAUSES ? hwt_cursor_u64(body) : 0;
	while (hwt_cursor_left(body) && !body->overrun)
		HWT_TRY(take_entry(counts, body, flags, err));
	return HWT_OK;
}

static bool unpack(struct hwt_cursor frame, struct hwt_buffer *out)
{
	return hwt_decompress(
		frame, hwt_min(LARGEST, MOST_EXPANSION * hwt_cursor_left(&frame) + HWT_MIB(16)),
		out);
}

static enum hwt_status take_sources(struct hwt_counts_sources *sources, struct hwt_cursor *file,
				    const char *input, struct hwt_error *err)
{
	struct hwt_buffer unpacked HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	bool is_sound = unpack(hwt_take_skippable_frame(file), &unpacked);

	for (struct hwt_cursor list = hwt_cursor_of(&unpacked);
	     is_sound && hwt_cursor_left(&list);) {
		struct hwt_counts_source source = { hwt_cursor_u64(&list), .input = input };

		source.binary = hwt_cursor_u32(&list);
		source.shard.index = hwt_cursor_u32(&list);
		source.shard.count = hwt_cursor_u32(&list);
		source.name = hwt_cursor_string(&list);
		is_sound = !list.overrun && source.shard.index < source.shard.count;
		if (is_sound)
			HWT_TRY(hwt_counts_sources_add(sources, &source, err));
	}
	file->overrun |= !is_sound;
	return HWT_OK;
}

enum hwt_status hwt_counts_decode(struct hwt_counts *counts, struct hwt_cursor file,
				  const char *name, struct hwt_error *err)
{
	struct hwt_buffer unpacked HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	bool has_magic = hwt_text_take(&file, HWT_COUNTS_MAGIC);
	uint32_t version = hwt_cursor_u32(&file);

	if (version > LATEST_VERSION)
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"%s is a counts file of version %u; this hwtrace reads up to %d",
				name, version, LATEST_VERSION);
	if (has_magic)
		unpack(hwt_take_frame(&file), &unpacked);

	struct hwt_cursor body = hwt_cursor_of(&unpacked);
	HWT_TRY(take_body(counts, &body, version, err));
	if (hwt_cursor_left(&file) || version >= VERSION_WITH_SHARDS)
		HWT_TRY(take_sources(&counts->sources, &file, name, err));
	if (body.overrun || file.overrun || hwt_cursor_left(&file))
		return hwt_fail(err, HWT_ERR_CORRUPT, "the counts file %s is damaged or cut short",
				name);
	return HWT_OK;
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
