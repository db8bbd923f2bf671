/* Reads an archive: a manifest, the files that it describes, and a recording. */
#include "input/archive.h"

#include <unistd.h>

#include "base/causes.h"
#include "base/compress.h"
#include "base/libarchive.h"
#include "base/string_map.h"
#include "base/text.h"
#include "input/sources.h"

#define TAR_BLOCK 512
#define LARGEST_MANIFEST HWT_MIB(64)
#define LARGEST_KERNEL HWT_MIB(1024)

const char *const hwt_archive_roles[HWT_BUNDLE_ROLES] = { "code", "debug", "names",
							  "snapshot-file" };

struct unpacking {
	struct hwt_recording *recording;
	struct hwt_bundle *bundle;
	struct archive *tar;
	struct hwt_string_map members; /* struct hwt_file, by name */
	bool is_cut_short;
	size_t registers;      /* how many are the archive's; the user's follow, and win */
	uint64_t kernel_bytes; /* of kernel code that has been read into memory */
	bool is_malformed;     /* the current line of the manifest */
};

static void unpacking_fini(struct unpacking *u)
{
	if (u->tar)
		hwt_libarchive.read_free(u->tar);
	hwt_string_map_fini(&u->members);
}

/* Members are read in place later, so the whole tar is first expanded into a temporary file. */
static enum hwt_status expand(struct unpacking *u, struct hwt_reader *in, struct hwt_error *err)
{
	struct hwt_decompressor expander HWT_CLEANUP(hwt_decompressor_fini) = { .name = in->name };
	struct hwt_output spool HWT_CLEANUP(hwt_spool_fini) = { 0 };

	HWT_TRY(hwt_spool_start(&spool, err));
	HWT_TRY(hwt_decompress_stream(&expander, in, &(uint64_t){ UINT64_MAX }, &spool, err));
	u->is_cut_short = expander.is_in_frame;

	/* The bundle may outlive the recording, so it needs its own copy of the name. */
	const char *name = hwt_arena_string(&u->bundle->arena, in->name);
	return name ? hwt_spool_finish(&spool, &u->bundle->contents, name, err)
		    : hwt_no_memory(err);
}

/* Notes where a member's bytes are. Links, folders and sparse files have none to read in place. */
static enum hwt_status add_member(struct unpacking *u, struct archive_entry *entry, uint64_t offset,
				  struct hwt_error *err)
{
	const struct hwt_file *contents = &u->bundle->contents;
	const char *name = hwt_libarchive.entry_pathname(entry);
	uint64_t size = (uint64_t)hwt_libarchive.entry_size(entry);

	if (!name || hwt_libarchive.entry_filetype(entry) != AE_IFREG ||
	    hwt_libarchive.entry_hardlink(entry) || hwt_libarchive.entry_sparse_count(entry))
		return HWT_OK;
	if (hwt_starts_with(name, "./"))
		name += strlen("./");
	if (!hwt_file_holds(contents, offset, size)) {
		u->is_cut_short = true;
		size = contents->size - offset;
	}

	struct hwt_file *member =
		hwt_string_map_obtain(&u->members, hwt_text_of(name), sizeof(*member));
	const char *path = hwt_arena_printf(&u->bundle->arena, "%s:%s", contents->path, name);
	if (!member || !path)
		return hwt_no_memory(err);
	*member = (struct hwt_file){ path, contents->fd, size, offset };
	return HWT_OK;
}

/* A tar that ends before `offset` has room for a header is cut short, which is no error here. */
static enum hwt_status explain_bad_header(const struct hwt_file *contents, uint64_t offset,
					  struct hwt_error *err)
{
	if (!hwt_file_holds(contents, offset, TAR_BLOCK))
		return HWT_OK;
	return hwt_fail(err, HWT_ERR_CORRUPT,
			"%s is no archive, or is damaged: there is no tar header at offset %" PRIu64
			" of its contents",
			contents->path, offset);
}

static enum hwt_status list_members(struct unpacking *u, struct hwt_error *err)
{
	const struct hwt_file *contents = &u->bundle->contents;

	if (lseek(contents->fd, 0, SEEK_SET) < 0)
		return hwt_fail_errno(err, "cannot read %s", contents->path);
	HWT_TRY(hwt_libarchive_load(err));
	if (!(u->tar = hwt_libarchive.read_new()) ||
	    hwt_libarchive.read_support_format_tar(u->tar) != ARCHIVE_OK)
		return hwt_no_memory(err);
	if (hwt_libarchive.read_open_fd(u->tar, contents->fd, TAR_BLOCK) != ARCHIVE_OK)
		return explain_bad_header(contents, 0, err);
	for (;;) {
		uint64_t header = (uint64_t)hwt_libarchive.filter_bytes(u->tar, 0);
		struct archive_entry *entry;
		int result = hwt_libarchive.read_next_header(u->tar, &entry);
		uint64_t data = (uint64_t)hwt_libarchive.filter_bytes(u->tar, 0);

		if (result == ARCHIVE_EOF)
			return HWT_OK;
		if ((result != ARCHIVE_OK && result != ARCHIVE_WARN) || data > contents->size)
			return explain_bad_header(contents, header, err);
		HWT_TRY(add_member(u, entry, data, err));
		if (hwt_libarchive.read_data_skip(u->tar) != ARCHIVE_OK)
			return HWT_OK; /* it was cut short in this member */
	}
}

/* ---- The words of a line. After a bad one, these give something harmless. ---- */

static struct hwt_file take_member(struct unpacking *u, struct hwt_cursor *line)
{
	const struct hwt_file *member = hwt_string_map_get(&u->members, hwt_text_word(line));

	u->is_malformed |= !member;
	return member ? *member : (struct hwt_file){ .path = "" };
}

static uint64_t take_hex(struct unpacking *u, struct hwt_cursor word)
{
	uint64_t number = 0;

	u->is_malformed |= !hwt_text_is_number(word, 16, &number);
	return number;
}

static struct hwt_build_id take_build_id(struct unpacking *u, struct hwt_cursor *line)
{
	struct hwt_cursor word = hwt_text_word(line);
	struct hwt_build_id id = { .size = 0 };

	while (hwt_cursor_left(&word) >= 2 && id.size < HWT_BUILD_ID_MAX)
		id.bytes[id.size++] = (uint8_t)take_hex(u, hwt_cursor_split(&word, 2));
	return id;
}

/* Any byte in it may be spelled %XX. NULL if memory ran out. */
static const char *take_string(struct unpacking *u, struct hwt_cursor *line)
{
	struct hwt_cursor word = hwt_text_word(line);
	char *string = hwt_arena_alloc(&u->bundle->arena, hwt_cursor_left(&word) + 1);

	for (char *next = string; string && hwt_cursor_left(&word);)
		*next++ = (char)(hwt_text_take(&word, "%") ? take_hex(u, hwt_cursor_split(&word, 2))
							   : hwt_cursor_u8(&word));
	return string;
}

/* ---- Lines ---- */

static enum hwt_status take_file(struct unpacking *u, enum hwt_bundle_role role,
				 struct hwt_cursor line, struct hwt_error *err)
{
	struct hwt_bundled_file file = { .role = role, .part = take_member(u, &line) };

	file.build_id = take_build_id(u, &line);
	file.path = take_string(u, &line);
	return file.path ? hwt_bundle_add(u->bundle, file, err) : hwt_no_memory(err);
}

static enum hwt_status read_kernel_part(struct unpacking *u, struct hwt_cursor *line,
					struct hwt_buffer *out, struct hwt_error *err)
{
	struct hwt_file member = take_member(u, line);

	out->size = 0;
	u->kernel_bytes += member.size;
	u->is_malformed |= u->kernel_bytes > LARGEST_KERNEL;
	return u->is_malformed ? HWT_OK : hwt_file_read(&member, 0, member.size, out, err);
}

static enum hwt_status take_live_code(struct unpacking *u, struct hwt_kernel *kernel,
				      struct hwt_cursor line, struct hwt_error *err)
{
	struct hwt_buffer code HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	HWT_TRY(read_kernel_part(u, &line, &code, err));
	kernel->has_copied_code = true;
	return hwt_memory_adopt(&kernel->live, take_hex(u, hwt_text_word(&line)), &code, err);
}

static enum hwt_status take_mapping(struct unpacking *u, struct hwt_cursor line,
				    struct hwt_error *err)
{
	struct hwt_mapping mapping = { .start = take_hex(u, hwt_text_word(&line)) };

	mapping.end = take_hex(u, hwt_text_word(&line));
	mapping.offset = take_hex(u, hwt_text_word(&line));

	struct hwt_archived_mapping archived = { take_string(u, &line), mapping };
	return archived.path ? hwt_vec_add(&u->recording->archived_mappings, archived, err)
			     : hwt_no_memory(err);
}

static enum hwt_status take_part(struct unpacking *u, struct hwt_cursor line, struct hwt_error *err)
{
	struct hwt_perf_file *perf = &u->recording->perf;
	struct hwt_file member = take_member(u, &line);

	if (u->is_malformed)
		return HWT_OK;

	struct hwt_file *part = hwt_vec_obtain(&perf->parts, perf->parts.count);
	return part ? hwt_file_share(part, &member, err) : hwt_no_memory(err);
}

static enum hwt_status take_snapshot_name(struct unpacking *u, struct hwt_cursor line,
					  struct hwt_error *err)
{
	struct hwt_snapshot_file file = { .name = take_string(u, &line) };

	file.path = take_string(u, &line);
	return file.name && file.path ? hwt_vec_add(&u->recording->snapshot_files, file, err)
				      : hwt_no_memory(err);
}

/* What the flags said of a bare buffer, a snapshot or the CPU. */
static enum hwt_status take_setting(struct unpacking *u, struct hwt_cursor kind,
				    struct hwt_cursor line, struct hwt_error *err)
{
	struct hwt_input *input = &u->recording->input;
	const char *value = take_string(u, &line);

	if (!value)
		return hwt_no_memory(err);
	if (hwt_text_is(kind, "raw"))
		input->raw =
			strcmp(value, "cs_etm") == 0 ? HWT_PROTOCOL_CS_ETM : HWT_PROTOCOL_INTEL_PT;
	else if (hwt_text_is(kind, "formatted"))
		input->formatted = true;
	else if (hwt_text_is(kind, "kernel"))
		input->shows_kernel = true;
	else if (hwt_text_is(kind, "cpu-model"))
		input->cpu_model = input->cpu_model ? input->cpu_model : value;
	else if (hwt_text_is(kind, "snapshot"))
		u->recording->snapshot_folder = value;
	else if (hwt_text_is(kind, "buffer"))
		input->buffer = input->buffer ? input->buffer : value;
	else if (!hwt_text_is(kind, "reg"))
		u->is_malformed = true;
	else if (hwt_vec_insert(&input->registers, u->registers, value))
		u->registers++;
	else
		return hwt_no_memory(err);
	return HWT_OK;
}

static enum hwt_status take_line(struct unpacking *u, struct hwt_cursor line, struct hwt_error *err)
{
	struct hwt_images *images = &u->recording->history.images;
	struct hwt_cursor kind = hwt_text_word(&line), of_kernel = kind;
	struct hwt_kernel *kernel =
		hwt_text_take(&of_kernel, "guest-") ? &images->guest_kernel : &images->kernel;

	for (enum hwt_bundle_role role = 0; role < HWT_BUNDLE_ROLES; role++) {
		if (hwt_text_is(kind, hwt_archive_roles[role]))
			return take_file(u, role, line, err);
	}
	if (hwt_text_is(of_kernel, "kallsyms")) {
		kernel->has_copied_names = true;
		return read_kernel_part(u, &line, &kernel->kallsyms, err);
	}
	if (hwt_text_is(of_kernel, "live"))
		return take_live_code(u, kernel, line, err);
	if (hwt_text_is(kind, "map"))
		return take_mapping(u, line, err);
	if (hwt_text_is(kind, "part"))
		return take_part(u, line, err);
	if (hwt_text_is(kind, "snapshot-name"))
		return take_snapshot_name(u, line, err);
	return hwt_cursor_left(&kind) ? take_setting(u, kind, line, err) : HWT_OK;
}

static enum hwt_status read_manifest(struct unpacking *u, struct hwt_error *err)
{
	const struct hwt_file *manifest =
		hwt_string_map_get(&u->members, hwt_text_of(HWT_ARCHIVE_MANIFEST));
	struct hwt_buffer bytes HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	const char *name = u->bundle->contents.path;
	uint64_t version;

	if (manifest && manifest->size <= LARGEST_MANIFEST)
		HWT_TRY(hwt_file_read(manifest, 0, manifest->size, &bytes, err));

	struct hwt_cursor text = hwt_cursor_of(&bytes), line = hwt_text_line(&text);
	if (!hwt_text_take(&line, "version ") || !hwt_text_is_number(line, 10, &version))
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"%s was not made by `hwtrace archive`: it has no manifest", name);
	if (version > HWT_ARCHIVE_LATEST_VERSION)
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"%s is an archive in format %" PRIu64
				"; this hwtrace reads up to %d",
				name, version, HWT_ARCHIVE_LATEST_VERSION);
	for (size_t number = 2; hwt_cursor_left(&text); number++) {
		HWT_TRY(take_line(u, hwt_text_line(&text), err));
		if (u->is_malformed)
			return hwt_fail(err, HWT_ERR_CORRUPT,
					"%s is damaged, at line %zu of its manifest", name, number);
	}
	return HWT_OK;
}

/* Someone may have compressed a recording by hand. */
static enum hwt_status check_for_recording(const struct hwt_file *contents, struct hwt_error *err)
{
	struct hwt_buffer bytes HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	HWT_TRY(hwt_file_read(contents, 0, hwt_min(contents->size, sizeof(uint64_t)), &bytes, err));

	struct hwt_cursor start = hwt_cursor_of(&bytes);
	if (hwt_cursor_u64(&start) != HWT_PERF_MAGIC)
		return HWT_OK;
	return hwt_fail_for(err, HWT_ERR_UNSUPPORTED, HWT_CAUSE_COMPRESSED_PERF_DATA,
			    "%s is a compressed perf.data, not an archive", contents->path);
}

enum hwt_status hwt_archive_unpack(struct hwt_recording *recording, struct hwt_reader *in,
				   struct hwt_error *err)
{
	struct hwt_search_options *search = &recording->history.images.search.options;
	struct unpacking u HWT_CLEANUP(unpacking_fini) = { .recording = recording };
	struct hwt_file *file = &recording->perf.file;

	if (!(search->bundle = u.bundle = recording->bundle = calloc(1, sizeof(*u.bundle))))
		return hwt_no_memory(err);
	search->is_archive = true;
	HWT_TRY(expand(&u, in, err));
	HWT_TRY(check_for_recording(&u.bundle->contents, err));
	HWT_TRY(list_members(&u, err));

	const struct hwt_file *trace =
		hwt_string_map_get(&u.members, hwt_text_of(HWT_ARCHIVE_RECORDING));
	if (u.is_cut_short && !trace)
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"%s is cut short before its recording. Was it copied whole?",
				in->name);
	HWT_TRY(read_manifest(&u, err));
	if (recording->snapshot_folder)
		return HWT_OK;
	if (!trace)
		return hwt_fail(err, HWT_ERR_CORRUPT, "%s is damaged: it has no recording",
				in->name);
	if (u.is_cut_short)
		hwt_note(&recording->notes, HWT_NOTE_WARNING,
			 "%s is cut short, and is read as far as it goes", in->name);
	hwt_file_close(file);
	HWT_TRY(hwt_file_share(file, trace, err));
	file->path = in->name;
	return hwt_reader_seek(in, file, 0, file->size, err);
}
