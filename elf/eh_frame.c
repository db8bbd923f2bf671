/*
 * libdw splits the table into entries, but leaves each one's addresses encoded. The Linux Standard
 * Base describes the encodings, under "Exception Frames".
 */
#include "elf/eh_frame.h"

#include "base/leb128.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#define FORMAT_BITS 0x0f
#define BASE_BITS 0xf0

struct table {
	const struct hwt_elf *elf;
	struct hwt_cursor bytes;
	uint64_t address; /* of the first of those */
};

/* A format that linkers do not use for addresses counts as an overrun. */
static uint64_t read_number(const struct table *table, struct hwt_cursor *field, uint8_t encoding)
{
	switch (encoding & FORMAT_BITS) {
	case DW_EH_PE_absptr:
		return hwt_cursor_uint(field,
				       gelf_getclass(table->elf->handle) == ELFCLASS32 ? 4 : 8);
	case DW_EH_PE_udata4:
		return hwt_cursor_u32(field);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int64_t)hwt_cursor_i32(field);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return hwt_cursor_u64(field);
	default:
		field->overrun = true;
		return 0;
	}
}

static uint64_t read_address(const struct table *table, struct hwt_cursor *field, uint8_t encoding)
{
	uint64_t here = table->address + (uint64_t)(field->at - table->bytes.at);
	uint64_t number = read_number(table, field, encoding);

	if ((encoding & BASE_BITS) == DW_EH_PE_pcrel)
		return here + number;
	field->overrun |= (encoding & BASE_BITS) != DW_EH_PE_absptr;
	return number;
}

/* Without section headers, .eh_frame_hdr says where the table starts. A zero word ends it. */
static struct table find_by_segment(const struct hwt_elf *elf)
{
	struct table none = { elf, hwt_cursor_over(NULL, 0), 0 };
	GElf_Phdr segment;
	size_t index = 0;

	if (!hwt_elf_next_segment(elf, PT_GNU_EH_FRAME, &index, &segment))
		return none;

	struct table header = { elf, hwt_elf_bytes(elf, segment.p_offset, 12), segment.p_vaddr };
	struct hwt_cursor field = header.bytes;
	uint8_t encoding = (uint8_t)hwt_field(hwt_cursor_u32(&field), 8, 8);
	uint64_t address = read_address(&header, &field, encoding);
	if (field.overrun || !hwt_elf_segment_of(elf, address, &segment))
		return none;

	uint64_t before = address - segment.p_vaddr;
	return (struct table){
		elf, hwt_elf_bytes(elf, segment.p_offset + before, segment.p_filesz - before),
		address
	};
}

static struct table find_table(const struct hwt_elf *elf)
{
	GElf_Shdr section;

	if (!hwt_elf_find_section(elf, ".eh_frame", &section))
		return find_by_segment(elf);
	return (struct table){ elf, hwt_elf_section_bytes(elf, &section), section.sh_addr };
}

/* False at the end of the table, and where it is damaged. */
static bool read_entry(const struct table *table, Dwarf_Off offset, Dwarf_Off *next,
		       Dwarf_CFI_Entry *entry)
{
	Elf_Data data = { .d_buf = (void *)table->bytes.at,
			  .d_size = hwt_cursor_left(&table->bytes) };

	return offset < data.d_size &&
	       dwarf_next_cfi(table->elf->bytes, &data, true, offset, next, entry) == 0;
}

/* Each letter of a CIE's augmentation string may have data. That of "R" is the encoding. */
static uint8_t encoding_of(const struct table *table, const Dwarf_CIE *cie)
{
	struct hwt_cursor data =
		hwt_cursor_over(cie->augmentation_data, cie->augmentation_data_size);

	for (const char *letter = cie->augmentation; *letter && !data.overrun; letter++) {
		if (*letter == 'R')
			return hwt_cursor_u8(&data);
		if (*letter == 'P')
			read_number(table, &data, hwt_cursor_u8(&data));
		else if (*letter == 'L')
			hwt_cursor_skip(&data, 1);
	}
	return data.overrun ? DW_EH_PE_omit : DW_EH_PE_absptr;
}

/* A function's rules begin by moving past its first instructions, which build the frame. */
static bool changes_first_row(uint8_t opcode)
{
	return opcode > DW_CFA_advance_loc4 && (opcode & 0xc0) != DW_CFA_advance_loc;
}

/* What an FDE needs from its common information entry (CIE), which most share with the last. */
struct common {
	Dwarf_Off offset;
	uint8_t encoding;
	bool has_augmentation_size;
};

static struct common read_common(const struct table *table, Dwarf_Off offset)
{
	Dwarf_CFI_Entry entry;
	Dwarf_Off ignored;

	if (!read_entry(table, offset, &ignored, &entry) || !dwarf_cfi_cie_p(&entry))
		return (struct common){ offset, DW_EH_PE_omit, false };
	return (struct common){ offset, encoding_of(table, &entry.cie),
				*entry.cie.augmentation == 'z' };
}

static bool parse_fde(const struct table *table, const struct common *common,
		      const Dwarf_FDE *entry, struct hwt_fde *fde)
{
	struct hwt_cursor field =
		hwt_cursor_over(entry->start, (size_t)(entry->end - entry->start));
	uint64_t address = read_address(table, &field, common->encoding);
	uint64_t size = read_number(table, &field, common->encoding);

	if (common->has_augmentation_size)
		hwt_cursor_skip(&field, hwt_cursor_uleb128(&field));
	if (field.overrun || !hwt_elf_offset_of(table->elf, address, &fde->start) || !size ||
	    size > table->elf->size)
		return false;
	fde->end = fde->start + size;
	fde->starts_in_frame = changes_first_row(hwt_cursor_u8(&field));
	return true;
}

enum hwt_status hwt_eh_frame_list(const struct hwt_elf *elf, struct hwt_fdes *fdes,
				  struct hwt_error *err)
{
	const struct table table = find_table(elf);
	const uint64_t most_padding = 64;
	struct common common = read_common(&table, 0);
	struct hwt_fde previous = { 0 }, fde;
	Dwarf_CFI_Entry entry;

	for (Dwarf_Off offset = 0; read_entry(&table, offset, &offset, &entry);) {
		if (dwarf_cfi_cie_p(&entry))
			continue;
		if (entry.fde.CIE_pointer != common.offset)
			common = read_common(&table, entry.fde.CIE_pointer);
		if (!parse_fde(&table, &common, &entry.fde, &fde))
			continue;
		fde.previous_start = previous.start;
		fde.follows_previous = fde.start - previous.end < most_padding;
		HWT_TRY(hwt_vec_add(fdes, fde, err));
		previous = fde;
	}
	return HWT_OK;
}
