/* Parses /proc/kallsyms, whose lines have an address, a type, a name and perhaps a [module]. */
#pragma once

#include "base/text.h"
#include "elf/symtab.h"

/* The cursors are slices of the text. */
struct hwt_kallsym {
	uint64_t address;
	char type;
	struct hwt_cursor line, name;
	struct hwt_cursor module; /* with its brackets; empty for the kernel itself */
};

/* Passes over lines that are no symbol. False at the end. */
bool hwt_kallsyms_next(struct hwt_cursor *text, struct hwt_kallsym *symbol);

static inline bool hwt_kallsym_is_code(const struct hwt_kallsym *symbol)
{
	return (symbol->type | 0x20) == 't' || (symbol->type | 0x20) == 'w';
}

/* 0 if there is no such symbol in the kernel itself, or if addresses are hidden. */
uint64_t hwt_kallsyms_address(struct hwt_cursor text, const char *name);

/*
 * The address of _text, or 0. An arm64 kernel may list only _stext. KASLR moves it by multiples of
 * 2 MiB, so _text is then worked out from `known`, its address in some other boot.
 */
uint64_t hwt_kallsyms_text(struct hwt_cursor text, uint64_t known);

/*
 * Makes a table whose offsets are addresses. With `only`, it has just the functions of that name. A
 * `shift` is added to the kernel's own symbols; modules are then left out, as each moves
 * separately.
 */
enum hwt_status hwt_kallsyms_load(struct hwt_symbols *symbols, struct hwt_cursor text,
				  const char *only, uint64_t shift, struct hwt_error *err);
