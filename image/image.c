#include "image/image.h"

void hwt_images_init(struct hwt_images *images, const struct hwt_search_options *options)
{
	*images = (struct hwt_images){ .search.options = *options,
				       .lock = PTHREAD_MUTEX_INITIALIZER };
}

void hwt_images_fini(struct hwt_images *images)
{
	hwt_vec_each(image, &images->all) {
		hwt_symbols_fini(&(*image)->symbols);
		hwt_found_file_fini(&(*image)->found);
	}
	hwt_vec_fini(&images->all);
	hwt_map_fini(&images->by_name);
	hwt_arena_fini(&images->arena);
	hwt_search_fini(&images->search);
	hwt_kernel_fini(&images->kernel);
	hwt_buffer_fini(&images->vdso);
}

static struct hwt_image *create(struct hwt_images *images, const char *path)
{
	struct hwt_image *image = hwt_arena_alloc(&images->arena, sizeof(*image));

	if (!image)
		return NULL;
	image->store = images;
	image->path = hwt_arena_string(&images->arena, path);
	image->code = hwt_cursor_over(NULL, 0);
	return image->path && hwt_vec_push(&images->all, image) ? image : NULL;
}

struct hwt_image *hwt_images_add_file(struct hwt_images *images, const char *path,
				      const struct hwt_build_id *id)
{
	uint64_t path_hash = hwt_hash_bytes(path, strlen(path));
	uint64_t probe = hwt_hash_bytes(id->bytes, sizeof(id->bytes));
	struct hwt_image *image;

	for (; (image = hwt_map_get(&images->by_name, path_hash, probe)); probe++) {
		if (strcmp(image->path, path) == 0 && hwt_build_id_equal(&image->build_id, id))
			return image;
	}
	image = create(images, path);
	if (!image || !hwt_map_put(&images->by_name, path_hash, probe, image))
		return NULL;
	image->build_id = *id;
	return image;
}

struct hwt_image *hwt_images_add_saved(struct hwt_images *images, struct hwt_cursor code)
{
	size_t size = hwt_cursor_left(&code);
	const void *copy = hwt_arena_copy(&images->arena, code.at, size);
	struct hwt_image *image = copy ? create(images, "//anon") : NULL;

	if (image) {
		image->is_saved = true;
		image->code = hwt_cursor_over(copy, size);
		image->state = HWT_IMAGE_LOADED;
	}
	return image;
}

static enum hwt_image_state find_file(struct hwt_image *image)
{
	struct hwt_found_file *found = &image->found;
	struct hwt_images *store = image->store;
	struct hwt_error ignored;

	if (image->is_kernel)
		return hwt_kernel_has_code(&store->kernel, image->start, image->end)
			       ? HWT_IMAGE_LOADED
			       : HWT_IMAGE_MISSING;
	if (store->vdso.size && strcmp(image->path, "[vdso]") == 0)
		hwt_elf_open_memory(&found->elf, store->vdso.bytes, store->vdso.size, image->path,
				    &ignored);
	else
		hwt_search_find(&store->search, image->path, &image->build_id, found);
	if (!found->elf.handle)
		return found->path ? HWT_IMAGE_MISMATCHED : HWT_IMAGE_MISSING;
	image->code = hwt_cursor_over(found->elf.bytes, found->elf.size);
	return HWT_IMAGE_LOADED;
}

enum hwt_image_state hwt_image_load(struct hwt_image *image)
{
	if (image->state == HWT_IMAGE_UNTRIED) {
		pthread_mutex_lock(&image->store->lock);
		if (image->state == HWT_IMAGE_UNTRIED)
			image->state = find_file(image);
		pthread_mutex_unlock(&image->store->lock);
	}
	return image->state;
}

struct hwt_cursor hwt_image_code(struct hwt_image *image, uint64_t offset)
{
	if (image->is_kernel)
		return hwt_kernel_code(&image->store->kernel, offset);
	hwt_image_load(image);

	struct hwt_cursor code = image->code;
	hwt_cursor_skip(&code, hwt_min(offset, hwt_cursor_left(&code)));
	return code;
}

static void load_symbols(struct hwt_image *image)
{
	struct hwt_error ignored; /* without memory for its names, the code is still of use */

	hwt_image_load(image);
	pthread_mutex_lock(&image->store->lock);
	if (image->is_kernel)
		hwt_kernel_load_symbols(&image->store->kernel);
	if (!image->has_symbols && image->found.elf.handle &&
	    hwt_symbols_load(&image->symbols, &image->found.elf, NULL, &ignored) != HWT_OK)
		hwt_symbols_fini(&image->symbols);
	image->has_symbols = true;
	pthread_mutex_unlock(&image->store->lock);
}

struct hwt_symbol *hwt_image_symbol(struct hwt_image *image, uint64_t offset, uint64_t *until)
{
	static const struct hwt_symbols none;

	if (!image)
		return hwt_symbols_find(&none, offset, until);
	if (!image->has_symbols)
		load_symbols(image);
	return hwt_symbols_find(image->is_kernel ? &image->store->kernel.symbols : &image->symbols,
				offset, until);
}
