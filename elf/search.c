#include "elf/search.h"

#include <fts.h>
#include <lzma.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/read_log.h"
#include "perfdata/format.h"

struct query {
	struct hwt_search *search;
	const struct hwt_build_id *id;
	struct hwt_found_file *found;
	bool wants_symbols; /* a debug file is wanted, rather than code */
	bool has_checksum;
	uint32_t checksum;
	struct hwt_fingerprint fingerprint;
};

static bool holds_code(const struct hwt_elf *elf)
{
	GElf_Shdr header;

	/* A separate debug file has the build ID of its program, but none of its code. */
	hwt_elf_each_section(section, header, elf) {
		if (header.sh_flags & SHF_EXECINSTR)
			return header.sh_type != SHT_NOBITS;
	}
	return true;
}

static bool holds_symbols(const struct hwt_elf *elf)
{
	GElf_Shdr header;

	return hwt_elf_find_section(elf, ".symtab", &header) ||
	       hwt_elf_find_section(elf, ".debug_info", &header);
}

static uint32_t checksum_of(const struct hwt_elf *elf)
{
	struct hwt_cursor all = hwt_elf_bytes(elf, 0, elf->size);

	return lzma_crc32(all.at, hwt_cursor_left(&all), 0);
}

/* If `elf` is the wanted file, moves it into the result and returns true. */
static bool consider(const struct query *query, struct hwt_elf *elf, const char *path)
{
	struct hwt_found_file *found = query->found;

	if (!(query->wants_symbols ? holds_symbols : holds_code)(elf))
		return false;

	bool wrong_machine = !hwt_search_admits_machine(query->search, elf->machine);
	bool wrong_fingerprint =
		!wrong_machine && !hwt_fingerprint_matches(&query->fingerprint, elf);
	bool fits = !wrong_machine && !wrong_fingerprint &&
		    (!query->id->size || hwt_build_id_equal(query->id, &elf->build_id)) &&
		    (!query->has_checksum || checksum_of(elf) == query->checksum);

	if (fits || !found->path) {
		free(found->path);
		*found = (struct hwt_found_file){ .path = strdup(path),
						  .build_id = elf->build_id,
						  .wrong_machine = wrong_machine,
						  .wrong_fingerprint = wrong_fingerprint };
	}
	if (fits) {
		if (elf->lazy)
			elf->lazy->failure = &query->search->read_failure;
		found->elf = *elf;
		*elf = (struct hwt_elf){ 0 };
	}
	return fits;
}

static bool try_path(const struct query *query, const char *format, ...) HWT_PRINTF(2);

static bool try_path(const struct query *query, const char *format, ...)
{
	struct hwt_elf elf HWT_CLEANUP(hwt_elf_close) = { 0 };
	struct hwt_error ignored;
	char path[PATH_MAX];
	va_list args;

	va_start(args, format);
	int length = vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	return length < PATH_MAX && hwt_elf_open(&elf, path, &ignored) == HWT_OK &&
	       consider(query, &elf, path);
}

static void index_file(struct hwt_search *search, const char *path)
{
	struct hwt_elf elf HWT_CLEANUP(hwt_elf_close) = { 0 };
	struct hwt_error ignored;

	if (hwt_elf_open(&elf, path, &ignored) != HWT_OK)
		return;

	/* A file left out for want of memory is later reported as missing. */
	struct hwt_indexed_file file = { hwt_arena_string(&search->paths, path), elf.build_id,
					 holds_code(&elf), holds_symbols(&elf) };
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

	if (search->indexed || !search->options.symfs)
		return;
	search->indexed = true;

	FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);
	if (!tree)
		return;

	/* An earlier output may lie in this folder, so only its ELF files count as inputs. */
	hwt_read_log_pause(true);
	for (FTSENT *entry; (entry = fts_read(tree));) {
		if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
			index_file(search, entry->fts_path);
	}
	hwt_read_log_pause(false);
	hwt_vec_each(file, &search->index)
		hwt_log_read_of(file->path);
	fts_close(tree);
}

/* Looks at every file under symfs: first for the build ID, and then for the name. */
static bool try_index(const struct query *query, const char *name)
{
	index_symfs(query->search);
	hwt_vec_each(file, &query->search->index) {
		if (query->id->size && hwt_build_id_equal(&file->build_id, query->id) &&
		    (query->wants_symbols ? file->has_symbols : file->has_code) &&
		    try_path(query, "%s", file->path))
			return true;
	}
	hwt_vec_each(file, &query->search->index) {
		if (strcmp(basename(file->path), name) == 0 && try_path(query, "%s", file->path))
			return true;
	}
	return false;
}

static const char *root_of(const struct hwt_search *search)
{
	return search->options.symfs ? search->options.symfs : "";
}

static bool try_by_id(const struct query *query, const char *root, const char *folder,
		      const char *ending)
{
	struct hwt_build_id_text hex = hwt_build_id_hex(query->id);

	return root && query->id->size &&
	       try_path(query, "%s%s/.build-id/%.2s/%s%s", root, folder, hex.text, hex.text + 2,
			ending);
}

/* An entry of perf's cache is a folder that holds the file. In old caches it is the file itself. */
static bool try_cache(const struct query *query)
{
	const char *cache = query->search->options.buildid_dir;

	return try_by_id(query, cache, "", "/elf") || try_by_id(query, cache, "", "/vdso") ||
	       try_by_id(query, cache, "", "");
}

static bool try_servers(const struct query *query, enum hwt_debuginfod_file kind)
{
	struct hwt_search *search = query->search;
	char *path = hwt_debuginfod_fetch(&search->debuginfod, kind, query->id, search->notes);
	bool is_found = path && try_path(query, "%s", path);

	free(path);
	return is_found;
}

/*
 * Our own vdso serves if the recording was made under the same kernel. A build ID shows that, but
 * `perf record --buildid-mmap` saves none for the vdso.
 */
static bool try_own_vdso(const struct query *query)
{
	struct hwt_elf elf HWT_CLEANUP(hwt_elf_close) = { 0 };
	Elf64_Ehdr *own = (void *)getauxval(AT_SYSINFO_EHDR); // NOLINT(performance-no-int-to-ptr)
	struct hwt_error ignored;

	if (!own || own->e_ident[EI_CLASS] != ELFCLASS64 ||
	    !(query->id->size || query->search->has_same_kernel))
		return false;

	size_t size = own->e_shoff + (size_t)own->e_shnum * own->e_shentsize;
	void *copy = hwt_arena_copy(&query->search->paths, own, size);

	return copy && hwt_elf_open_memory(&elf, copy, size, "", &ignored) == HWT_OK &&
	       hwt_search_admits_machine(query->search, elf.machine) &&
	       (!query->id->size || hwt_build_id_equal(query->id, &elf.build_id)) &&
	       consider(query, &elf, "[vdso]");
}

/* An archive may hold several builds of one path, which only their fingerprints tell apart. */
static bool try_bundle(const struct query *query, const char *path)
{
	const struct hwt_bundle *bundle = query->search->options.bundle;
	struct hwt_error ignored;

	if (!query->fingerprint.code)
		return hwt_search_find_bundled(query->search, HWT_BUNDLED_CODE, path, query->id,
					       query->found);
	for (size_t n = 0;; n++) {
		struct hwt_elf elf HWT_CLEANUP(hwt_elf_close) = { 0 };
		const struct hwt_file *part =
			hwt_bundle_find_nth(bundle, HWT_BUNDLED_CODE, path, query->id, n);

		if (!part)
			return false;
		if (hwt_elf_open_part(&elf, part, &ignored) == HWT_OK &&
		    consider(query, &elf, part->path))
			return true;
	}
}

/*
 * Under symfs, this machine's own file is the last resort, and only if it can be shown to be the
 * one that ran. It often is not, so that is not reported as a mismatch.
 */
static bool try_host(const struct query *query, const char *prefix, const char *middle,
		     const char *suffix)
{
	struct hwt_found_file found HWT_CLEANUP(hwt_found_file_fini) = { .path = NULL };
	struct query on_host = *query;

	on_host.found = &found;
	if (!query->search->options.symfs || !(query->id->size || query->fingerprint.code) ||
	    !try_path(&on_host, "%s%s%s", prefix, middle, suffix))
		return false;
	hwt_found_file_fini(query->found);
	*query->found = found;
	found = (struct hwt_found_file){ .path = NULL };
	return true;
}

bool hwt_search_find_bundled(const struct hwt_search *search, enum hwt_bundle_role role,
			     const char *path, const struct hwt_build_id *id,
			     struct hwt_found_file *found)
{
	const struct hwt_file *part = hwt_bundle_find(search->options.bundle, role, path, id);
	struct hwt_error ignored;

	if (!part || hwt_elf_open_part(&found->elf, part, &ignored) != HWT_OK)
		return false;
	found->path = strdup(part->path);
	found->build_id = found->elf.build_id;
	return true;
}

/*
 * An archive usually comes from another machine, so a file here with the same name proves nothing.
 */
static bool distrusts_names(const struct hwt_search *search)
{
	return search->options.is_archive && !search->options.symfs;
}

/* A file that the user gave may well be another of the files, so a mismatch is not kept. */
static bool try_given(const struct query *query, const char *given, const char *path)
{
	if (given && (query->id->size || strcmp(basename(given), basename(path)) == 0) &&
	    try_path(query, "%s", given))
		return true;
	hwt_found_file_fini(query->found);
	return false;
}

void hwt_search_find(struct hwt_search *search, const char *path, const struct hwt_build_id *id,
		     const struct hwt_fingerprint *fingerprint, struct hwt_found_file *found)
{
	struct query query = {
		.search = search, .id = id, .found = found, .fingerprint = *fingerprint
	};
	const struct hwt_search_options *options = &search->options;
	bool is_absolute = *path == '/';

	if (try_given(&query, options->binary, path) ||
	    (options->is_for_counts && (try_given(&query, options->vmlinux, path) ||
					try_given(&query, options->guest_vmlinux, path))))
		return;
	if (try_bundle(&query, path) || (!id->size && distrusts_names(search)))
		return;
	if ((is_absolute || search->options.symfs) &&
	    try_path(&query, "%s/%s", root_of(search), path + is_absolute))
		return;
	if (try_index(&query, basename(path)) || try_cache(&query))
		return;
	if (is_absolute ? try_host(&query, path, "", "")
			: strcmp(path, "[vdso]") == 0 && try_own_vdso(&query))
		return;
	try_servers(&query, HWT_DEBUGINFOD_CODE);
}

void hwt_search_find_vmlinux(struct hwt_search *search, const char *release,
			     const struct hwt_build_id *id, struct hwt_found_file *found)
{
	static const char *const usual[][2] = {
		{ HWT_DEBUG_ROOT "/boot/vmlinux-", "" },
		{ HWT_DEBUG_ROOT "/lib/modules/", "/vmlinux" },
		{ "/boot/vmlinux-", "" },
		{ "/lib/modules/", "/build/vmlinux" },
	};
	struct query query = { .search = search, .id = id, .found = found };

	if (search->options.binary && id->size && try_path(&query, "%s", search->options.binary))
		return;
	hwt_found_file_fini(found);
	if (search->options.vmlinux) {
		try_path(&query, "%s", search->options.vmlinux);
		return;
	}
	if (hwt_search_find_bundled(search, HWT_BUNDLED_CODE, HWT_KERNEL_NAME, id, found))
		return;
	for (size_t i = 0; release && id->size && i < HWT_COUNT(usual); i++) {
		if (try_path(&query, "%s%s%s%s", root_of(search), usual[i][0], release,
			     usual[i][1]))
			return;
	}
	if (try_index(&query, "vmlinux") || try_cache(&query))
		return;
	for (size_t i = 0; release && i < HWT_COUNT(usual); i++) {
		if (try_host(&query, usual[i][0], release, usual[i][1]))
			return;
	}
	try_servers(&query, HWT_DEBUGINFOD_DEBUG); /* a kernel's debug file has its code too */
}

/*
 * A .gnu_debuglink section holds a file's name and, in its last four bytes, that file's CRC. The
 * file is looked for beside the code that was found, and then beside the recorded path.
 */
static bool try_debug_link(struct query *query, const char *path, const struct hwt_found_file *code)
{
	GElf_Shdr section;

	if (!code->path || !hwt_elf_find_section(&code->elf, ".gnu_debuglink", &section))
		return false;

	struct hwt_cursor link = hwt_elf_section_bytes(&code->elf, &section);
	struct hwt_cursor checksum = hwt_cursor_split_tail(&link, 4);
	const char *name = hwt_cursor_string(&link);
	int here = (int)(basename(code->path) - code->path), there = (int)(basename(path) - path);

	query->has_checksum = !query->id->size;
	query->checksum = hwt_cursor_u32(&checksum);
	return try_path(query, "%.*s%s", here, code->path, name) ||
	       try_path(query, "%.*s.debug/%s", here, code->path, name) ||
	       try_path(query, "%s" HWT_DEBUG_ROOT "%.*s%s", root_of(query->search), there, path,
			name) ||
	       try_path(query, "%.*s%s", there, path, name) ||
	       try_path(query, "%.*s.debug/%s", there, path, name) ||
	       try_path(query, HWT_DEBUG_ROOT "%.*s%s", there, path, name);
}

static bool try_local_debug_files(struct query *query, const char *path,
				  const struct hwt_found_file *code)
{
	const struct hwt_search_options *options = &query->search->options;

	return try_by_id(query, options->symfs, HWT_DEBUG_ROOT, ".debug") ||
	       try_by_id(query, "", HWT_DEBUG_ROOT, ".debug") ||
	       try_by_id(query, options->buildid_dir, "", "/debug") ||
	       try_debug_link(query, path, code) || (query->id->size && try_index(query, ""));
}

void hwt_search_find_debug(struct hwt_search *search, const char *path,
			   const struct hwt_found_file *code, struct hwt_found_file *found)
{
	struct query query = { search, &code->elf.build_id, found, .wants_symbols = true };
	GElf_Shdr ignored;

	if (hwt_elf_find_section(&code->elf, ".debug_info", &ignored) ||
	    hwt_search_find_bundled(search, HWT_BUNDLED_DEBUG, path, query.id, found) ||
	    (!distrusts_names(search) && try_local_debug_files(&query, path, code)))
		return;
	try_servers(&query, HWT_DEBUGINFOD_DEBUG);
}

void hwt_search_fetch_debug(struct hwt_search *search, const struct hwt_build_id *id,
			    struct hwt_found_file *found)
{
	struct hwt_error ignored;

	/* A supplementary file may have only strings, so holds_symbols() would refuse it. */
	found->path =
		hwt_debuginfod_fetch(&search->debuginfod, HWT_DEBUGINFOD_DEBUG, id, search->notes);
	if (found->path && hwt_elf_open_any(&found->elf, found->path, &ignored) == HWT_OK)
		found->build_id = found->elf.build_id;
}

static bool exists(char path[static PATH_MAX], const char *format, ...) HWT_PRINTF(2);

static bool exists(char path[static PATH_MAX], const char *format, ...)
{
	va_list args;

	va_start(args, format);
	int length = vsnprintf(path, PATH_MAX, format, args);
	va_end(args);
	return length < PATH_MAX && access(path, R_OK) == 0;
}

bool hwt_search_find_plain(const struct hwt_search *search, const char *path,
			   char found[static PATH_MAX])
{
	const struct hwt_search_options *options = &search->options;

	if (distrusts_names(search))
		return false;

	/* Symfs does not hide what the traced process itself left on this machine. */
	return exists(found, "%s%s", root_of(search), path) ||
	       (options->symfs && exists(found, "%s/%s", options->symfs, basename(path))) ||
	       (options->beside && exists(found, "%s/%s", options->beside, basename(path))) ||
	       (search->recorded_at && exists(found, "%s", path));
}

bool hwt_search_find_cached(const struct hwt_search *search, const struct hwt_build_id *id,
			    const char *leaf, char found[static PATH_MAX])
{
	struct hwt_build_id_text hex = hwt_build_id_hex(id);

	return search->options.buildid_dir && id->size &&
	       exists(found, "%s/.build-id/%.2s/%s/%s", search->options.buildid_dir, hex.text,
		      hex.text + 2, leaf);
}

void hwt_found_file_fini(struct hwt_found_file *found)
{
	hwt_elf_close(&found->elf);
	free(found->path);
	found->path = NULL;
}

void hwt_search_fini(struct hwt_search *search)
{
	hwt_debuginfod_fini(&search->debuginfod);
	hwt_vec_fini(&search->index);
	hwt_arena_fini(&search->paths);
}
