/*
 * An image is one version of some code that a recording refers to: a file, or bytes saved in the
 * recording. Files are looked for when first needed, so naming one costs nothing.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/cursor.h"
#include "base/map.h"
#include "image/kernel.h"
#include "image/search.h"

enum hwt_image_state {
	HWT_IMAGE_UNTRIED,
	HWT_IMAGE_LOADED,
	HWT_IMAGE_MISSING,
	HWT_IMAGE_MISMATCHED, /* only another build was found, and it is not used */
};

struct hwt_image {
	struct hwt_images *store;
	const char *path;	      /* as recorded */
	struct hwt_build_id build_id; /* as recorded */
	bool is_kernel, is_saved;
	uint64_t start, end; /* of a part of the kernel: where it was first mapped */

	/* The rest is set once, under the store's lock. Use the functions below to read it. */
	_Atomic enum hwt_image_state state;
	atomic_bool has_symbols;
	struct hwt_found_file found;
	struct hwt_cursor code;
	struct hwt_symbols symbols;
};

/* Adding images is for one thread; after that, any thread may use them. */
struct hwt_images {
	struct hwt_search search;
	struct hwt_kernel kernel;
	struct hwt_buffer vdso; /* as saved in the recording, if it was */
	HWT_VEC(struct hwt_image *) all;
	struct hwt_map by_name;
	struct hwt_arena arena;
	pthread_mutex_t lock;
};

void hwt_images_init(struct hwt_images *images, const struct hwt_search_options *options);
void hwt_images_fini(struct hwt_images *images);

/* The one image for a path and build ID. These return NULL if memory ran out. */
struct hwt_image *hwt_images_add_file(struct hwt_images *images, const char *path,
				      const struct hwt_build_id *id);
struct hwt_image *hwt_images_add_saved(struct hwt_images *images, struct hwt_cursor code);

/* Looks for the file if that has not been done. */
enum hwt_image_state hwt_image_load(struct hwt_image *image);

/* The bytes from `offset` to the end of the image; none if it could not be loaded. */
struct hwt_cursor hwt_image_code(struct hwt_image *image, uint64_t offset);

/* As hwt_symbols_find(). `image` may be NULL. */
struct hwt_symbol *hwt_image_symbol(struct hwt_image *image, uint64_t offset, uint64_t *until);
