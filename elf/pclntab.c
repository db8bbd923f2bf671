/* The layout is that of pcHeader, functab and _func in Go's runtime/symtab.go. */
#include "elf/pclntab.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

struct header {
	uint64_t function_count;
	uint64_t text_address; /* that entries count from; 0 if it is only known at run time */
	struct hwt_cursor names, functions;
};

static struct hwt_cursor from(struct hwt_cursor bytes, uint64_t offset)
{
	return hwt_cursor_skip(&bytes, offset) ? bytes : hwt_cursor_split(&bytes, UINT64_MAX);
}

static bool read_header(struct hwt_cursor table, struct header *header)
{
	struct hwt_cursor field = table;
	uint32_t magic = hwt_cursor_u32(&field);
	size_t word = hwt_cursor_u32(&field) >> 24;

	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || (word != 4 && word != 8))
		return false;
	header->function_count = hwt_cursor_uint(&field, word);
	hwt_cursor_skip(&field, word); /* the number of files */
	header->text_address = hwt_cursor_uint(&field, word);
	header->names = from(table, hwt_cursor_uint(&field, word));
	hwt_cursor_skip(&field, 3 * word); /* where its units, files and lines are */
	header->functions = from(table, hwt_cursor_uint(&field, word));
	return !field.overrun && header->function_count < hwt_cursor_left(&header->functions) / 8;
}

/* How far into the section Go's code starts. With C code around it, only the header can tell. */
static bool find_start(const struct header *header, const GElf_Shdr *text, uint64_t *start)
{
	const uint64_t most_padding = 64;
	struct hwt_cursor last = from(header->functions, 8 * header->function_count);
	uint64_t size = hwt_cursor_u32(&last);

	*start = header->text_address ? header->text_address - text->sh_addr : 0;
	return header->text_address ? *start < text->sh_size : text->sh_size - size < most_padding;
}

static const char *name_of(const struct header *header, uint32_t details_offset)
{
	struct hwt_cursor details = from(header->functions, details_offset);

	hwt_cursor_skip(&details, 4); /* its entry again */

	struct hwt_cursor name = from(header->names, hwt_cursor_u32(&details));
	return details.overrun ? "" : hwt_cursor_string(&name);
}

enum hwt_status hwt_pclntab_parse(struct hwt_symbols *symbols, struct hwt_cursor table,
				  const GElf_Shdr *text, struct hwt_error *err)
{
	struct header header;
	uint64_t start;

	if (!read_header(table, &header) || !find_start(&header, text, &start))
		return HWT_OK;

	/* Each function ends where the next starts, and one more entry ends the last. */
	struct hwt_cursor list = header.functions;
	uint64_t entry = start + hwt_cursor_u32(&list);
	for (uint64_t i = 0; i < header.function_count; i++) {
		const char *name = name_of(&header, hwt_cursor_u32(&list));
		uint64_t end = start + hwt_cursor_u32(&list);
		struct hwt_symbol symbol = { .start = text->sh_offset + entry,
					     .end = text->sh_offset + hwt_min(end, text->sh_size),
					     .mangled = name,
					     .rank = HWT_RANK_SIZED };

		if (*name && symbol.start < symbol.end)
			HWT_TRY(hwt_vec_add(&symbols->list, symbol, err));
		entry = end;
	}
	return HWT_OK;
}

enum hwt_status hwt_pclntab_add_symbols(struct hwt_symbols *symbols, const struct hwt_elf *elf,
					struct hwt_error *err)
{
	GElf_Shdr table, text;

	if (hwt_elf_find_section(elf, ".symtab", &table) ||
	    !hwt_elf_find_section(elf, ".text", &text))
		return HWT_OK;
	if (!hwt_elf_find_section(elf, ".gopclntab", &table) &&
	    !hwt_elf_find_section(elf, ".data.rel.ro.gopclntab", &table))
		return HWT_OK;
	return hwt_pclntab_parse(symbols, hwt_elf_section_bytes(elf, &table), &text, err);
}
