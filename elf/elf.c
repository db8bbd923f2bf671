#include "elf/elf.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

void hwt_elf_start_library(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start_libelf);
}

struct hwt_cursor hwt_elf_load(const struct hwt_elf *elf, struct hwt_cursor part)
{
	size_t size = hwt_cursor_left(&part);

	if (size && elf->lazy &&
	    !hwt_lazy_file_load(elf->lazy, (size_t)(part.at - elf->bytes), size))
		return hwt_cursor_over(NULL, 0);
	return part;
}

struct hwt_cursor hwt_elf_bytes(const struct hwt_elf *elf, uint64_t offset, uint64_t size)
{
	struct hwt_cursor file = hwt_cursor_over(elf->bytes, elf->size);

	hwt_cursor_skip(&file, hwt_min(offset, elf->size));
	return hwt_elf_load(elf, hwt_cursor_split(&file, hwt_min(size, hwt_cursor_left(&file))));
}

/* libelf reads the section headers as it starts, so a first handle finds out where they are. */
static void load_header_tables(const struct hwt_elf *elf)
{
	struct hwt_cursor start = hwt_elf_bytes(elf, 0, sizeof(Elf64_Ehdr));
	Elf *first = hwt_cursor_left(&start) ? elf_memory((char *)elf->bytes, elf->size) : NULL;
	GElf_Ehdr header;

	if (gelf_getehdr(first, &header)) {
		/* With very many sections, the header's count is 0. */
		uint64_t sections = header.e_shnum || !header.e_shoff ? header.e_shnum : UINT32_MAX;

		hwt_elf_bytes(elf, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr));
		hwt_elf_bytes(elf, header.e_shoff, sections * sizeof(Elf64_Shdr));
	}
	elf_end(first);
}

/* Reads the sections' names, and the notes that hold the build ID. */
static void load_names_and_notes(const struct hwt_elf *elf)
{
	GElf_Shdr header;
	GElf_Phdr note;
	size_t names;

	if (elf_getshdrstrndx(elf->handle, &names) == 0)
		hwt_elf_section_data(elf, elf_getscn(elf->handle, names));
	hwt_elf_each_section(section, header, elf) {
		if (header.sh_type == SHT_NOTE)
			hwt_elf_section_bytes(elf, &header);
	}
	for (size_t index = 0; hwt_elf_next_segment(elf, PT_NOTE, &index, &note);)
		hwt_elf_bytes(elf, note.p_offset, note.p_filesz);
}

/* Gives `bytes` to libelf, and fills in the rest. */
static void parse(struct hwt_elf *elf)
{
	GElf_Ehdr header;
	const void *id;

	hwt_elf_start_library();
	if (elf->lazy)
		load_header_tables(elf);
	elf->handle = elf->size ? elf_memory((char *)elf->bytes, elf->size) : NULL;
	if (!gelf_getehdr(elf->handle, &header))
		return;
	load_names_and_notes(elf);
	elf->machine = header.e_machine;
	if (header.e_entry)
		hwt_elf_offset_of(elf, header.e_entry, &elf->entry);

	ssize_t id_size = dwelf_elf_gnu_build_id(elf->handle, &id);
	if (id_size > 0) {
		elf->build_id.size = (uint8_t)hwt_min((size_t)id_size, HWT_BUILD_ID_MAX);
		memcpy(elf->build_id.bytes, id, elf->build_id.size);
	}
}

static enum hwt_status insist_on_elf(struct hwt_elf *elf, const char *name, struct hwt_error *err)
{
	if (elf->machine)
		return HWT_OK;
	hwt_elf_close(elf);
	return hwt_fail(err, HWT_ERR_CORRUPT, "%s is not an ELF file", name);
}

static enum hwt_status insist_on_bytes(struct hwt_elf *elf, const char *name, struct hwt_error *err)
{
	if (elf->handle)
		return HWT_OK;
	hwt_elf_close(elf);
	return hwt_fail(err, HWT_ERR_CORRUPT, "%s is empty, or a damaged ELF file", name);
}

enum hwt_status hwt_elf_open_any(struct hwt_elf *elf, const char *path, struct hwt_error *err)
{
	struct hwt_lazy_file *lazy;

	HWT_TRY(hwt_lazy_file_create(path, &lazy, err));
	*elf = (struct hwt_elf){ .bytes = lazy->bytes, .size = lazy->file.size, .lazy = lazy };
	parse(elf);
	return insist_on_bytes(elf, path, err);
}

enum hwt_status hwt_elf_open(struct hwt_elf *elf, const char *path, struct hwt_error *err)
{
	HWT_TRY(hwt_elf_open_any(elf, path, err));
	return insist_on_elf(elf, path, err);
}

enum hwt_status hwt_elf_open_part(struct hwt_elf *elf, const struct hwt_file *part,
				  struct hwt_error *err)
{
	size_t before = part->base % (size_t)getpagesize();

	/* libelf writes to the headers of the sections that it expands. */
	char *mapping = mmap(NULL, before + part->size, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_NORESERVE, part->fd, (off_t)(part->base - before));
	if (mapping == MAP_FAILED)
		return hwt_fail_errno(err, "cannot map %s", part->path);
	*elf = (struct hwt_elf){ .bytes = (uint8_t *)mapping + before,
				 .size = part->size,
				 .mapping = mapping,
				 .mapping_size = before + part->size };
	parse(elf);
	return insist_on_bytes(elf, part->path, err);
}

enum hwt_status hwt_elf_open_memory(struct hwt_elf *elf, void *bytes, size_t size, const char *name,
				    struct hwt_error *err)
{
	*elf = (struct hwt_elf){ .bytes = bytes, .size = size };
	parse(elf);
	return insist_on_elf(elf, name, err);
}

void hwt_elf_close(struct hwt_elf *elf)
{
	elf_end(elf->handle);
	hwt_lazy_file_destroy(elf->lazy);
	if (elf->mapping)
		munmap(elf->mapping, elf->mapping_size);
	*elf = (struct hwt_elf){ 0 };
}

bool hwt_elf_next_segment(const struct hwt_elf *elf, uint32_t type, size_t *index,
			  GElf_Phdr *segment)
{
	while (gelf_getphdr(elf->handle, (int)(*index)++, segment)) {
		if (segment->p_type == type)
			return true;
	}
	return false;
}

bool hwt_elf_segment_at(const struct hwt_elf *elf, uint64_t offset, GElf_Phdr *segment)
{
	for (size_t index = 0; hwt_elf_next_segment(elf, PT_LOAD, &index, segment);) {
		if (offset - segment->p_offset < segment->p_filesz)
			return true;
	}
	return false;
}

bool hwt_elf_segment_of(const struct hwt_elf *elf, uint64_t address, GElf_Phdr *segment)
{
	for (size_t index = 0; hwt_elf_next_segment(elf, PT_LOAD, &index, segment);) {
		if (address - segment->p_vaddr < segment->p_filesz)
			return true;
	}
	return false;
}

bool hwt_elf_address_of(const struct hwt_elf *elf, uint64_t offset, uint64_t *address)
{
	GElf_Phdr load;

	if (!hwt_elf_segment_at(elf, offset, &load))
		return false;
	*address = offset - load.p_offset + load.p_vaddr;
	return true;
}

bool hwt_elf_offset_of(const struct hwt_elf *elf, uint64_t address, uint64_t *offset)
{
	GElf_Phdr load;

	if (!hwt_elf_segment_of(elf, address, &load))
		return false;
	*offset = address - load.p_vaddr + load.p_offset;
	return true;
}

const char *hwt_elf_section_name(const struct hwt_elf *elf, const GElf_Shdr *section)
{
	const char *name = NULL;
	size_t names;

	if (elf_getshdrstrndx(elf->handle, &names) == 0)
		name = elf_strptr(elf->handle, names, section->sh_name);
	return name ? name : "";
}

struct hwt_cursor hwt_elf_section_extent(const struct hwt_elf *elf, const GElf_Shdr *section)
{
	struct hwt_cursor file = hwt_cursor_over(elf->bytes, elf->size);
	bool is_there =
		section->sh_type != SHT_NOBITS && hwt_cursor_skip(&file, section->sh_offset);

	return hwt_cursor_split(&file, is_there ? section->sh_size : 0);
}

struct hwt_cursor hwt_elf_section_bytes(const struct hwt_elf *elf, const GElf_Shdr *section)
{
	return hwt_elf_load(elf, hwt_elf_section_extent(elf, section));
}

Elf_Data *hwt_elf_section_data(const struct hwt_elf *elf, Elf_Scn *section)
{
	Elf_Scn *next = section;
	GElf_Shdr header;

	/* The longest chain is from relocations to symbols to strings. */
	for (int i = 0; i < 3 && gelf_getshdr(next, &header); i++) {
		struct hwt_cursor extent = hwt_elf_section_extent(elf, &header);

		if (hwt_elf_load(elf, extent).end != extent.end)
			return NULL;
		next = elf_getscn(elf->handle, header.sh_link);
	}
	return elf_getdata(section, NULL);
}

void hwt_elf_load_sections(const struct hwt_elf *elf, const char *prefix)
{
	GElf_Shdr header;

	hwt_elf_each_section(section, header, elf) {
		if (hwt_starts_with(hwt_elf_section_name(elf, &header), prefix))
			hwt_elf_section_bytes(elf, &header);
	}
}

bool hwt_elf_find_section(const struct hwt_elf *elf, const char *name, GElf_Shdr *section)
{
	hwt_elf_each_section(candidate, *section, elf) {
		if (strcmp(hwt_elf_section_name(elf, section), name) == 0)
			return true;
	}
	return false;
}

const char *hwt_elf_interpreter(const struct hwt_elf *elf)
{
	GElf_Phdr segment;
	size_t index = 0;

	if (!hwt_elf_next_segment(elf, PT_INTERP, &index, &segment))
		return NULL;

	struct hwt_cursor file = hwt_elf_bytes(elf, segment.p_offset, PATH_MAX);
	const char *path = hwt_cursor_string(&file);
	return file.overrun ? NULL : path;
}
