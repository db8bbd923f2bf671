#include "replay/fallback.h"

#include <dwarf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "replay/frame_rules.h"

/* ---- The table ---- */

/* An unsigned LEB128 number. Two bytes hold any that is needed here. */
static void put_number(struct hwt_buffer *out, unsigned number)
{
	hwt_buffer_u8(out, 0x80 | (number & 0x7f));
	hwt_buffer_u8(out, number >> 7);
}

/* Appends an entry with its length in front. */
static void put_entry(struct hwt_buffer *out, struct hwt_buffer *entry)
{
	while ((sizeof(uint32_t) + entry->size) % sizeof(uint64_t) && !entry->failed)
		hwt_buffer_u8(entry, DW_CFA_nop);
	hwt_buffer_u32(out, (int64_t)entry->size);
	hwt_buffer_put(out, entry->bytes, entry->size);
	out->failed |= entry->failed;
}

/* Returns its offset. The rules may only save registers below the CFA. */
static size_t put_cie(struct hwt_buffer *out, struct hwt_frame_rules rules)
{
	const uint8_t version = 1, code_alignment = 1, minus_one = 0x7f;
	struct hwt_buffer cie HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	size_t offset = out->size;

	hwt_buffer_u32(&cie, -1);
	hwt_buffer_u8(&cie, version);
	hwt_buffer_text(&cie, rules.is_signal_frame ? "S" : "");
	hwt_buffer_put(&cie,
		       (uint8_t[]){ '\0', code_alignment, minus_one, (uint8_t)rules.return_column,
				    DW_CFA_def_cfa, (uint8_t)rules.cfa.base },
		       6);
	put_number(&cie, (unsigned)rules.cfa.offset);
	for (unsigned i = 0; i < HWT_COUNT(rules.registers); i++) {
		if (rules.registers[i].kind == HWT_RULE_SAVED) {
			hwt_buffer_u8(&cie, DW_CFA_offset | i);
			put_number(&cie, (unsigned)-rules.registers[i].offset);
		}
	}
	put_entry(out, &cie);
	return offset;
}

static void put_fde(struct hwt_buffer *out, const struct hwt_arch *arch, size_t cie, uint64_t start,
		    uint64_t end)
{
	struct hwt_buffer fde HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	hwt_buffer_u32(&fde, (int64_t)cie);
	hwt_buffer_uint(&fde, start, arch->word_size);
	hwt_buffer_uint(&fde, end - start, arch->word_size);
	put_entry(out, &fde);
}

static void put_table(struct hwt_buffer *out, const struct hwt_arch *arch)
{
	uint64_t start = hwt_trampoline_start(arch), end = start + HWT_TRAMPOLINE_SIZE;
	size_t plain = put_cie(out, hwt_plain_frame_rules(arch));

	/* GDB takes an entry for address 0 to be of code that the linker discarded. */
	put_fde(out, arch, plain, 1, start);
	put_fde(out, arch, plain, end, hwt_mask(8 * arch->word_size));
	put_fde(out, arch, put_cie(out, hwt_signal_frame_rules(arch, 0)), start, end);
}

/* ---- The file ---- */

static bool add_section(Elf *elf, GElf_Shdr header, const void *bytes, size_t size)
{
	Elf_Scn *section = elf_newscn(elf);
	Elf_Data *data = section ? elf_newdata(section) : NULL;

	if (!data)
		return false;
	data->d_buf = (void *)bytes;
	data->d_size = size;
	data->d_align = 1;
	return gelf_update_shdr(section, &header);
}

static bool write_file(Elf *elf, const struct hwt_arch *arch, const struct hwt_buffer *table)
{
	static const char names[] = "\0.text\0.debug_frame\0.shstrtab";
	static const uint8_t code[HWT_TRAMPOLINE_SIZE];
	GElf_Ehdr header;

	if (!gelf_newehdr(elf, arch->word_size == 8 ? ELFCLASS64 : ELFCLASS32) ||
	    !gelf_getehdr(elf, &header))
		return false;
	header.e_ident[EI_DATA] = ELFDATA2LSB;
	header.e_type = ET_EXEC;
	header.e_machine = (GElf_Half)arch->machine;
	header.e_flags = arch->machine == EM_ARM ? EF_ARM_EABI_VER5 : 0;
	header.e_shstrndx = 3;
	return gelf_update_ehdr(elf, &header) &&
	       add_section(elf,
			   (GElf_Shdr){ 1, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR,
					.sh_addr = hwt_trampoline_start(arch) },
			   code, sizeof(code)) &&
	       add_section(elf, (GElf_Shdr){ 7, .sh_type = SHT_PROGBITS }, table->bytes,
			   table->size) &&
	       add_section(elf, (GElf_Shdr){ 20, .sh_type = SHT_STRTAB }, names, sizeof(names)) &&
	       elf_update(elf, ELF_C_WRITE) > 0;
}

enum hwt_status hwt_fallback_write(const struct hwt_arch *arch, struct hwt_buffer *out,
				   struct hwt_error *err)
{
	struct hwt_buffer table HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	int fd HWT_CLEANUP(hwt_close) = memfd_create("unwind table", MFD_CLOEXEC);

	if (fd < 0)
		return hwt_fail_errno(err, "cannot make a file in memory");
	put_table(&table, arch);
	HWT_TRY(hwt_buffer_check(&table, err));
	hwt_elf_start_library();

	Elf *elf = elf_begin(fd, ELF_C_WRITE, NULL);
	bool is_written = elf && write_file(elf, arch, &table);
	elf_end(elf);
	if (!is_written)
		return hwt_fail(err, HWT_ERR_SYSTEM, "cannot make an ELF file: %s", elf_errmsg(-1));

	const struct hwt_file file = { "the unwind table", fd,
				       .size = (uint64_t)lseek(fd, 0, SEEK_END) };
	return hwt_file_read(&file, 0, file.size, out, err);
}
