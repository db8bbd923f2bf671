#include "elf/elf.h"

#include <elfutils/libdwelf.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

void hwt_elf_start_library(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start_libelf);
}

static void describe(struct hwt_elf *elf)
{
	GElf_Ehdr header;
	const void *id;

	if (elf->handle)
		elf->bytes = (const uint8_t *)elf_rawfile(elf->handle, &elf->size);
	if (!elf->bytes || !gelf_getehdr(elf->handle, &header))
		return;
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
	if (elf->bytes)
		return HWT_OK;
	hwt_elf_close(elf);
	return hwt_fail(err, HWT_ERR_CORRUPT, "%s is empty, or a damaged ELF file", name);
}

enum hwt_status hwt_elf_open_any(struct hwt_elf *elf, const char *path, struct hwt_error *err)
{
	struct hwt_file file HWT_CLEANUP(hwt_file_close) = { 0 };

	hwt_elf_start_library();
	HWT_TRY(hwt_file_open(&file, path, err));
	*elf = (struct hwt_elf){ .handle = elf_begin(file.fd, ELF_C_READ_MMAP, NULL) };
	describe(elf);
	HWT_TRY(insist_on_bytes(elf, path, err));

	/* Let go of the descriptor: a recording may name more files than can be open at once. */
	elf_cntl(elf->handle, ELF_C_FDDONE);
	return HWT_OK;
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
	hwt_elf_start_library();
	*elf = (struct hwt_elf){ .handle = elf_memory(mapping + before, part->size),
				 .mapping = mapping,
				 .mapping_size = before + part->size };
	describe(elf);
	return insist_on_bytes(elf, part->path, err);
}

enum hwt_status hwt_elf_open_memory(struct hwt_elf *elf, void *bytes, size_t size, const char *name,
				    struct hwt_error *err)
{
	hwt_elf_start_library();
	*elf = (struct hwt_elf){ .handle = elf_memory(bytes, size) };
	describe(elf);
	return insist_on_elf(elf, name, err);
}

void hwt_elf_close(struct hwt_elf *elf)
{
	elf_end(elf->handle);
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

struct hwt_cursor hwt_elf_section_bytes(const struct hwt_elf *elf, const GElf_Shdr *section)
{
	struct hwt_cursor file = hwt_cursor_over(elf->bytes, elf->size);
	bool is_there =
		section->sh_type != SHT_NOBITS && hwt_cursor_skip(&file, section->sh_offset);

	return hwt_cursor_split(&file, is_there ? section->sh_size : 0);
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
	struct hwt_cursor file = hwt_cursor_over(elf->bytes, elf->size);
	GElf_Phdr segment;
	size_t index = 0;

	if (!hwt_elf_next_segment(elf, PT_INTERP, &index, &segment))
		return NULL;
	hwt_cursor_skip(&file, segment.p_offset);

	const char *path = hwt_cursor_string(&file);
	return file.overrun ? NULL : path;
}
