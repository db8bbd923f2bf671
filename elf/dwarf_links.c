#include "elf/dwarf_links.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* ---- Listing ---- */

/* The addresses that split units refer to stay in the program, in .debug_addr. */
bool hwt_dwarf_may_have_links(const struct hwt_elf *file)
{
	GElf_Shdr ignored;

	return hwt_elf_find_section(file, ".gnu_debugaltlink", &ignored) ||
	       hwt_elf_find_section(file, ".debug_addr", &ignored) ||
	       hwt_elf_find_section(file, ".zdebug_addr", &ignored);
}

static struct hwt_build_id id_of(const void *bytes, size_t size)
{
	struct hwt_build_id id = { .size = (uint8_t)hwt_min(size, HWT_BUILD_ID_MAX) };

	memcpy(id.bytes, bytes, id.size);
	return id;
}

bool hwt_dwarf_supplement_link(Dwarf *dwarf, struct hwt_dwarf_link *link)
{
	const char *name;
	const void *id;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &id);

	if (size > 0)
		*link = (struct hwt_dwarf_link){ name, .id = id_of(id, (size_t)size) };
	return size > 0;
}

/* Moves `*unit` on to the next of that type. */
static bool next_unit(Dwarf *dwarf, uint8_t wanted, Dwarf_CU **unit, Dwarf_Die *root,
		      struct hwt_build_id *id)
{
	uint64_t number;

	for (uint8_t type; dwarf_get_units(dwarf, *unit, unit, NULL, &type, root, NULL) == 0;) {
		if (type == wanted &&
		    dwarf_cu_info(*unit, NULL, NULL, NULL, NULL, &number, NULL, NULL) == 0) {
			*id = id_of(&number, sizeof(number));
			return true;
		}
	}
	return false;
}

bool hwt_dwarf_next_split_link(Dwarf *dwarf, struct hwt_dwarf_link *link)
{
	for (Dwarf_Die root; next_unit(dwarf, DW_UT_skeleton, &link->skeleton, &root, &link->id);) {
		link->name = hwt_die_dwo_name(&root);
		link->compile_folder = hwt_die_string(&root, DW_AT_comp_dir);
		if (link->name)
			return true;
	}
	return false;
}

/* ---- Finding them on this machine ---- */

static bool is_linked_file(const struct hwt_dwarf_link *link, const char *path)
{
	struct hwt_elf elf HWT_CLEANUP(hwt_elf_close) = { 0 };
	struct hwt_dwarf dwarf HWT_CLEANUP(hwt_dwarf_close) = { 0 };
	struct hwt_error ignored;
	struct hwt_build_id id;
	Dwarf_Die root;

	if (hwt_elf_open_any(&elf, path, &ignored) != HWT_OK)
		return false;
	if (!link->skeleton)
		return hwt_build_id_equal(&elf.build_id, &link->id);
	hwt_dwarf_open(&dwarf, &elf);
	for (Dwarf_CU *unit = NULL;
	     next_unit(dwarf.handle, DW_UT_split_compile, &unit, &root, &id);) {
		if (hwt_build_id_equal(&id, &link->id))
			return true;
	}
	return false;
}

/* Each part of the path is relative to the one before, unless it is absolute. */
static bool is_at(const struct hwt_dwarf_link *link, const char *base, const char *folder,
		  char path[static PATH_MAX])
{
	int length = *link->name == '/' ? snprintf(path, PATH_MAX, "%s", link->name)
					: snprintf(path, PATH_MAX, "%s/%s/%s",
						   *folder == '/' ? "" : base, folder, link->name);

	return length < PATH_MAX && is_linked_file(link, path);
}

static bool find_by_build_id(struct hwt_search *search, const struct hwt_dwarf_link *link,
			     char path[static PATH_MAX])
{
	struct hwt_found_file fetched HWT_CLEANUP(hwt_found_file_fini) = { .path = NULL };
	struct hwt_build_id_text hex = hwt_build_id_hex(&link->id);

	snprintf(path, PATH_MAX, HWT_DEBUG_ROOT "/.build-id/%.2s/%s.debug", hex.text, hex.text + 2);
	if (is_linked_file(link, path))
		return true;
	hwt_search_fetch_debug(search, &link->id, &fetched);
	return fetched.path && snprintf(path, PATH_MAX, "%s", fetched.path) < PATH_MAX &&
	       is_linked_file(link, path);
}

bool hwt_dwarf_find_linked(struct hwt_search *search, const struct hwt_elf *file,
			   const struct hwt_dwarf_link *link, char found[static PATH_MAX])
{
	char base[PATH_MAX];

	if (file->lazy && realpath(file->lazy->path, base))
		*strrchr(base, '/') = '\0';
	else
		strcpy(base, ".");
	if (is_at(link, base, ".", found))
		return true;
	if (!link->skeleton)
		return find_by_build_id(search, link, found);
	return link->compile_folder && is_at(link, base, link->compile_folder, found);
}

/* ---- Split units from a bundle ---- */

/*
 * libdw cannot be handed a .dwo file. It opens the one that a unit names, starting from the folder
 * of the program's file. So a copy of the program is opened in a temporary folder, and each .dwo
 * file is put there in turn. Once libdw has them all open, the folder is removed.
 */
struct folder {
	char path[PATH_MAX];
	int fd;
};

#define PROGRAM_NAME "p"
#define DWO_NAME "d"

static enum hwt_status folder_init(struct folder *folder, struct hwt_error *err)
{
	snprintf(folder->path, PATH_MAX, "%s/hwtrace.XXXXXX", hwt_temporary_root());
	if (!mkdtemp(folder->path) ||
	    (folder->fd = open(folder->path, O_DIRECTORY | O_CLOEXEC)) < 0)
		return hwt_fail_errno(err, "cannot create a folder in %s (TMPDIR)",
				      hwt_temporary_root());
	return HWT_OK;
}

static void folder_fini(struct folder *folder)
{
	if (folder->fd < 0)
		return;
	unlinkat(folder->fd, PROGRAM_NAME, 0);
	unlinkat(folder->fd, DWO_NAME, 0);
	close(folder->fd);
	rmdir(folder->path);
}

/* libdw has the last file of that name mapped, so that one is unlinked and not overwritten. */
static enum hwt_status create_in(const struct folder *folder, const char *name, int *fd,
				 struct hwt_error *err)
{
	unlinkat(folder->fd, name, 0);
	*fd = openat(folder->fd, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return *fd < 0 ? hwt_fail_errno(err, "cannot create a file in %s", folder->path) : HWT_OK;
}

static enum hwt_status place_dwo(const struct folder *folder, const struct hwt_file *dwo,
				 struct hwt_error *err)
{
	struct hwt_output out HWT_CLEANUP(hwt_spool_fini) = { folder->path, .fd = -1 };
	struct hwt_reader in HWT_CLEANUP(hwt_reader_fini) = { 0 };

	HWT_TRY(create_in(folder, DWO_NAME, &out.fd, err));
	HWT_TRY(hwt_reader_seek(&in, dwo, 0, dwo->size, err));
	HWT_TRY(hwt_output_copy(&out, &in, dwo->size, err));
	return hwt_output_flush(&out, err);
}

/*
 * The unit's own name for its file may be absolute, or lead out of the folder. So while libdw
 * looks, that string in our copy of the DWARF reads ".////d", with as many slashes as it takes.
 */
static enum hwt_status open_placed_dwo(const struct hwt_dwarf_link *link, struct hwt_error *err)
{
	char *name = (char *)link->name, *saved = strdup(name);
	size_t length = strlen(name);
	Dwarf_Die split;

	if (!saved)
		return hwt_no_memory(err);
	if (length >= strlen("./" DWO_NAME)) {
		memset(name, '/', length);
		name[0] = '.';
		name[length - 1] = *DWO_NAME;
		dwarf_cu_info(link->skeleton, NULL, NULL, NULL, &split, NULL, NULL, NULL);
		memcpy(name, saved, length);
	}
	free(saved);
	return HWT_OK;
}

/* Moves `link` on to the next .dwo file that the bundle has. NULL after the last. */
static const struct hwt_file *next_bundled(Dwarf *dwarf, const struct hwt_bundle *bundle,
					   struct hwt_dwarf_link *link)
{
	const struct hwt_file *dwo = NULL;

	while (!dwo && hwt_dwarf_next_split_link(dwarf, link))
		dwo = hwt_bundle_find(bundle, HWT_BUNDLED_DEBUG, link->name, &link->id);
	return dwo;
}

enum hwt_status hwt_dwarf_open_with_bundle(struct hwt_dwarf *dwarf, const struct hwt_elf *file,
					   const struct hwt_bundle *bundle, struct hwt_error *err)
{
	struct folder folder HWT_CLEANUP(folder_fini) = { .fd = -1 };
	struct hwt_dwarf_link link = { .name = NULL };
	int copy HWT_CLEANUP(hwt_close) = -1;

	hwt_dwarf_open(dwarf, file);
	if (!bundle || !next_bundled(dwarf->handle, bundle, &link))
		return HWT_OK;
	HWT_TRY(folder_init(&folder, err));
	HWT_TRY(create_in(&folder, PROGRAM_NAME, &copy, err));
	HWT_TRY(hwt_dwarf_open_copy(dwarf, file, copy, err));
	link.skeleton = NULL;
	for (const struct hwt_file *dwo; (dwo = next_bundled(dwarf->handle, bundle, &link));) {
		HWT_TRY(place_dwo(&folder, dwo, err));
		HWT_TRY(open_placed_dwo(&link, err));
	}
	return HWT_OK;
}
