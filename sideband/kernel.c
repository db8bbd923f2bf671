#include "sideband/kernel.h"

#include <glob.h>
#include <stdio.h>
#include <unistd.h>

#include "sideband/kallsyms.h"
#include "sideband/kcore.h"

/* A larger segment of a core is all of RAM, or an address range that is reserved for modules. */
#define MOST_CODE HWT_MIB(512)

static enum hwt_status read_kcore(struct hwt_kernel *kernel, const char *path,
				  struct hwt_error *err)
{
	struct hwt_kcore kcore HWT_CLEANUP(hwt_kcore_close) = { 0 };
	struct hwt_buffer code HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	uint64_t room = MOST_CODE;

	HWT_TRY(hwt_kcore_open(&kcore, path, err));
	kernel->has_copied_code = true;
	hwt_vec_each(segment, &kcore.segments) {
		if (segment->size > room)
			continue;
		room -= segment->size;
		HWT_TRY(hwt_kcore_read(&kcore, segment->address, segment->size, &code, err));
		HWT_TRY(hwt_memory_adopt(&kernel->live, segment->address, &code, err));
	}
	return HWT_OK;
}

/*
 * Works out how far KASLR moved the kernel between the boot that kallsyms is from and the recorded
 * one. If the recording has no address to compare, they are taken to be the same boot.
 */
static void align_kallsyms(struct hwt_kernel *kernel)
{
	struct hwt_cursor text = hwt_cursor_of(&kernel->kallsyms);
	uint64_t listed =
		kernel->reference_address && strcmp(kernel->reference_symbol, "_text") == 0
			? hwt_kallsyms_text(text, kernel->reference_address)
			: hwt_kallsyms_address(text, kernel->reference_symbol);

	if (!kernel->reference_address)
		kernel->reference_address = listed;
	kernel->kallsyms_shift = listed ? kernel->reference_address - listed : 0;
}

/* As in perf, a kcore is looked for beside its kallsyms. One from another boot is of no use. */
static enum hwt_status read_kallsyms(struct hwt_kernel *kernel, const char *path,
				     struct hwt_error *err)
{
	char kcore[PATH_MAX + sizeof("kcore")];

	HWT_TRY(hwt_read_whole(path, &kernel->kallsyms, err));
	kernel->has_copied_names = true;
	align_kallsyms(kernel);
	snprintf(kcore, sizeof(kcore), "%.*skcore", (int)(basename(path) - path), path);
	if (kernel->kallsyms_shift || kernel->live.regions.count || access(kcore, R_OK) != 0)
		return HWT_OK;
	return read_kcore(kernel, kcore, err);
}

/* `perf buildid-cache --kcore` keeps a copy from each boot. */
static enum hwt_status read_cached_kcore(struct hwt_kernel *kernel, const char *cache,
					 struct hwt_error *err)
{
	glob_t copies HWT_CLEANUP(globfree) = { 0 };
	char pattern[PATH_MAX];

	snprintf(pattern, sizeof(pattern), "%s/[[]kernel.kcore]/%s/*/kallsyms", cache,
		 hwt_build_id_hex(&kernel->build_id).text);
	if (glob(pattern, 0, NULL, &copies) != 0)
		return HWT_OK;
	for (size_t i = copies.gl_pathc; i-- && !kernel->live.regions.count;)
		HWT_TRY(read_kallsyms(kernel, copies.gl_pathv[i], err));
	return HWT_OK;
}

static enum hwt_status find_copies(struct hwt_kernel *kernel, const struct hwt_search *search,
				   struct hwt_error *err)
{
	const struct hwt_search_options *options = &search->options;
	char path[PATH_MAX];

	align_kallsyms(kernel);
	if (kernel->kcore_dir) {
		snprintf(path, sizeof(path), "%s/kallsyms", kernel->kcore_dir);
		HWT_TRY(read_kallsyms(kernel, path, err));
	}
	if (options->kallsyms)
		return read_kallsyms(kernel, options->kallsyms, err);
	if (!kernel->kallsyms.size && options->buildid_dir && kernel->build_id.size &&
	    kernel->reference_address)
		HWT_TRY(read_cached_kcore(kernel, options->buildid_dir, err));
	if (!kernel->kallsyms.size &&
	    hwt_search_find_cached(search, &kernel->build_id, "kallsyms", path))
		return read_kallsyms(kernel, path, err);
	return HWT_OK;
}

void hwt_kernel_load(struct hwt_kernel *kernel, const struct hwt_search *search,
		     struct hwt_notes *notes)
{
	struct hwt_error err;

	if (kernel->is_loaded)
		return;
	kernel->is_loaded = true;
	if (find_copies(kernel, search, &err) != HWT_OK)
		hwt_note(notes, HWT_NOTE_WARNING, "%s", err.message);
	if (hwt_kallsyms_load(&kernel->symbols, hwt_cursor_of(&kernel->kallsyms), NULL,
			      kernel->kallsyms_shift, &err) != HWT_OK)
		hwt_symbols_fini(&kernel->symbols);
	if (kernel->kallsyms_shift)
		hwt_note(notes, HWT_NOTE_NOTICE,
			 "the kernel's symbols are from another boot: they are moved to fit, and "
			 "those of modules are left out");
	if (search->options.kallsyms && !kernel->symbols.list.count)
		hwt_note(notes, HWT_NOTE_WARNING,
			 "%s lists no function with an address; copy /proc/kallsyms as root",
			 search->options.kallsyms);
}

void hwt_kernel_fini(struct hwt_kernel *kernel)
{
	hwt_memory_fini(&kernel->live);
	hwt_buffer_fini(&kernel->kallsyms);
	hwt_symbols_fini(&kernel->symbols);
	hwt_string_map_fini(&kernel->exports);
}

/* An iterator over a file's symbol table. */
struct listing {
	const struct hwt_elf *elf;
	Elf_Data *table;
	size_t strings;
	int next;
};

static struct listing list_symbols(const struct hwt_elf *elf)
{
	GElf_Shdr header;

	hwt_elf_each_section(section, header, elf) {
		if (header.sh_type == SHT_SYMTAB)
			return (struct listing){ elf, hwt_elf_section_data(elf, section),
						 header.sh_link, 0 };
	}
	return (struct listing){ .elf = elf };
}

static const char *next_symbol(struct listing *listing, GElf_Sym *symbol)
{
	if (!listing->table || !gelf_getsym(listing->table, listing->next++, symbol))
		return NULL;

	const char *name = elf_strptr(listing->elf->handle, listing->strings, symbol->st_name);
	return name ? name : "";
}

uint64_t hwt_kernel_shift(const struct hwt_kernel *kernel, const struct hwt_elf *vmlinux)
{
	struct listing listing = list_symbols(vmlinux);
	GElf_Shdr first;
	GElf_Sym symbol;

	if (!kernel->reference_address)
		return 0;
	for (const char *name; (name = next_symbol(&listing, &symbol));) {
		if (strcmp(name, kernel->reference_symbol) == 0)
			return kernel->reference_address - symbol.st_value;
	}

	/* A stripped one still has the sections that these symbols mark. */
	bool is_head = strcmp(kernel->reference_symbol, "_text") == 0 &&
		       hwt_elf_find_section(vmlinux, ".head.text", &first);
	return is_head || hwt_elf_find_section(vmlinux, ".text", &first)
		       ? kernel->reference_address - first.sh_addr
		       : 0;
}

static enum hwt_status add_export(struct hwt_kernel *kernel, struct hwt_cursor name,
				  uint64_t address, struct hwt_error *err)
{
	uint64_t *known = hwt_string_map_obtain(&kernel->exports, name, sizeof(*known));

	if (!known)
		return hwt_no_memory(err);
	*known = *known ? *known : address;
	return HWT_OK;
}

enum hwt_status hwt_kernel_list_exports(struct hwt_kernel *kernel, const struct hwt_elf *vmlinux,
					struct hwt_error *err)
{
	struct hwt_cursor text = hwt_cursor_of(&kernel->kallsyms);
	struct listing listing = list_symbols(vmlinux);
	GElf_Sym symbol;

	if (kernel->exports.entries.count)
		return HWT_OK;

	/* A module's exports are listed as local symbols. */
	for (struct hwt_kallsym entry; hwt_kallsyms_next(&text, &entry);) {
		bool in_module = hwt_cursor_left(&entry.module);

		if (entry.address && (in_module ? !kernel->kallsyms_shift : entry.type < 'a'))
			HWT_TRY(add_export(kernel, entry.name,
					   entry.address + kernel->kallsyms_shift, err));
	}

	uint64_t shift = hwt_kernel_shift(kernel, vmlinux);
	for (const char *name; (name = next_symbol(&listing, &symbol));) {
		if (GELF_ST_BIND(symbol.st_info) != STB_LOCAL && symbol.st_shndx != SHN_UNDEF)
			HWT_TRY(add_export(kernel, hwt_text_of(name), symbol.st_value + shift,
					   err));
	}
	return HWT_OK;
}

uint64_t hwt_kernel_export(const struct hwt_kernel *kernel, const char *name)
{
	const uint64_t *address = hwt_string_map_get(&kernel->exports, hwt_text_of(name));

	return address ? *address : 0;
}
