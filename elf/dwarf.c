#include "elf/dwarf.h"

#include <dwarf.h>

#include "base/compress.h"
#include "base/text.h"

#define COMPRESSED_WITH_ZSTD 2 /* ELFCOMPRESS_ZSTD, which older headers lack */

/* What follows ".debug_" in the section's name, or NULL. */
static const char *debug_suffix(const char *name)
{
	return hwt_starts_with(name, ".debug_") || hwt_starts_with(name, ".zdebug_")
		       ? strchr(name, '_') + 1
		       : NULL;
}

/* libdw reads every section that it knows at once, and these are about half of the bytes. */
static bool is_needless(const char *suffix)
{
	static const char *const prefixes[] = { "loc", "mac", "frame", "pub", "gnu_pub", "names" };

	for (size_t i = 0; i < HWT_COUNT(prefixes); i++) {
		if (hwt_starts_with(suffix, prefixes[i]))
			return true;
	}
	return false;
}

/* libelf knows zstd only from 0.189 on. */
static void decompress_zstd(struct hwt_dwarf *dwarf, Elf_Scn *section, GElf_Shdr *header)
{
	size_t skipped = gelf_fsize(dwarf->elf, ELF_T_CHDR, 1, EV_CURRENT);
	Elf_Data *data = elf_getdata(section, NULL);
	struct hwt_buffer contents = { 0 };
	GElf_Chdr compression;

	if (!data || !gelf_getchdr(section, &compression) ||
	    compression.ch_type != COMPRESSED_WITH_ZSTD || elf_compress(section, 0, 0) >= 0)
		return;

	struct hwt_cursor frame = hwt_cursor_over(data->d_buf, data->d_size);
	hwt_cursor_skip(&frame, skipped);
	if (!hwt_decompress(frame, compression.ch_size, &contents) ||
	    !hwt_vec_push(&dwarf->sections, contents)) {
		hwt_buffer_fini(&contents);
		return;
	}
	data->d_buf = contents.bytes;
	data->d_size = contents.size;
	header->sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	gelf_update_shdr(section, header);
}

/* This changes only the headers in our own handle's memory. */
static void prepare_sections(struct hwt_dwarf *dwarf, const struct hwt_elf *file)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL;
	     (section = elf_nextscn(dwarf->elf, section)) && gelf_getshdr(section, &header);) {
		const char *suffix = debug_suffix(hwt_elf_section_name(file, &header));

		if (suffix && (dwarf->wants_only_frames ? strcmp(suffix, "frame") != 0
							: is_needless(suffix))) {
			header.sh_type = SHT_NOBITS;
			gelf_update_shdr(section, &header);
		} else if (suffix && header.sh_flags & SHF_COMPRESSED) {
			decompress_zstd(dwarf, section, &header);
		}
	}
}

static bool is_unchanged(const struct hwt_file *again, const struct stat *before)
{
	struct stat now;

	return fstat(again->fd, &now) == 0 && now.st_dev == before->st_dev &&
	       now.st_ino == before->st_ino && now.st_size == before->st_size &&
	       now.st_mtim.tv_sec == before->st_mtim.tv_sec &&
	       now.st_mtim.tv_nsec == before->st_mtim.tv_nsec;
}

/* Only from a descriptor does libdw learn the folder in which to look for .dwo and dwz files. */
static bool open_by_descriptor(struct hwt_dwarf *dwarf, const struct hwt_elf *file, int fd)
{
	if (!(dwarf->elf = elf_begin(fd, ELF_C_READ, NULL)))
		return false;
	prepare_sections(dwarf, file);
	dwarf->handle = dwarf_begin_elf(dwarf->elf, DWARF_C_READ, NULL);
	elf_cntl(dwarf->elf, ELF_C_FDDONE);
	return true;
}

static bool open_by_path(struct hwt_dwarf *dwarf, const struct hwt_elf *file)
{
	struct hwt_file again HWT_CLEANUP(hwt_file_close) = { 0 };
	struct hwt_error ignored;

	return hwt_file_open(&again, file->lazy->path, &ignored) == HWT_OK &&
	       is_unchanged(&again, &file->lazy->status) &&
	       open_by_descriptor(dwarf, file, again.fd);
}

enum hwt_status hwt_dwarf_open_copy(struct hwt_dwarf *dwarf, const struct hwt_elf *file, int fd,
				    struct hwt_error *err)
{
	struct hwt_output out HWT_CLEANUP(hwt_output_fini) = { "a temporary file", .fd = fd };
	struct hwt_cursor bytes = hwt_elf_bytes(file, 0, file->size);

	HWT_TRY(hwt_output_write(&out, bytes.at, hwt_cursor_left(&bytes), err));
	HWT_TRY(hwt_output_flush(&out, err));
	hwt_dwarf_close(dwarf);
	return open_by_descriptor(dwarf, file, fd) ? HWT_OK : hwt_no_memory(err);
}

/*
 * Decompressing changes the section headers, so it needs a copy of a file that is only in memory.
 */
static bool open_if_compressed(struct hwt_dwarf *dwarf, const struct hwt_elf *file)
{
	int fd HWT_CLEANUP(hwt_close) = -1;
	struct hwt_error ignored;

	return hwt_dwarf_size(file).decompressed && hwt_temporary_file(&fd, &ignored) == HWT_OK &&
	       hwt_dwarf_open_copy(dwarf, file, fd, &ignored) == HWT_OK;
}

void hwt_dwarf_open(struct hwt_dwarf *dwarf, const struct hwt_elf *file)
{
	if (!file->machine || (file->lazy ? open_by_path : open_if_compressed)(dwarf, file))
		return;
	hwt_elf_load_sections(file, ".debug_");
	hwt_elf_load_sections(file, ".zdebug_");
	hwt_elf_load_sections(file, ".gnu_debugaltlink");
	dwarf->handle = dwarf_begin_elf(file->handle, DWARF_C_READ, NULL);
}

void hwt_dwarf_close(struct hwt_dwarf *dwarf)
{
	dwarf_end(dwarf->handle);
	elf_end(dwarf->elf);
	hwt_vec_each(section, &dwarf->sections)
		hwt_buffer_fini(section);
	hwt_vec_fini(&dwarf->sections);
	*dwarf = (struct hwt_dwarf){ .wants_only_frames = dwarf->wants_only_frames };
}

struct hwt_dwarf_size hwt_dwarf_size(const struct hwt_elf *file)
{
	const uint64_t usual_ratio = 3;
	struct hwt_dwarf_size size = { 0 };
	GElf_Shdr header;

	hwt_elf_each_section(section, header, file) {
		const char *name = hwt_elf_section_name(file, &header),
			   *suffix = debug_suffix(name);
		uint64_t bytes = hwt_min(header.sh_size, file->size);

		if (!suffix || is_needless(suffix) || header.sh_type == SHT_NOBITS)
			continue;
		if (header.sh_flags & SHF_COMPRESSED || hwt_starts_with(name, ".z"))
			size.decompressed += usual_ratio * bytes;
		else
			size.plain += bytes;
	}
	return size;
}

const char *hwt_die_string(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

const char *hwt_die_dwo_name(Dwarf_Die *skeleton)
{
	const char *name = hwt_die_string(skeleton, DW_AT_dwo_name);

	return name ? name : hwt_die_string(skeleton, DW_AT_GNU_dwo_name);
}

uint64_t hwt_die_number(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) == 0 ? number
											  : 0;
}
