#include "elf/fingerprint.h"

#include <lzma.h>

#define STEP HWT_KIB(64)

/* Reads from disk in steps where it can, so that a large program does not stay in memory. */
static uint64_t add_bytes(const struct hwt_elf *elf, uint64_t offset, uint64_t size, uint64_t crc)
{
	struct hwt_buffer part HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	const struct hwt_file *file = hwt_elf_file(elf);
	struct hwt_error ignored; /* the checksum is then wrong, and the file is not used */

	if (!file) {
		struct hwt_cursor bytes = hwt_elf_bytes(elf, offset, size);

		return lzma_crc64(bytes.at, hwt_cursor_left(&bytes), crc);
	}
	size = offset < elf->size ? hwt_min(size, elf->size - offset) : 0;
	for (uint64_t done = 0; done < size; done += STEP, part.size = 0) {
		if (hwt_file_read(file, offset + done, hwt_min(size - done, STEP), &part,
				  &ignored) == HWT_OK)
			crc = lzma_crc64(part.bytes, part.size, crc);
	}
	return crc;
}

/* The headers are left out, because `strip` rewrites them. */
static uint64_t checksum_code(const struct hwt_elf *elf)
{
	uint64_t headers_size = 0, crc = 0;
	GElf_Ehdr header;
	GElf_Phdr load;

	if (gelf_getehdr(elf->handle, &header))
		headers_size = header.e_ehsize + (uint64_t)header.e_phnum * header.e_phentsize;
	for (size_t index = 0; hwt_elf_next_segment(elf, PT_LOAD, &index, &load);) {
		uint64_t skipped = load.p_offset ? 0 : hwt_min(headers_size, load.p_filesz);

		if ((load.p_flags & PF_X) || !(load.p_flags & PF_W))
			crc = add_bytes(elf, load.p_offset + skipped, load.p_filesz - skipped, crc);
	}
	return crc | 1; /* 0 means unknown */
}

/* The symbols' checksums are added up, because `strip --strip-debug` may reorder them. */
static uint64_t checksum_symbols(const struct hwt_elf *elf)
{
	uint64_t sum = 0;
	GElf_Shdr header;
	GElf_Sym symbol;

	hwt_elf_each_section(section, header, elf) {
		Elf_Data *table =
			header.sh_type == SHT_SYMTAB ? hwt_elf_section_data(elf, section) : NULL;

		for (int i = 0; table && gelf_getsym(table, i, &symbol); i++) {
			const char *name = elf_strptr(elf->handle, header.sh_link, symbol.st_name);

			if (name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
			    symbol.st_shndx != SHN_UNDEF)
				sum += lzma_crc64((const uint8_t *)name, strlen(name),
						  symbol.st_value);
		}
	}
	return sum;
}

struct hwt_fingerprint hwt_fingerprint_of(const struct hwt_elf *elf)
{
	return (struct hwt_fingerprint){ checksum_code(elf), checksum_symbols(elf) };
}

bool hwt_fingerprints_agree(const struct hwt_fingerprint *a, const struct hwt_fingerprint *b)
{
	return !a->code || !b->code ||
	       (a->code == b->code && (!a->symbols || !b->symbols || a->symbols == b->symbols));
}

bool hwt_fingerprint_matches(const struct hwt_fingerprint *recorded, const struct hwt_elf *elf)
{
	if (!recorded->code)
		return true;

	struct hwt_fingerprint actual = hwt_fingerprint_of(elf);
	return hwt_fingerprints_agree(recorded, &actual);
}
