#include "elf/bundle.h"

#include <stdlib.h>

#include "elf/elf.h"

enum hwt_status hwt_bundle_add(struct hwt_bundle *bundle, struct hwt_bundled_file file,
			       struct hwt_error *err)
{
	uint64_t hash = hwt_hash_bytes(file.path, strlen(file.path));

	file.namesake = hwt_map_get(&bundle->by_path, hash, file.role);

	void *kept = hwt_arena_copy(&bundle->arena, &file, sizeof(file));
	return kept && hwt_map_put(&bundle->by_path, hash, file.role, kept) ? HWT_OK
									    : hwt_no_memory(err);
}

enum hwt_status hwt_bundle_prepend(struct hwt_bundle **first, const char *path,
				   struct hwt_cursor contents, struct hwt_error *err)
{
	struct hwt_output spool HWT_CLEANUP(hwt_spool_fini) = { 0 };
	struct hwt_elf elf HWT_CLEANUP(hwt_elf_close) = { 0 };
	struct hwt_bundle *bundle = calloc(1, sizeof(*bundle));
	struct hwt_error ignored;

	if (!bundle)
		return hwt_no_memory(err);
	bundle->next = *first;
	*first = bundle;
	path = hwt_arena_string(&bundle->arena, path);
	HWT_TRY(path ? hwt_spool_start(&spool, err) : hwt_no_memory(err));
	HWT_TRY(hwt_output_write(&spool, contents.at, hwt_cursor_left(&contents), err));
	HWT_TRY(hwt_spool_finish(&spool, &bundle->contents, path, err));
	if (hwt_elf_open_part(&elf, &bundle->contents, &ignored) != HWT_OK)
		return HWT_OK;
	return hwt_bundle_add(bundle,
			      (struct hwt_bundled_file){ .role = HWT_BUNDLED_CODE,
							 .build_id = elf.build_id,
							 .path = path,
							 .part = bundle->contents },
			      err);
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
