/*
 * An open ELF file, parsed by libelf. Opening reads only its headers. Get all other bytes through
 * the functions here, which read them on demand; libelf's own would see zeros.
 */
#pragma once

#include <gelf.h>

#include "base/buildid.h"
#include "base/lazy_file.h"

/* A zeroed one is closed. */
struct hwt_elf {
	Elf *handle;
	const uint8_t *bytes; /* room for the whole file; hwt_elf_load() fills in a part */
	size_t size;
	unsigned machine; /* EM_ */
	uint64_t entry;	  /* the file offset of its entry point; 0 if it has none */
	struct hwt_build_id build_id;

	/* What holds `bytes`, unless the caller does. */
	struct hwt_lazy_file *lazy;
	void *mapping;
	size_t mapping_size;
};

/* Must come before any direct use of libelf. */
void hwt_elf_start_library(void);

enum hwt_status hwt_elf_open(struct hwt_elf *elf, const char *path, struct hwt_error *err);

/* Also accepts a raw binary, which then has no machine, sections or segments. */
enum hwt_status hwt_elf_open_any(struct hwt_elf *elf, const char *path, struct hwt_error *err);

/*
 * Opens a file, or a range of one, with mmap(), so all of `bytes` is valid at once. `part` may then
 * be closed. Use it only for files that cannot change, such as our own temporary ones.
 */
enum hwt_status hwt_elf_open_part(struct hwt_elf *elf, const struct hwt_file *part,
				  struct hwt_error *err);

/* `bytes` must outlive it. `name` is for messages. */
enum hwt_status hwt_elf_open_memory(struct hwt_elf *elf, void *bytes, size_t size, const char *name,
				    struct hwt_error *err);
void hwt_elf_close(struct hwt_elf *elf);

/* Reads `part`, which points into `bytes`, and returns it. Empty if the file has changed. */
struct hwt_cursor hwt_elf_load(const struct hwt_elf *elf, struct hwt_cursor part);

/* The same by file offset. It stops at the end of the file. */
struct hwt_cursor hwt_elf_bytes(const struct hwt_elf *elf, uint64_t offset, uint64_t size);

/* The file on disk, while it is open; otherwise NULL, and all of `bytes` is valid. */
static inline const struct hwt_file *hwt_elf_file(const struct hwt_elf *elf)
{
	return elf->lazy && elf->lazy->file.path ? &elf->lazy->file : NULL;
}

/* The first program header of `type` at or after `*index`, which then moves past it. */
bool hwt_elf_next_segment(const struct hwt_elf *elf, uint32_t type, size_t *index,
			  GElf_Phdr *segment);

/* The loadable segment that holds a file offset. */
bool hwt_elf_segment_at(const struct hwt_elf *elf, uint64_t offset, GElf_Phdr *segment);

/* The loadable segment that holds an address. */
bool hwt_elf_segment_of(const struct hwt_elf *elf, uint64_t address, GElf_Phdr *segment);

/* These convert between file offsets and link-time addresses. False if no segment has it. */
bool hwt_elf_address_of(const struct hwt_elf *elf, uint64_t offset, uint64_t *address);
bool hwt_elf_offset_of(const struct hwt_elf *elf, uint64_t address, uint64_t *offset);

/* "" if it has none. */
const char *hwt_elf_section_name(const struct hwt_elf *elf, const GElf_Shdr *section);

/* Where a section is in `bytes`, without reading it. Empty if it is not in the file. */
struct hwt_cursor hwt_elf_section_extent(const struct hwt_elf *elf, const GElf_Shdr *section);

/* The same, but reads the bytes. */
struct hwt_cursor hwt_elf_section_bytes(const struct hwt_elf *elf, const GElf_Shdr *section);

/* Replaces elf_getdata(). It also reads the symbols and strings that the section links to. */
Elf_Data *hwt_elf_section_data(const struct hwt_elf *elf, Elf_Scn *section);

/* Reads the sections whose names start with `prefix`, so that libdw can be given the file. */
void hwt_elf_load_sections(const struct hwt_elf *elf, const char *prefix);

bool hwt_elf_find_section(const struct hwt_elf *elf, const char *name, GElf_Shdr *section);

/* Declares `section`, and runs it through all of them. `header` must be a GElf_Shdr. */
#define hwt_elf_each_section(section, header, elf)                                            \
	for (Elf_Scn * (section) = NULL; ((section) = elf_nextscn((elf)->handle, section)) && \
					 gelf_getshdr(section, &(header));)

/* The dynamic loader that the program asks for, or NULL. */
const char *hwt_elf_interpreter(const struct hwt_elf *elf);
