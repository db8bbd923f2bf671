#include "elf/bundle.h"

#include <stdlib.h>

#include "base/text.h"
#include "elf/elf.h"

enum hwt_status hwt_bundle_add(struct hwt_bundle *bundle, struct hwt_bundled_file file,
			       struct hwt_error *err)
{
	struct hwt_string_map *by_path = &bundle->by_path[file.role];

	file.next = hwt_string_map_get(by_path, hwt_text_of(file.path));

	void *kept = hwt_arena_copy(&bundle->arena, &file, sizeof(file));
	return kept && hwt_string_map_put(by_path, hwt_text_of(file.path), kept)
		       ? HWT_OK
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

const struct hwt_file *hwt_bundle_find_nth(const struct hwt_bundle *bundle,
					   enum hwt_bundle_role role, const char *path,
					   const struct hwt_build_id *id, size_t n)
{
	for (; bundle; bundle = bundle->next) {
		const struct hwt_bundled_file *file =
			hwt_string_map_get(&bundle->by_path[role], hwt_text_of(path));

		for (; file; file = file->next) {
			if ((!id->size || hwt_build_id_equal(id, &file->build_id)) && !n--)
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
		for (size_t role = 0; role < HWT_BUNDLE_ROLES; role++)
			hwt_string_map_fini(&bundle->by_path[role]);
		hwt_arena_fini(&bundle->arena);
		free(bundle);
	}
}
