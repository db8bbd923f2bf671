#include "record/fingerprints.h"

#include "base/clock.h"
#include "elf/fingerprint.h"

/* Reading a larger file would keep the recorder from its buffers for long enough to lose trace. */
#define LARGEST_READ_AT_ONCE HWT_MIB(4)

struct hwt_mapped_file {
	const char *path; /* NULL until the file is first mapped */
	uint64_t inode;
	uint64_t modified;
	bool has_changed;
	struct hwt_elf elf; /* open while it is postponed */
};

static enum hwt_status note_change(struct hwt_fingerprints *fingerprints,
				   struct hwt_mapped_file *file, struct hwt_error *err)
{
	if (file->has_changed)
		return HWT_OK;
	file->has_changed = true;
	return hwt_vec_add(&fingerprints->changed, file->path, err);
}

static enum hwt_status write_fingerprint(struct hwt_fingerprints *fingerprints,
					 struct hwt_mapped_file *file, const struct hwt_elf *elf,
					 struct hwt_error *err)
{
	struct hwt_buffer data HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_record record = hwt_own_record(HWT_RECORD_FINGERPRINT, file->inode, file->path);
	struct hwt_fingerprint fingerprint = hwt_fingerprint_of(elf);
	struct hwt_error ignored;

	if (hwt_elf_file(elf) && hwt_lazy_file_check(elf->lazy, &ignored) != HWT_OK)
		return note_change(fingerprints, file, err);
	hwt_buffer_u64(&data, fingerprint.code);
	hwt_buffer_u64(&data, fingerprint.symbols);
	HWT_TRY(hwt_buffer_check(&data, err));
	record.data = hwt_cursor_of(&data);
	return hwt_perf_write_record(fingerprints->writer, 0, &record, err);
}

static enum hwt_status add_new(struct hwt_fingerprints *fingerprints, struct hwt_mapped_file *file,
			       struct hwt_elf *elf, struct hwt_error *err)
{
	const struct stat *status = &elf->lazy->status;

	/*
	 * Another inode means that the file was replaced before it could be opened. But overlay
	 * file systems may report two inodes for one file, so the file must also be new.
	 */
	if (file->inode && file->inode != status->st_ino &&
	    hwt_nanoseconds(status->st_ctim) > hwt_nanoseconds(fingerprints->started))
		return note_change(fingerprints, file, err);
	if (elf->size <= LARGEST_READ_AT_ONCE || !hwt_elf_file(elf))
		return write_fingerprint(fingerprints, file, elf, err);
	HWT_TRY(hwt_vec_add(&fingerprints->postponed, file, err));
	file->elf = *elf;
	*elf = (struct hwt_elf){ 0 };
	return HWT_OK;
}

enum hwt_status hwt_fingerprints_add(struct hwt_fingerprints *fingerprints,
				     const struct hwt_mmap_record *map, struct hwt_elf *elf,
				     struct hwt_error *err)
{
	struct hwt_string_map *files = &fingerprints->files;
	struct hwt_buffer key HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	if (!elf->machine || elf->build_id.size)
		return HWT_OK;
	hwt_buffer_u64(&key, map->inode);
	hwt_buffer_text(&key, map->path);
	HWT_TRY(hwt_buffer_check(&key, err));

	struct hwt_mapped_file *file =
		hwt_string_map_obtain(files, hwt_cursor_of(&key), sizeof(*file));
	uint64_t modified = hwt_nanoseconds(elf->lazy->status.st_mtim);
	if (!file)
		return hwt_no_memory(err);
	if (file->path)
		return modified != file->modified ? note_change(fingerprints, file, err) : HWT_OK;
	*file = (struct hwt_mapped_file){ .path = hwt_arena_string(&files->arena, map->path),
					  .inode = map->inode,
					  .modified = modified };
	return file->path ? add_new(fingerprints, file, elf, err) : hwt_no_memory(err);
}

enum hwt_status hwt_fingerprints_finish(struct hwt_fingerprints *fingerprints,
					struct hwt_error *err)
{
	hwt_vec_each(file, &fingerprints->postponed) {
		HWT_TRY(write_fingerprint(fingerprints, *file, &(*file)->elf, err));
		hwt_elf_close(&(*file)->elf);
	}
	return HWT_OK;
}

void hwt_fingerprints_fini(struct hwt_fingerprints *fingerprints)
{
	hwt_vec_each(file, &fingerprints->postponed)
		hwt_elf_close(&(*file)->elf);
	hwt_vec_fini(&fingerprints->postponed);
	hwt_vec_fini(&fingerprints->changed);
	hwt_string_map_fini(&fingerprints->files);
}
