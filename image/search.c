#include "image/search.h"

#include <fts.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

struct query {
	const struct hwt_search *search;
	const struct hwt_build_id *id;
	struct hwt_found_file *found;
};

static bool try_path(const struct query *query, const char *format, ...) HWT_PRINTF(2);

static bool try_path(const struct query *query, const char *format, ...)
{
	const unsigned *machines = query->search->machines;
	struct hwt_found_file *found = query->found;
	struct hwt_error ignored;
	struct hwt_elf elf;
	char path[PATH_MAX];
	va_list args;

	va_start(args, format);
	int length = vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	if (length >= PATH_MAX || hwt_elf_open(&elf, path, &ignored) != HWT_OK)
		return false;

	bool wrong_machine =
		machines[0] && elf.machine != machines[0] && elf.machine != machines[1];
	bool fits = !wrong_machine &&
		    (!query->id->size || hwt_build_id_equal(query->id, &elf.build_id));

	if (fits || !found->path) {
		free(found->path);
		*found = (struct hwt_found_file){ .path = strdup(path),
						  .build_id = elf.build_id,
						  .wrong_machine = wrong_machine };
	}
	if (fits)
		found->elf = elf;
	else
		hwt_elf_close(&elf);
	return fits;
}

/* A separate debug file has the build ID of its program, but none of its code. */
static bool holds_code(const struct hwt_elf *elf)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf->handle, section));) {
		GElf_Shdr header;

		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR))
			return header.sh_type != SHT_NOBITS;
	}
	return true;
}

static void index_file(struct hwt_search *search, const char *path)
{
	struct hwt_elf elf HWT_CLEANUP(hwt_elf_close) = { 0 };
	struct hwt_error ignored;

	if (hwt_elf_open(&elf, path, &ignored) != HWT_OK || !holds_code(&elf))
		return;

	/* A file left out for want of memory is later reported as missing. */
	struct hwt_indexed_file file = { hwt_arena_string(&search->paths, path), elf.build_id };
	if (file.path)
		(void)hwt_vec_push(&search->index, file);
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static void index_symfs(struct hwt_search *search)
{
	char *roots[] = { (char *)search->options.symfs, NULL };
	FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);

	search->indexed = true;
	if (!tree)
		return;
	for (FTSENT *entry; (entry = fts_read(tree));) {
		if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
			index_file(search, entry->fts_path);
	}
	fts_close(tree);
}

static bool try_symfs(struct hwt_search *search, const struct query *query, const char *path)
{
	if (try_path(query, "%s/%s", search->options.symfs, path + (*path == '/')))
		return true;
	if (!search->indexed)
		index_symfs(search);
	hwt_vec_each(file, &search->index) {
		if (query->id->size && hwt_build_id_equal(&file->build_id, query->id) &&
		    try_path(query, "%s", file->path))
			return true;
	}
	hwt_vec_each(file, &search->index) {
		if (strcmp(basename(file->path), basename(path)) == 0 &&
		    try_path(query, "%s", file->path))
			return true;
	}
	return false;
}

static bool try_cache(const struct query *query, const char *cache)
{
	/* An entry is a folder with one of these in it, or in old caches the file itself. */
	static const char *const leaves[] = { "/elf", "/vdso", "" };
	struct hwt_build_id_text hex = hwt_build_id_hex(query->id);

	for (size_t i = 0; i < HWT_COUNT(leaves); i++) {
		if (try_path(query, "%s/.build-id/%.2s/%s%s", cache, hex.text, hex.text + 2,
			     leaves[i]))
			return true;
	}
	return false;
}

void hwt_search_find(struct hwt_search *search, const char *path, const struct hwt_build_id *id,
		     struct hwt_found_file *found)
{
	const struct hwt_search_options *options = &search->options;
	struct query query = { search, id, found };

	if (options->symfs ? try_symfs(search, &query, path)
			   : *path == '/' && try_path(&query, "%s", path))
		return;
	if (options->buildid_dir && id->size)
		try_cache(&query, options->buildid_dir);
}

void hwt_found_file_fini(struct hwt_found_file *found)
{
	hwt_elf_close(&found->elf);
	free(found->path);
	found->path = NULL;
}

void hwt_search_fini(struct hwt_search *search)
{
	hwt_vec_fini(&search->index);
	hwt_arena_fini(&search->paths);
}
