#include "sideband/module.h"

#include "base/text.h"

#define LARGEST_MODULE HWT_MIB(256)
#define CODE_FLAGS (SHF_ALLOC | SHF_EXECINSTR)

static bool is_code(const GElf_Shdr *section)
{
	return (section->sh_flags & CODE_FLAGS) == CODE_FLAGS;
}

static bool locate_shifted(const void *shift, size_t index, const GElf_Shdr *section,
			   uint64_t *start)
{
	(void)index;
	*start = section->sh_addr + *(const uint64_t *)shift;
	return true;
}

enum hwt_status hwt_vmlinux_load(const struct hwt_elf *file, const struct hwt_kernel *kernel,
				 struct hwt_memory *code, struct hwt_symbols *symbols,
				 struct hwt_error *err)
{
	uint64_t shift = hwt_kernel_shift(kernel, file);
	GElf_Shdr header;

	hwt_elf_each_section(section, header, file) {
		if (is_code(&header))
			HWT_TRY(hwt_memory_add(code, header.sh_addr + shift,
					       hwt_elf_section_extent(file, &header), err));
	}
	HWT_TRY(hwt_symbols_add(symbols, file, locate_shifted, &shift, err));
	hwt_symbols_finish(symbols);
	return HWT_OK;
}

struct hole {
	uint64_t address;
	size_t size;
};

struct linker {
	const struct hwt_elf *file;
	const struct hwt_kernel *kernel;
	uint64_t start;
	struct hwt_buffer text;
	HWT_VEC(uint64_t) addresses; /* by section; 0 if it is not in `text` */
	HWT_VEC(struct hole) holes;
};

static void linker_fini(struct linker *l)
{
	hwt_buffer_fini(&l->text);
	hwt_vec_fini(&l->addresses);
	hwt_vec_fini(&l->holes);
}

static uint64_t address_of(const struct linker *l, size_t section)
{
	return section < l->addresses.count ? l->addresses.items[section] : 0;
}

static bool locate_linked(const void *linker, size_t index, const GElf_Shdr *section,
			  uint64_t *start)
{
	(void)section;
	*start = address_of(linker, index);
	return *start;
}

/* The kernel puts the sections of code first, in the file's order, and those for init elsewhere. */
static enum hwt_status lay_out(struct linker *l, struct hwt_error *err)
{
	GElf_Shdr header;

	HWT_TRY(hwt_vec_add(&l->addresses, 0, err));
	hwt_elf_each_section(section, header, l->file) {
		struct hwt_cursor bytes = hwt_elf_section_bytes(l->file, &header);
		bool stays = is_code(&header) &&
			     !hwt_starts_with(hwt_elf_section_name(l->file, &header), ".init") &&
			     header.sh_addralign <= HWT_MIB(1) && l->text.size < LARGEST_MODULE;

		if (stays)
			hwt_buffer_align(&l->text, hwt_max(header.sh_addralign, 1));
		HWT_TRY(hwt_vec_add(&l->addresses, stays ? l->start + l->text.size : 0, err));
		if (stays)
			hwt_buffer_put(&l->text, bytes.at, hwt_cursor_left(&bytes));
	}
	return hwt_buffer_check(&l->text, err);
}

/* The bits that hold a branch's displacement, within the four bytes that a relocation changes. */
struct field {
	unsigned lowest_bit, width, scale;
};

/* Decoding needs only the relocations of branches. Any other gets width 0. */
static struct field field_of(const struct linker *l, unsigned type, uint64_t offset)
{
	struct hwt_cursor before = hwt_cursor_of(&l->text);

	if (l->file->machine == EM_AARCH64) {
		if (type == R_AARCH64_CALL26 || type == R_AARCH64_JUMP26)
			return (struct field){ 0, 26, 4 };
		return (struct field){ 5,
				       type == R_AARCH64_CONDBR19  ? 19
				       : type == R_AARCH64_TSTBR14 ? 14
								   : 0,
				       4 };
	}

	/* A ModRM byte for RIP-relative data is none of the opcodes of call, jmp and jcc. */
	uint8_t opcode = hwt_cursor_skip(&before, offset - 1) ? hwt_cursor_u8(&before) : 0;
	bool is_branch =
		type == R_X86_64_PLT32 ||
		(type == R_X86_64_PC32 && (opcode == 0xe8 || opcode == 0xe9 ||
					   ((opcode & 0xf0) == 0x80 && (opcode & 7) != 5)));

	return (struct field){ 0, is_branch && offset ? 32 : 0, 1 };
}

static enum hwt_status patch(struct linker *l, uint64_t offset, struct field field, uint64_t target,
			     int64_t addend, struct hwt_error *err)
{
	int64_t distance = (int64_t)(target + (uint64_t)addend - (l->start + offset)) / field.scale;
	size_t opcode_size = l->file->machine == EM_X86_64;
	uint32_t word, mask = (uint32_t)hwt_mask(field.width) << field.lowest_bit;

	/* The kernel reaches a distant target through a veneer, whose address cannot be known. */
	if (!target || hwt_sign_extend((uint64_t)distance, field.width) != distance)
		return hwt_vec_add(
			&l->holes,
			((struct hole){ l->start + offset - opcode_size, opcode_size + 4 }), err);
	memcpy(&word, l->text.bytes + offset, sizeof(word));
	word = (word & ~mask) | ((uint32_t)distance << field.lowest_bit & mask);
	memcpy(l->text.bytes + offset, &word, sizeof(word));
	return HWT_OK;
}

static enum hwt_status relocate(struct linker *l, Elf_Scn *section, const GElf_Shdr *header,
				struct hwt_error *err)
{
	static const uint8_t x86_nop5[] = { 0x0f, 0x1f, 0x44, 0x00, 0x00 };
	Elf_Scn *table = elf_getscn(l->file->handle, header->sh_link);
	Elf_Data *relocations = hwt_elf_section_data(l->file, section);
	GElf_Shdr table_header;
	GElf_Rela entry;
	GElf_Sym symbol;

	for (int i = 0; relocations && gelf_getshdr(table, &table_header) &&
			gelf_getrela(relocations, i, &entry);
	     i++) {
		uint64_t offset = address_of(l, header->sh_info) - l->start + entry.r_offset;
		struct field field = field_of(l, GELF_R_TYPE(entry.r_info), offset);

		if (!field.width || offset >= l->text.size || l->text.size - offset < 4 ||
		    !gelf_getsym(elf_getdata(table, NULL), (int)GELF_R_SYM(entry.r_info), &symbol))
			continue;

		const char *name =
			elf_strptr(l->file->handle, table_header.sh_link, symbol.st_name);
		uint64_t target = address_of(l, symbol.st_shndx);

		if (target)
			target += symbol.st_value;
		else if (name && symbol.st_shndx == SHN_UNDEF)
			target = hwt_kernel_export(l->kernel, name);

		/* ftrace turns its call at the start of each function into a NOP. */
		if (l->file->machine == EM_X86_64 && name && strcmp(name, "__fentry__") == 0)
			memcpy(l->text.bytes + offset - 1, x86_nop5, sizeof(x86_nop5));
		else
			HWT_TRY(patch(l, offset, field, target, entry.r_addend, err));
	}
	return HWT_OK;
}

enum hwt_status hwt_module_load(const struct hwt_elf *file, uint64_t start,
				const struct hwt_kernel *kernel, struct hwt_memory *code,
				struct hwt_symbols *symbols, struct hwt_error *err)
{
	struct linker l HWT_CLEANUP(
		linker_fini) = { .file = file, .kernel = kernel, .start = start };
	GElf_Shdr header;

	HWT_TRY(lay_out(&l, err));
	HWT_TRY(hwt_symbols_add(symbols, file, locate_linked, &l, err));
	hwt_symbols_finish(symbols);
	if (file->machine != EM_X86_64 && file->machine != EM_AARCH64)
		return HWT_OK; /* it would have branches that lead nowhere */

	hwt_elf_each_section(section, header, file) {
		if (header.sh_type == SHT_RELA && address_of(&l, header.sh_info))
			HWT_TRY(relocate(&l, section, &header, err));
	}
	HWT_TRY(hwt_memory_adopt(code, start, &l.text, err));
	hwt_vec_each(hole, &l.holes)
		HWT_TRY(hwt_memory_remove(code, hole->address, hole->size, err));
	return HWT_OK;
}
