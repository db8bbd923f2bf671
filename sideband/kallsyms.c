#include "sideband/kallsyms.h"

/* Sizes are not listed, so a function lasts until the next symbol, but no longer than this. */
#define LONGEST_FUNCTION HWT_KIB(256)

bool hwt_kallsyms_next(struct hwt_cursor *text, struct hwt_kallsym *symbol)
{
	hwt_text_take(text, HWT_BYTE_ORDER_MARK);
	while (hwt_cursor_left(text)) {
		struct hwt_cursor fields = symbol->line = hwt_text_line(text);
		bool has_address = hwt_text_is_number(hwt_text_word(&fields), 16, &symbol->address);
		struct hwt_cursor type = hwt_text_word(&fields);

		symbol->name = hwt_text_word(&fields);
		symbol->module = hwt_text_word(&fields);
		if (has_address && hwt_cursor_left(&type) == 1 && hwt_cursor_left(&symbol->name)) {
			symbol->type = (char)hwt_cursor_u8(&type);
			return true;
		}
	}
	return false;
}

uint64_t hwt_kallsyms_address(struct hwt_cursor text, const char *name)
{
	for (struct hwt_kallsym symbol; hwt_kallsyms_next(&text, &symbol);) {
		if (hwt_text_is(symbol.name, name) && !hwt_cursor_left(&symbol.module))
			return symbol.address;
	}
	return 0;
}

uint64_t hwt_kallsyms_text(struct hwt_cursor text, uint64_t known)
{
	uint64_t start = hwt_kallsyms_address(text, "_text");
	uint64_t code = start ? 0 : hwt_kallsyms_address(text, "_stext");

	return code ? code - (code - known) % HWT_MIB(2) : start;
}

/* A real function is preferred to a linker's label at its address, such as __sched_text_start. */
static unsigned rank_of(const char *name, char type)
{
	const char *mark = hwt_starts_with(name, "__") ? strstr(name, "_text_") : NULL;

	if (mark && (strcmp(mark, "_text_start") == 0 || strcmp(mark, "_text_end") == 0))
		return 0;
	return hwt_symbol_rank(name, type == 't' ? STB_LOCAL : STB_GLOBAL, false);
}

enum hwt_status hwt_kallsyms_load(struct hwt_symbols *symbols, struct hwt_cursor text,
				  const char *only, uint64_t shift, struct hwt_error *err)
{
	for (struct hwt_kallsym entry; hwt_kallsyms_next(&text, &entry);) {
		bool is_wanted =
			hwt_kallsym_is_code(&entry) && (!only || hwt_text_is(entry.name, only));
		size_t length = hwt_cursor_left(&entry.name);

		/* Arm's $x and $d only mark code and data. */
		if (!entry.address || *entry.name.at == '$' ||
		    (shift && hwt_cursor_left(&entry.module)))
			continue;
		entry.address += shift;

		char *name = is_wanted ? hwt_arena_alloc(&symbols->names, length + 1) : NULL;
		if (is_wanted && !name)
			return hwt_no_memory(err);
		if (name)
			hwt_cursor_read(&entry.name, name, length);

		struct hwt_symbol symbol = {
			.start = entry.address,
			.end = entry.address + hwt_min(LONGEST_FUNCTION, ~entry.address),
			.mangled = name,
			.rank = name ? rank_of(name, entry.type) : 0,
		};
		HWT_TRY(hwt_vec_add(&symbols->list, symbol, err));
	}
	hwt_symbols_finish(symbols);
	return HWT_OK;
}
