#include "sideband/image.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "elf/debug_data.h"
#include "elf/pclntab.h"
#include "elf/plt.h"
#include "sideband/jit.h"
#include "sideband/module.h"

#define NO_FILE "//anon"

static const struct hwt_build_id no_build_id;

static const struct hwt_file *bundled(const struct hwt_images *images, enum hwt_bundle_role role,
				      const char *path, const struct hwt_build_id *id)
{
	return hwt_bundle_find(images->search.options.bundle, role, path, id);
}

void hwt_images_init(struct hwt_images *images, const struct hwt_search_options *options,
		     struct hwt_notes *notes)
{
	*images = (struct hwt_images){ .search = { .options = *options, .notes = notes },
				       .notes = notes,
				       .lock = PTHREAD_MUTEX_INITIALIZER };
}

void hwt_images_fini(struct hwt_images *images)
{
	hwt_vec_each(image, &images->all) {
		hwt_symbols_fini(&(*image)->symbols);
		hwt_memory_fini(&(*image)->memory);
		hwt_found_file_fini(&(*image)->found);
		hwt_found_file_fini(&(*image)->debug);
		hwt_buffer_fini(&(*image)->embedded);
	}
	hwt_vec_fini(&images->all);
	hwt_string_map_fini(&images->files);
	hwt_map_fini(&images->anonymous);
	hwt_arena_fini(&images->arena);
	hwt_search_fini(&images->search);
	hwt_kernel_fini(&images->kernel);
	hwt_kernel_fini(&images->guest_kernel);
	hwt_buffer_fini(&images->vdso);
}

static struct hwt_image *create(struct hwt_images *images, enum hwt_image_kind kind,
				const char *path)
{
	struct hwt_image *image = hwt_arena_alloc(&images->arena, sizeof(*image));

	if (!image)
		return NULL;
	image->store = images;
	image->index = images->all.count;
	image->kind = kind;
	image->whole = image;
	image->path = hwt_arena_string(&images->arena, path);
	image->code = hwt_cursor_over(NULL, 0);
	return image->path && hwt_vec_push(&images->all, image) ? image : NULL;
}

struct hwt_image *hwt_images_add_build(struct hwt_images *images, const char *path,
				       const struct hwt_build_id *id,
				       struct hwt_fingerprint fingerprint)
{
	struct hwt_buffer key HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	hwt_buffer_put(&key, id->bytes, sizeof(id->bytes));
	hwt_buffer_put(&key, &fingerprint, sizeof(fingerprint));
	hwt_buffer_text(&key, path);
	if (key.failed)
		return NULL;

	struct hwt_image *image = hwt_string_map_get(&images->files, hwt_cursor_of(&key));
	if (image)
		return image;
	image = create(images, HWT_IMAGE_FILE, path);
	if (!image || !hwt_string_map_put(&images->files, hwt_cursor_of(&key), image))
		return NULL;
	image->build_id = *id;
	image->fingerprint = fingerprint;
	return image;
}

struct hwt_image *hwt_images_add_anonymous(struct hwt_images *images, int pid)
{
	struct hwt_image *image = hwt_map_get(&images->anonymous, (uint32_t)pid, 0);
	char usual[32], found[PATH_MAX];

	if (image)
		return image;
	snprintf(usual, sizeof(usual), "/tmp/perf-%d.map", pid);

	bool is_bundled = bundled(images, HWT_BUNDLED_NAMES, usual, &no_build_id);
	bool has_map = !is_bundled && hwt_search_find_plain(&images->search, usual, found);
	image = create(images, HWT_IMAGE_ANONYMOUS, is_bundled || has_map ? usual : NO_FILE);
	if (!image || !hwt_map_put(&images->anonymous, (uint32_t)pid, 0, image))
		return NULL;
	image->found.path = has_map ? strdup(found) : NULL;
	image->state = HWT_IMAGE_MISSING;
	return image;
}

struct hwt_image *hwt_images_add_guest(struct hwt_images *images, enum hwt_image_kind kind,
				       const char *path)
{
	struct hwt_image *image = create(images, kind, path);

	if (image) {
		image->is_of_guest = true;
		image->state = HWT_IMAGE_MISSING;
	}
	return image;
}

struct hwt_image *hwt_images_add_piece(struct hwt_image *whole, uint64_t start,
				       struct hwt_cursor code)
{
	struct hwt_image *image = create(whole->store, HWT_IMAGE_PIECE, whole->path);

	if (image) {
		image->whole = whole;
		image->start = start;
		image->end = start + hwt_min(hwt_cursor_left(&code), ~start);
		image->code = code;
		image->state = HWT_IMAGE_LOADED;
		image->has_symbols = true;
	}
	return image;
}

static enum hwt_status add_opened(struct hwt_images *images, const char *path, const char *actual,
				  struct hwt_image **image, struct hwt_error *err)
{
	*image = hwt_images_add_file(images, path, &no_build_id);
	if (!*image)
		return hwt_no_memory(err);

	struct hwt_found_file *found = &(*image)->found;
	if (found->elf.handle)
		return HWT_OK;
	hwt_found_file_fini(found);
	HWT_TRY(hwt_elf_open_any(&found->elf, actual, err));
	found->elf.lazy->failure = &images->search.read_failure;
	found->path = strdup(actual);
	(*image)->code = hwt_cursor_over(found->elf.bytes, found->elf.size);
	(*image)->state = HWT_IMAGE_LOADED;
	return HWT_OK;
}

enum hwt_status hwt_images_add_given(struct hwt_images *images, const char *path,
				     struct hwt_image **image, struct hwt_error *err)
{
	return add_opened(images, path, path, image, err);
}

enum hwt_status hwt_images_add_plain(struct hwt_images *images, const char *path,
				     struct hwt_image **image, struct hwt_error *err)
{
	char actual[PATH_MAX];

	*image = NULL;
	if (!bundled(images, HWT_BUNDLED_CODE, path, &no_build_id))
		return hwt_search_find_plain(&images->search, path, actual)
			       ? add_opened(images, path, actual, image, err)
			       : HWT_OK;
	if (!(*image = hwt_images_add_file(images, path, &no_build_id)))
		return hwt_no_memory(err);
	hwt_image_load(*image);
	return HWT_OK;
}

/* ---- Code. The static functions from here on run with the lock held. ---- */

static enum hwt_image_state why_not_found(const struct hwt_image *image)
{
	return image->found.path ? HWT_IMAGE_MISMATCHED : HWT_IMAGE_MISSING;
}

/* A file that was moved into place keeps its modification time, but has another inode. */
static bool is_newer_than_recording(const struct hwt_image *image, const struct stat *status)
{
	bool is_other_inode = image->inode && image->inode != status->st_ino;
	uint64_t recorded_at = image->recorded_at;

	return recorded_at && (hwt_nanoseconds(status->st_mtim) > recorded_at ||
			       (is_other_inode && hwt_nanoseconds(status->st_ctim) > recorded_at));
}

/*
 * With neither a build ID nor a fingerprint, a rebuild shows only in the file's age. That is no
 * proof, so the file is still used. The age of a copy elsewhere says nothing.
 */
static void warn_if_newer(const struct hwt_image *image)
{
	const struct hwt_lazy_file *file = image->found.elf.lazy;

	if (!image->build_id.size && !image->fingerprint.code && file &&
	    strcmp(file->path, image->path) == 0 && is_newer_than_recording(image, &file->status))
		hwt_note(image->store->notes, HWT_NOTE_WARNING,
			 "%s is newer than the recording, which has no build ID for it; if it is "
			 "another build, the results are wrong",
			 image->path);
}

static enum hwt_image_state load_file(struct hwt_image *image)
{
	struct hwt_found_file *found = &image->found;
	struct hwt_images *store = image->store;
	struct hwt_error ignored;

	if (store->vdso.size && strcmp(image->path, "[vdso]") == 0)
		hwt_elf_open_memory(&found->elf, store->vdso.bytes, store->vdso.size, image->path,
				    &ignored);
	else
		hwt_search_find(&store->search, image->path, &image->build_id, &image->fingerprint,
				found);
	if (!found->elf.handle)
		return why_not_found(image);
	warn_if_newer(image);
	image->code = hwt_cursor_over(found->elf.bytes, found->elf.size);
	return HWT_IMAGE_LOADED;
}

static enum hwt_status load_vmlinux(struct hwt_image *image, struct hwt_error *err)
{
	struct hwt_images *store = image->store;

	hwt_search_find_vmlinux(&store->search, store->kernel.release, &image->build_id,
				&image->found);
	if (!image->found.elf.handle)
		return HWT_OK;
	return hwt_vmlinux_load(&image->found.elf, &store->kernel, &image->memory, &image->symbols,
				err);
}

static enum hwt_status load_module(struct hwt_image *image, struct hwt_error *err)
{
	static const struct hwt_elf none;
	struct hwt_images *store = image->store;
	char name[NAME_MAX];

	/* A module whose file the recorder did not find has only its name, in brackets. */
	snprintf(name, sizeof(name), "%.*s.ko", (int)strcspn(image->path + 1, "]"),
		 image->path + 1);
	if (!hwt_search_find_bundled(&store->search, HWT_BUNDLED_CODE, image->path,
				     &image->build_id, &image->found))
		hwt_search_find(&store->search, *image->path == '[' ? name : image->path,
				&image->build_id, &image->fingerprint, &image->found);
	if (!image->found.elf.handle)
		return HWT_OK;
	HWT_TRY(hwt_kernel_list_exports(&store->kernel,
					store->vmlinux ? &store->vmlinux->found.elf : &none, err));
	return hwt_module_load(&image->found.elf, image->start, &store->kernel, &image->memory,
			       &image->symbols, err);
}

/* Code copied from the running kernel is preferred to its file, since the kernel patches itself. */
static enum hwt_image_state load_kernel_part(struct hwt_image *image)
{
	struct hwt_images *store = image->store;
	bool is_main = image == store->vmlinux,
	     has_file = is_main || *image->path == '[' || *image->path == '/';
	struct hwt_error err;

	hwt_kernel_load(&store->kernel, &store->search, store->notes);
	if (hwt_memory_has_any(&store->kernel.live, image->start, image->end))
		return HWT_IMAGE_LOADED;
	if (has_file && *image->path &&
	    (is_main ? load_vmlinux : load_module)(image, &err) != HWT_OK) {
		hwt_note(store->notes, HWT_NOTE_WARNING, "%s", err.message);
		hwt_symbols_fini(&image->symbols);
	}
	if (image->found.elf.handle)
		return image->memory.regions.count ? HWT_IMAGE_LOADED : HWT_IMAGE_MISSING;
	return why_not_found(image);
}

static void load(struct hwt_image *image)
{
	if (image && image->state == HWT_IMAGE_UNTRIED)
		image->state =
			(image->kind == HWT_IMAGE_KERNEL ? load_kernel_part : load_file)(image);
}

enum hwt_image_state hwt_image_load(struct hwt_image *image)
{
	if (image->state == HWT_IMAGE_UNTRIED) {
		pthread_mutex_lock(&image->store->lock);
		if (image->kind == HWT_IMAGE_KERNEL)
			load(image->store->vmlinux); /* modules are linked against it */
		load(image);
		pthread_mutex_unlock(&image->store->lock);
	}
	return image->state;
}

/* The bytes from `offset` on, which need not have been read from their file yet. */
static struct hwt_cursor locate_code(const struct hwt_image *image, uint64_t offset)
{
	if (image->memory.regions.count)
		return hwt_memory_at(&image->memory, offset);
	if (image->kind == HWT_IMAGE_KERNEL)
		return hwt_memory_at(&hwt_image_kernel(image)->live, offset);

	struct hwt_cursor code = image->code;
	hwt_cursor_skip(&code, hwt_min(offset - image->start, hwt_cursor_left(&code)));
	return code;
}

struct hwt_cursor hwt_image_code_range(struct hwt_image *image, uint64_t offset, uint64_t size)
{
	hwt_image_load(image);

	const struct hwt_elf *file = &image->found.elf;
	struct hwt_cursor all = locate_code(image, offset);
	struct hwt_cursor code = hwt_cursor_split(&all, hwt_min(size, hwt_cursor_left(&all)));
	bool is_in_file = (uintptr_t)code.at - (uintptr_t)file->bytes < file->size;

	return is_in_file ? hwt_elf_load(file, code) : code;
}

/* ---- Names ---- */

static enum hwt_status load_perf_map(struct hwt_image *image, const struct hwt_file *names,
				     struct hwt_error *err)
{
	struct hwt_buffer text HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	size_t unread = 0;

	if (names)
		HWT_TRY(hwt_file_read(names, 0, names->size, &text, err));
	else if (image->found.path)
		HWT_TRY(hwt_read_whole(image->found.path, &text, err));
	HWT_TRY(hwt_perf_map_parse(&image->symbols, hwt_cursor_of(&text), &unread, err));
	if (unread)
		hwt_note(image->store->notes, HWT_NOTE_WARNING,
			 "%s has %zu line%s not of the form START SIZE NAME, with the numbers in "
			 "hex",
			 names ? names->path : image->found.path, unread, hwt_plural(unread));
	if (image->kind == HWT_IMAGE_ANONYMOUS)
		hwt_perf_map_mark_reuse(&image->symbols);
	hwt_symbols_finish(&image->symbols);
	return HWT_OK;
}

static enum hwt_status load_names(struct hwt_image *image, struct hwt_error *err)
{
	const struct hwt_elf *code = &image->found.elf;
	const struct hwt_file *names =
		bundled(image->store, HWT_BUNDLED_NAMES, image->path, &code->build_id);

	if (image->kind != HWT_IMAGE_FILE)
		return load_perf_map(image, names, err);
	if (!code->machine)
		return HWT_OK;
	hwt_search_find_debug(&image->store->search, image->path, &image->found, &image->debug);
	if (!image->debug.elf.handle && names)
		return load_perf_map(image, names, err);
	if (!image->debug.elf.handle)
		hwt_debug_data_open(code, &image->embedded, &image->debug.elf);
	if (image->debug.elf.handle)
		HWT_TRY(hwt_symbols_add(&image->symbols, &image->debug.elf, hwt_locate_by_address,
					code, err));
	else
		HWT_TRY(hwt_pclntab_add_symbols(&image->symbols, code, err));
	HWT_TRY(hwt_symbols_load(&image->symbols, code, NULL, err));
	return hwt_plt_add_symbols(&image->symbols, code, err);
}

static void load_symbols(struct hwt_image *image)
{
	struct hwt_error err;

	hwt_image_load(image);
	pthread_mutex_lock(&image->store->lock);
	if (!image->has_symbols && image->kind != HWT_IMAGE_KERNEL &&
	    load_names(image, &err) != HWT_OK) {
		hwt_note(image->store->notes, HWT_NOTE_WARNING, "%s has no names: %s", image->path,
			 err.message);
		hwt_symbols_fini(&image->symbols);
	}
	image->has_symbols = true;
	pthread_mutex_unlock(&image->store->lock);
}

const struct hwt_symbols *hwt_image_symbols(struct hwt_image *image)
{
	if (image->kind == HWT_IMAGE_PIECE && !image->symbols.list.count)
		image = image->whole;
	if (!image->has_symbols)
		load_symbols(image);

	bool is_in_kallsyms = image->kind == HWT_IMAGE_KERNEL && !image->symbols.list.count;
	return is_in_kallsyms ? &hwt_image_kernel(image)->symbols : &image->symbols;
}

const struct hwt_elf *hwt_image_debug_file(struct hwt_image *image)
{
	if (!image->has_symbols)
		load_symbols(image);
	return image->debug.elf.handle && !image->embedded.size ? &image->debug.elf
								: &image->found.elf;
}
