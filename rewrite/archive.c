#include "rewrite/archive.h"

#include <stdio.h>
#include <unistd.h>

#include "elf/dwarf_links.h"
#include "flow/aggregator.h"
#include "input/archive.h"
#include "rewrite/tar.h"
#include "sideband/jit.h"

/* ---- Which code is wanted ---- */

/* Each of these adds to a set of address spaces, which is a map. */

static bool add_space(struct hwt_map *spaces, struct hwt_space *space)
{
	return !space || hwt_map_put(spaces, (uintptr_t)space, 0, space);
}

static bool add_traced_space(void *spaces, const struct hwt_origin *origin, uint64_t instructions)
{
	(void)instructions;
	return add_space(spaces, origin->task.space);
}

static enum hwt_status add_sampled_space(void *spaces, const struct hwt_sideband_event *event,
					 const struct hwt_origin *origin, struct hwt_error *err)
{
	(void)event;
	return add_space(spaces, origin->task.space) ? HWT_OK : hwt_no_memory(err);
}

static enum hwt_status merge_spaces(void *spaces, const void *more, struct hwt_error *err)
{
	hwt_map_each(entry, (const struct hwt_map *)more) {
		if (!add_space(spaces, entry->value))
			return hwt_no_memory(err);
	}
	return HWT_OK;
}

static void spaces_fini(void *spaces)
{
	hwt_map_fini(spaces);
}

static bool load_code_of(const struct hwt_space *space, struct hwt_map *done)
{
	for (; space && !hwt_map_get(done, (uintptr_t)space, 0); space = space->parent) {
		hwt_vec_each(dated, &space->mappings)
			hwt_image_load(dated->mapping.image);
		if (!hwt_map_put(done, (uintptr_t)space, 0, done))
			return false;
	}
	return true;
}

/*
 * Loads what the trace ran, and all else that those processes had mapped, for their samples and
 * their coverage. A recording of whole CPUs also lists many processes that never ran.
 */
static enum hwt_status load_wanted_code(struct hwt_flow *flow, struct hwt_error *err)
{
	static const struct hwt_count_ops ops = { sizeof(struct hwt_map), merge_spaces, spaces_fini,
						  .thread = add_traced_space };
	struct hwt_history *history = &flow->recording->history;
	struct hwt_map spaces HWT_CLEANUP(hwt_map_fini) = { 0 };
	struct hwt_map done HWT_CLEANUP(hwt_map_fini) = { 0 };

	HWT_TRY(hwt_aggregate_one(
		flow, (struct hwt_aggregator){ &spaces, &ops, .sideband_event = add_sampled_space },
		err));

	bool fits = load_code_of(&history->given, &done) &&
		    (!flow->recording->samples || load_code_of(&history->kernel, &done));
	hwt_map_each(entry, &spaces)
		fits = fits && load_code_of(entry->value, &done);
	return fits ? HWT_OK : hwt_no_memory(err);
}

/* ---- The manifest ---- */

struct contents {
	struct hwt_archiving *archiving;
	struct hwt_images *images;
	struct hwt_buffer manifest;
	HWT_VEC(struct hwt_tar_member) members;
	struct hwt_arena texts;
	struct hwt_found_file vmlinux;
	struct hwt_string_map links; /* the files that debug information links to, by ID and name */
};

static void contents_fini(struct contents *c)
{
	hwt_buffer_fini(&c->manifest);
	hwt_vec_fini(&c->members);
	hwt_arena_fini(&c->texts);
	hwt_found_file_fini(&c->vmlinux);
	hwt_string_map_fini(&c->links);
}

static void put_word(struct contents *c, const char *string)
{
	hwt_buffer_u8(&c->manifest, ' ');
	for (const uint8_t *next = (const uint8_t *)string; *next; next++)
		hwt_buffer_printf(&c->manifest,
				  *next <= ' ' || *next == '%' || *next > '~' ? "%%%02x" : "%c",
				  *next);
}

static void end_line_with(struct contents *c, const char *string)
{
	put_word(c, string);
	hwt_buffer_u8(&c->manifest, '\n');
}

/* Starts its line. Its name is only for people who list the archive. */
static void add_member(struct contents *c, const char *kind, const char *path,
		       struct hwt_tar_member member)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._+-";
	const char *name = basename(path) + (*path == '[');

	snprintf(member.name, sizeof(member.name), "%s/%zu-%.*s", kind, c->members.count,
		 (int)hwt_min(strspn(name, plain), 64), name);
	c->manifest.failed |= !hwt_vec_push(&c->members, member);
	hwt_buffer_printf(&c->manifest, "%s %s", kind, member.name);
}

static void add_file(struct contents *c, enum hwt_bundle_role role, const char *path,
		     const struct hwt_build_id *id, struct hwt_tar_member member)
{
	add_member(c, hwt_archive_roles[role], path, member);
	hwt_buffer_printf(&c->manifest, " %s", id->size ? hwt_build_id_hex(id).text : "-");
	end_line_with(c, path);
}

static void add_linked_file(struct contents *c, const struct hwt_elf *elf,
			    const struct hwt_dwarf_link *link)
{
	struct hwt_search *search = &c->images->search;
	const char *key =
		hwt_arena_printf(&c->texts, "%s %s", hwt_build_id_hex(&link->id).text, link->name);
	struct hwt_tar_member member = { .file = hwt_bundle_find(search->options.bundle,
								 HWT_BUNDLED_DEBUG, link->name,
								 &link->id) };
	char path[PATH_MAX];

	if (key && hwt_string_map_get(&c->links, hwt_text_of(key)))
		return;
	if (!member.file && !hwt_dwarf_find_linked(search, elf, link, path)) {
		hwt_note(search->notes, HWT_NOTE_NOTICE,
			 "the debug file %s is not found, so the archive lacks it", link->name);
		return;
	}
	c->manifest.failed |= !key || !hwt_string_map_put(&c->links, hwt_text_of(key), c) ||
			      (!member.file && !(member.path = hwt_arena_string(&c->texts, path)));
	add_file(c, HWT_BUNDLED_DEBUG, link->name, &link->id, member);
	c->archiving->files++;
}

static void add_linked_files(struct contents *c, const struct hwt_elf *elf)
{
	struct hwt_dwarf dwarf HWT_CLEANUP(hwt_dwarf_close) = { 0 };
	struct hwt_dwarf_link link = { .name = NULL };

	if (hwt_dwarf_may_have_links(elf))
		hwt_dwarf_open(&dwarf, elf);
	if (!dwarf.handle)
		return;
	if (hwt_dwarf_supplement_link(dwarf.handle, &link))
		add_linked_file(c, elf, &link);
	while (hwt_dwarf_next_split_link(dwarf.handle, &link))
		add_linked_file(c, elf, &link);
}

static void add_elf(struct contents *c, enum hwt_bundle_role role, const char *path,
		    const struct hwt_elf *elf)
{
	add_file(c, role, path, &elf->build_id,
		 (struct hwt_tar_member){ .source = hwt_elf_file(elf) ? elf->lazy : NULL,
					  .bytes = hwt_cursor_over(elf->bytes, elf->size) });
	c->archiving->files++;
	add_linked_files(c, elf);
}

static void put_name(struct hwt_buffer *text, const struct hwt_symbols *symbols,
		     const struct hwt_symbol *symbol)
{
	const char *source = hwt_symbols_source_file(symbols, symbol);

	/*
	 * So that the archive's reader also finds that this is not the only name of its addresses.
	 */
	if (symbol->reuse)
		hwt_buffer_printf(text, "%" PRIx64 " %" PRIx64 " " HWT_UNKNOWN "\n", symbol->start,
				  symbol->end - symbol->start +
					  (symbol->reuse == HWT_REUSE_OVERLAP));
	if (source)
		hwt_buffer_printf(text, HWT_PERF_MAP_SOURCE "%" PRIx32 " %.*s\n",
				  symbol->source_file, (int)strcspn(source, "\r\n"), source);
	hwt_buffer_printf(text, "%" PRIx64 " %" PRIx64 " %.*s\n", symbol->start,
			  symbol->end - symbol->start, (int)strcspn(symbol->mangled, "\r\n"),
			  symbol->mangled);
}

static void add_names(struct contents *c, struct hwt_image *image)
{
	struct hwt_buffer text HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	const struct hwt_symbols *symbols = hwt_image_symbols(image);

	/* A cold part may be named after an alias. Readers show the last name for an offset. */
	hwt_vec_each(alias, &symbols->aliases)
		put_name(&text, symbols, alias);
	hwt_vec_each(symbol, &symbols->list)
		put_name(&text, symbols, symbol);
	hwt_buffer_u8(&text, '\n');

	const void *kept = text.failed ? NULL : hwt_arena_copy(&c->texts, text.bytes, text.size);
	c->manifest.failed |= !kept;
	if (kept)
		add_file(c, HWT_BUNDLED_NAMES, image->path, &image->found.elf.build_id,
			 (struct hwt_tar_member){ .bytes = hwt_cursor_over(kept, text.size) });
}

static void add_image(struct contents *c, struct hwt_image *image)
{
	const struct hwt_elf *code = &image->found.elf;
	bool has_bundled_names = hwt_bundle_find(image->store->search.options.bundle,
						 HWT_BUNDLED_NAMES, image->path, &code->build_id);

	if (image->kind == HWT_IMAGE_ANONYMOUS && (image->found.path || has_bundled_names))
		add_names(c, image);
	if (!code->handle || code->bytes == image->store->vdso.bytes)
		return;
	add_elf(c, HWT_BUNDLED_CODE, image->path, code);

	const struct hwt_elf *debug = hwt_image_debug_file(image);
	if (debug != code && c->archiving->with_debug_files) {
		add_elf(c, HWT_BUNDLED_DEBUG, image->path, debug);
	} else if (debug != code || has_bundled_names) {
		add_names(c, image);
		c->archiving->debug_files_left_out += debug != code;
	}
}

/* What the recording holds itself is not packed again. */
static void add_copies(struct contents *c, const struct hwt_kernel *kernel, const char *names_kind,
		       const char *code_kind)
{
	if (kernel->has_copied_names) {
		add_member(c, names_kind, "kernel",
			   (struct hwt_tar_member){ .bytes = hwt_cursor_of(&kernel->kallsyms) });
		hwt_buffer_u8(&c->manifest, '\n');
	}
	for (size_t i = 0; kernel->has_copied_code && i < kernel->live.regions.count; i++) {
		add_member(c, code_kind, "kernel",
			   (struct hwt_tar_member){ .bytes = kernel->live.regions.items[i].code });
		hwt_buffer_printf(&c->manifest, " %" PRIx64 "\n",
				  kernel->live.regions.items[i].start);
	}
}

static void add_kernels(struct contents *c, struct hwt_images *images)
{
	const struct hwt_kernel *kernel = &images->kernel;
	const struct hwt_search_options *options = &images->search.options;

	add_copies(c, kernel, "kallsyms", "live");
	add_copies(c, &images->guest_kernel, "guest-kallsyms", "guest-live");

	/* Beside the live code, only profiles for compilers need the file. */
	if (images->vmlinux && !images->vmlinux->found.elf.handle &&
	    (options->vmlinux || options->is_archive || c->archiving->with_debug_files))
		hwt_search_find_vmlinux(&images->search, kernel->release,
					&images->vmlinux->build_id, &c->vmlinux);
	if (c->vmlinux.elf.handle)
		add_elf(c, HWT_BUNDLED_CODE, HWT_KERNEL_NAME, &c->vmlinux.elf);
}

static void add_setting(struct contents *c, const char *name, const char *value)
{
	hwt_buffer_text(&c->manifest, name);
	end_line_with(c, value);
}

static void add_settings(struct contents *c, const struct hwt_recording *recording)
{
	const struct hwt_input *input = &recording->input;
	const struct hwt_space *given = &recording->history.given;

	if (input->raw)
		add_setting(c, "raw", hwt_protocol_name(input->raw));
	if (input->formatted)
		add_setting(c, "formatted", "yes");
	if (input->raw && hwt_input_has_kernel(input))
		add_setting(c, "kernel", "yes");
	if (input->buffer)
		add_setting(c, "buffer", input->buffer);
	if (input->cpu_model)
		add_setting(c, "cpu-model", input->cpu_model);
	hwt_vec_each(setting, &input->registers)
		add_setting(c, "reg", *setting);

	/* In the order given, since later ones cover earlier ones. */
	for (size_t serial = 0; serial < given->mappings.count; serial++) {
		hwt_vec_each(dated, &given->mappings) {
			const struct hwt_mapping *map = &dated->mapping;

			if (dated->serial != serial)
				continue;
			hwt_buffer_printf(&c->manifest, "map %" PRIx64 " %" PRIx64 " %" PRIx64,
					  map->start, map->end, map->offset);
			end_line_with(c, map->image->path);
		}
	}
}

/* A file that is missing must be of a buffer that was not read, so it is left out. */
static void add_snapshot_file(struct contents *c, const struct hwt_recording *recording,
			      const char *path)
{
	static const struct hwt_build_id none;
	struct hwt_tar_member member = { .file = hwt_bundle_find(recording->bundle,
								 HWT_BUNDLED_SNAPSHOT, path, &none),
					 .path = path };

	if (member.file || (!recording->bundle && access(path, F_OK) == 0))
		add_file(c, HWT_BUNDLED_SNAPSHOT, path, &none, member);
}

/* What a folder has beside the one file of a perf.data. A snapshot's dumps are among the images. */
static void add_folder(struct contents *c, const struct hwt_recording *recording)
{
	hwt_vec_each(part, &recording->perf.parts) {
		add_member(c, "part", "data", (struct hwt_tar_member){ .file = part });
		hwt_buffer_u8(&c->manifest, '\n');
	}
	if (recording->snapshot_folder)
		add_setting(c, "snapshot", recording->snapshot_folder);
	hwt_vec_each(file, &recording->snapshot_files) {
		hwt_buffer_text(&c->manifest, "snapshot-name");
		put_word(c, file->name);
		end_line_with(c, file->path);
		if (file->is_ini_or_buffer)
			add_snapshot_file(c, recording, file->path);
	}
}

static int version_for(const struct hwt_recording *recording)
{
	if (recording->snapshot_folder || recording->perf.parts.count)
		return HWT_ARCHIVE_WITH_FOLDER;
	return recording->history.images.guest_kernel.is_loaded ? HWT_ARCHIVE_WITH_GUEST_KERNEL
								: HWT_ARCHIVE_FIRST_VERSION;
}

/* The recording comes last, so that an archive that is cut short in it still has all the code. */
static enum hwt_status put_all(struct contents *c, const struct hwt_file *recording,
			       struct hwt_output *out, struct hwt_error *err)
{
	const struct hwt_tar_member first = { HWT_ARCHIVE_MANIFEST,
					      .bytes = hwt_cursor_of(&c->manifest) };
	const struct hwt_tar_member last = { HWT_ARCHIVE_RECORDING, .file = recording };

	if (!hwt_vec_insert(&c->members, 0, first) ||
	    (recording->path && !hwt_vec_push(&c->members, last)))
		return hwt_no_memory(err);
	return hwt_tar_write(c->members.items, c->members.count, out, err);
}

enum hwt_status hwt_archive_write(struct hwt_flow *flow, struct hwt_archiving *archiving,
				  struct hwt_output *out, struct hwt_error *err)
{
	struct hwt_recording *recording = flow->recording;
	struct contents c HWT_CLEANUP(contents_fini) = { archiving,
							 .images = &recording->history.images };

	HWT_TRY(load_wanted_code(flow, err));
	hwt_buffer_printf(&c.manifest, "version %d\n", version_for(recording));
	hwt_vec_each(image, &recording->history.images.all)
		add_image(&c, *image);
	add_kernels(&c, &recording->history.images);
	add_settings(&c, recording);
	add_folder(&c, recording);
	HWT_TRY(hwt_buffer_check(&c.manifest, err));
	HWT_TRY(hwt_images_check(&recording->history.images, err));
	return put_all(&c, &recording->original, out, err);
}
