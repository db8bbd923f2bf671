#include "rewrite/archive.h"

#include <stdio.h>

#include "base/compress.h"
#include "base/tar.h"
#include "input/archive.h"

#define STEP HWT_MIB(1)

/* ---- Which code is wanted ---- */

/* The address spaces that one worker saw at work. */
struct witness {
	_Alignas(64) struct hwt_map spaces;
};

static bool see(struct witness *witness, struct hwt_space *space)
{
	return !space || hwt_map_put(&witness->spaces, (uintptr_t)space, 0, space);
}

static bool see_thread(void *witness, const struct hwt_origin *origin, uint64_t instructions)
{
	(void)instructions;
	return see(witness, origin->task.space);
}

static enum hwt_status see_sideband_event(void *witness,
					  const struct hwt_sideband_event *sideband_event,
					  const struct hwt_origin *origin, struct hwt_buffer *out,
					  struct hwt_error *err)
{
	(void)sideband_event, (void)out;
	return see(witness, origin->task.space) ? HWT_OK : hwt_no_memory(err);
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
	static const struct hwt_sink_ops ops = { .count_thread = see_thread };
	struct hwt_history *history = &flow->recording->history;
	struct hwt_map done HWT_CLEANUP(hwt_map_fini) = { 0 };
	size_t count = flow->options.jobs + 1;
	struct witness *all = aligned_alloc(_Alignof(struct witness), count * sizeof(*all));

	if (!all)
		return hwt_no_memory(err);
	memset(all, 0, count * sizeof(*all));

	struct hwt_sink sink = { .ops = &ops,
				 .states = all,
				 .state_size = sizeof(*all),
				 .sideband_event = see_sideband_event };
	enum hwt_status status = hwt_flow_run(flow, &sink, err);
	bool fits = load_code_of(&history->given, &done) &&
		    (!flow->recording->samples || load_code_of(&history->kernel, &done));

	for (size_t i = 0; i < count; i++) {
		hwt_map_each(entry, &all[i].spaces)
			fits = fits && load_code_of(entry->value, &done);
		hwt_map_fini(&all[i].spaces);
	}
	free(all);
	return fits ? status : hwt_no_memory(err);
}

/* ---- The manifest ---- */

struct member {
	char name[HWT_TAR_NAME_SIZE];
	struct hwt_cursor bytes;
};

struct contents {
	struct hwt_archiving *archiving;
	struct hwt_buffer manifest;
	HWT_VEC(struct member) members;
	struct hwt_arena texts;
	struct hwt_found_file vmlinux;
};

static void contents_fini(struct contents *c)
{
	hwt_buffer_fini(&c->manifest);
	hwt_vec_fini(&c->members);
	hwt_arena_fini(&c->texts);
	hwt_found_file_fini(&c->vmlinux);
}

static void end_line_with(struct contents *c, const char *string)
{
	hwt_buffer_u8(&c->manifest, ' ');
	for (const uint8_t *next = (const uint8_t *)string; *next; next++)
		hwt_buffer_printf(&c->manifest,
				  *next <= ' ' || *next == '%' || *next > '~' ? "%%%02x" : "%c",
				  *next);
	hwt_buffer_u8(&c->manifest, '\n');
}

/* Starts its line. Its name is only for people who list the archive. */
static void add_member(struct contents *c, const char *kind, const char *path,
		       struct hwt_cursor bytes)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._+-";
	struct member member = { .bytes = bytes };
	const char *name = basename(path) + (*path == '[');

	snprintf(member.name, sizeof(member.name), "%s/%zu-%.*s", kind, c->members.count,
		 (int)hwt_min(strspn(name, plain), 64), name);
	c->manifest.failed |= !hwt_vec_push(&c->members, member);
	hwt_buffer_printf(&c->manifest, "%s %s", kind, member.name);
}

static void add_file(struct contents *c, enum hwt_bundle_role role, const char *path,
		     const struct hwt_build_id *id, struct hwt_cursor bytes)
{
	add_member(c, hwt_archive_roles[role], path, bytes);
	hwt_buffer_printf(&c->manifest, " %s", id->size ? hwt_build_id_hex(id).text : "-");
	end_line_with(c, path);
}

static void add_elf(struct contents *c, enum hwt_bundle_role role, const char *path,
		    const struct hwt_elf *elf)
{
	add_file(c, role, path, &elf->build_id, hwt_cursor_over(elf->bytes, elf->size));
	c->archiving->files++;
}

static void add_names(struct contents *c, struct hwt_image *image)
{
	struct hwt_buffer text HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	hwt_vec_each(symbol, &hwt_image_symbols(image)->list)
		hwt_buffer_printf(&text, "%" PRIx64 " %" PRIx64 " %.*s\n", symbol->start,
				  symbol->end - symbol->start,
				  (int)strcspn(symbol->mangled, "\r\n"), symbol->mangled);
	hwt_buffer_u8(&text, '\n');

	const void *kept = text.failed ? NULL : hwt_arena_copy(&c->texts, text.bytes, text.size);
	c->manifest.failed |= !kept;
	if (kept)
		add_file(c, HWT_BUNDLED_NAMES, image->path, &image->found.elf.build_id,
			 hwt_cursor_over(kept, text.size));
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
static void add_kernel(struct contents *c, struct hwt_images *images)
{
	const struct hwt_kernel *kernel = &images->kernel;
	const struct hwt_search_options *options = &images->search.options;

	if (kernel->has_copied_names) {
		add_member(c, "kallsyms", "kernel", hwt_cursor_of(&kernel->kallsyms));
		hwt_buffer_u8(&c->manifest, '\n');
	}
	for (size_t i = 0; kernel->has_copied_code && i < kernel->live.stretches.count; i++) {
		add_member(c, "live", "kernel", kernel->live.stretches.items[i].code);
		hwt_buffer_printf(&c->manifest, " %" PRIx64 "\n",
				  kernel->live.stretches.items[i].start);
	}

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

/* ---- Writing ---- */

static enum hwt_status put_header(struct hwt_compressor *packer, const char *name, uint64_t size,
				  struct hwt_error *err)
{
	struct hwt_tar_header header = hwt_tar_header(name, size);

	return hwt_compressor_put(packer, hwt_cursor_over(&header, sizeof(header)), err);
}

static enum hwt_status put_zeros(struct hwt_compressor *packer, size_t count, struct hwt_error *err)
{
	static const uint8_t zeros[3 * HWT_TAR_BLOCK];

	return hwt_compressor_put(packer, hwt_cursor_over(zeros, count), err);
}

static enum hwt_status put_member(struct hwt_compressor *packer, const char *name,
				  struct hwt_cursor bytes, struct hwt_error *err)
{
	HWT_TRY(put_header(packer, name, hwt_cursor_left(&bytes), err));
	HWT_TRY(hwt_compressor_put(packer, bytes, err));
	return put_zeros(packer, hwt_tar_padding(hwt_cursor_left(&bytes)), err);
}

/* The recording comes last, so that an archive that is cut in it still gives what is before the
 * cut. */
static enum hwt_status put_all(const struct contents *c, const struct hwt_file *recording,
			       struct hwt_output *out, struct hwt_error *err)
{
	struct hwt_compressor packer HWT_CLEANUP(hwt_compressor_fini) = { .out = out };
	struct hwt_buffer part HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	HWT_TRY(put_member(&packer, HWT_ARCHIVE_MANIFEST, hwt_cursor_of(&c->manifest), err));
	hwt_vec_each(member, &c->members)
		HWT_TRY(put_member(&packer, member->name, member->bytes, err));
	HWT_TRY(put_header(&packer, HWT_ARCHIVE_RECORDING, recording->size, err));
	for (uint64_t at = 0; at < recording->size; at += STEP, part.size = 0) {
		HWT_TRY(hwt_file_read(recording, at, hwt_min(recording->size - at, STEP), &part,
				      err));
		HWT_TRY(hwt_compressor_put(&packer, hwt_cursor_of(&part), err));
	}
	HWT_TRY(put_zeros(&packer, hwt_tar_padding(recording->size) + 2 * HWT_TAR_BLOCK, err));
	return hwt_compressor_end(&packer, err);
}

enum hwt_status hwt_archive_write(struct hwt_flow *flow, struct hwt_archiving *archiving,
				  struct hwt_output *out, struct hwt_error *err)
{
	struct contents c HWT_CLEANUP(contents_fini) = { .archiving = archiving };
	struct hwt_recording *recording = flow->recording;

	if (!recording->original.path)
		return hwt_fail(err, HWT_ERR_UNSUPPORTED, "%s is %s", recording->input.path,
				recording->perf.events.count
					? "in several parts; join them with `perf inject` first"
					: "an Arm snapshot, which holds its code already; pack the "
					  "folder with tar");
	HWT_TRY(load_wanted_code(flow, err));
	hwt_buffer_printf(&c.manifest, "version %d\n", HWT_ARCHIVE_VERSION);
	hwt_vec_each(image, &recording->history.images.all)
		add_image(&c, *image);
	add_kernel(&c, &recording->history.images);
	add_settings(&c, recording);
	HWT_TRY(hwt_buffer_check(&c.manifest, err));
	return put_all(&c, &recording->original, out, err);
}
