#include "image/bundle.h"

#include <stdlib.h>

enum hwt_status hwt_bundle_add(struct hwt_bundle *bundle, struct hwt_bundled_file file,
			       struct hwt_error *err)
{
	uint64_t hash = hwt_hash_bytes(file.path, strlen(file.path));

	file.namesake = hwt_map_get(&bundle->by_path, hash, file.role);

	void *kept = hwt_arena_copy(&bundle->arena, &file, sizeof(file));
	return kept && hwt_map_put(&bundle->by_path, hash, file.role, kept) ? HWT_OK
									    : hwt_no_memory(err);
}

const struct hwt_file *hwt_bundle_find(const struct hwt_bundle *bundle, enum hwt_bundle_role role,
				       const char *path, const struct hwt_build_id *id)
{
	for (; bundle; bundle = bundle->next) {
		const struct hwt_bundled_file *file =
			hwt_map_get(&bundle->by_path, hwt_hash_bytes(path, strlen(path)), role);

		for (; file; file = file->namesake) {
			if (strcmp(file->path, path) == 0 &&
			    (!id->size || hwt_build_id_equal(id, &file->build_id)))
				return &file->part;
		}
	}
	return NULL;
}

void hwt_bundle_destroy(struct hwt_bundle **handle)
{
	for (struct hwt_bundle *bundle; (bundle = *handle);) {
		*handle = bundle->next;
		hwt_file_close(&bundle->contents);
		hwt_map_fini(&bundle->by_path);
		hwt_arena_fini(&bundle->arena);
		free(bundle);
	}
}
