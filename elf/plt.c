/*
 * Linkers differ in the order, size and sections of their stubs, so none of that is assumed.
 * Each stub jumps through a slot of the GOT, and the relocation of that slot names its target.
 */
#include "elf/plt.h"

#include "base/map.h"
#include "base/text.h"

#define A64_BTI_C 0xd503245f

struct stub {
	uint64_t start, end; /* file offsets */
	const char *target;  /* borrowed from the file */
};

struct plt {
	struct hwt_map slots; /* the name of each GOT slot's target, by the slot's address */
	HWT_VEC(struct stub) stubs;
};

static void plt_fini(struct plt *plt)
{
	hwt_map_fini(&plt->slots);
	hwt_vec_fini(&plt->stubs);
}

static const char *name_at_address(const struct hwt_elf *elf, const struct hwt_symbols *symbols,
				   uint64_t address)
{
	uint64_t offset;

	if (!hwt_elf_offset_of(elf, address, &offset))
		return NULL;

	const struct hwt_symbol *symbol = hwt_symbols_find(symbols, offset, NULL);
	return symbol ? symbol->mangled : NULL;
}

static enum hwt_status name_slots(struct hwt_map *slots, const struct hwt_elf *elf,
				  const struct hwt_symbols *symbols, Elf_Scn *section,
				  size_t table_index, struct hwt_error *err)
{
	unsigned indirect = elf->machine == EM_X86_64 ? R_X86_64_IRELATIVE : R_AARCH64_IRELATIVE;
	Elf_Scn *table = elf_getscn(elf->handle, table_index);
	Elf_Data *relocations = hwt_elf_section_data(elf, section);
	GElf_Shdr table_header;
	GElf_Rela relocation;

	for (int i = 0; relocations && gelf_getrela(relocations, i, &relocation); i++) {
		int number = (int)GELF_R_SYM(relocation.r_info);
		const char *name = NULL;
		GElf_Sym symbol;

		if (GELF_R_TYPE(relocation.r_info) == indirect)
			name = name_at_address(elf, symbols, (uint64_t)relocation.r_addend);
		else if (number && gelf_getshdr(table, &table_header) &&
			 gelf_getsym(elf_getdata(table, NULL), number, &symbol))
			name = elf_strptr(elf->handle, table_header.sh_link, symbol.st_name);
		if (name && *name && !hwt_map_put(slots, relocation.r_offset, 0, (void *)name))
			return hwt_no_memory(err);
	}
	return HWT_OK;
}

/*
 * The slot that a stub at `address` would use, or 0. It may start with endbr64, and then has one
 * of:
 *
 *     [bnd] jmp *slot(%rip)
 *     mov $index, %r11d; jmp *slot(%rip)      by mold
 *     mov slot(%rip), %r11                    by lld, before a retpoline
 */
static uint64_t x86_slot(struct hwt_cursor code, uint64_t address)
{
	const uint8_t *start = code.at;

	hwt_text_take(&code, "\xf3\x0f\x1e\xfa");
	if (hwt_text_take(&code, "\x41\xbb"))
		hwt_cursor_skip(&code, sizeof(uint32_t));
	hwt_text_take(&code, "\xf2");
	if (!hwt_text_take(&code, "\xff\x25") && !hwt_text_take(&code, "\x4c\x8b\x1d"))
		return 0;

	int64_t displacement = hwt_cursor_i32(&code);
	return address + (uint64_t)(code.at - start + displacement);
}

/* The same for: [bti c] adrp x16, page; ldr x17, [x16, offset]. */
static uint64_t a64_slot(struct hwt_cursor code, uint64_t address)
{
	uint32_t adrp = hwt_cursor_u32(&code);

	if (adrp == A64_BTI_C) {
		adrp = hwt_cursor_u32(&code);
		address += 4;
	}

	uint32_t ldr = hwt_cursor_u32(&code);
	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;

	int64_t pages = hwt_sign_extend(hwt_field(adrp, 5, 19) << 2 | hwt_field(adrp, 29, 2), 21);
	return (address & ~hwt_mask(12)) + ((uint64_t)pages << 12) + 8 * hwt_field(ldr, 10, 12);
}

static enum hwt_status scan_section(struct plt *plt, const struct hwt_elf *elf,
				    const GElf_Shdr *section, struct hwt_error *err)
{
	const uint64_t alignment = 8; /* of every stub, on both architectures */
	struct hwt_cursor code = hwt_elf_section_bytes(elf, section);
	uint64_t end = section->sh_offset + section->sh_size;

	for (uint64_t at = 0; at < section->sh_size && !code.overrun; at += alignment) {
		uint64_t slot = (elf->machine == EM_X86_64 ? x86_slot
							   : a64_slot)(code, section->sh_addr + at);
		struct stub stub = { section->sh_offset + at, end,
				     hwt_map_get(&plt->slots, slot, 0) };

		/* What comes before the first stub is the code that they share for lazy binding. */
		if (!stub.target && (slot || !at))
			stub.target = at ? "[unknown]" : "[resolver]";
		if (stub.target)
			HWT_TRY(hwt_vec_add(&plt->stubs, stub, err));
		hwt_cursor_skip(&code, alignment);
	}
	return HWT_OK;
}

static bool is_plt(const struct hwt_elf *elf, const GElf_Shdr *section)
{
	const char *name = hwt_elf_section_name(elf, section);

	return section->sh_type == SHT_PROGBITS &&
	       (strncmp(name, ".plt", 4) == 0 || strcmp(name, ".iplt") == 0);
}

static enum hwt_status add_symbol(struct hwt_symbols *symbols, const struct stub *stub,
				  struct hwt_error *err)
{
	size_t length = strlen(stub->target);
	char *name = hwt_arena_alloc(&symbols->names, length + sizeof("@plt"));
	struct hwt_symbol symbol = {
		.start = stub->start, .end = stub->end, .mangled = name, .rank = HWT_RANK_SIZED
	};

	if (!name)
		return hwt_no_memory(err);
	memcpy(mempcpy(name, stub->target, length), "@plt", sizeof("@plt"));
	return hwt_vec_add(&symbols->list, symbol, err);
}

enum hwt_status hwt_plt_add_symbols(struct hwt_symbols *symbols, const struct hwt_elf *elf,
				    struct hwt_error *err)
{
	struct plt plt HWT_CLEANUP(plt_fini) = { 0 };
	GElf_Shdr header;

	if (elf->machine != EM_X86_64 && elf->machine != EM_AARCH64)
		return HWT_OK;
	hwt_elf_each_section(section, header, elf) {
		if (header.sh_type == SHT_RELA)
			HWT_TRY(name_slots(&plt.slots, elf, symbols, section, header.sh_link, err));
	}
	hwt_elf_each_section(section, header, elf) {
		if (is_plt(elf, &header))
			HWT_TRY(scan_section(&plt, elf, &header, err));
	}
	hwt_vec_each(stub, &plt.stubs)
		HWT_TRY(add_symbol(symbols, stub, err));
	hwt_symbols_finish(symbols);
	return HWT_OK;
}
