/* The kernel's symbols as /proc/kallsyms lists them: address, type, name, and any [module]. */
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
 * The address of _text. An arm64 kernel may list only _stext, which is then taken to be as far into
 * its 2 MiB as in a boot that had _text at `known`: KASLR moves it by multiples of that. 0 if
 * neither.
 */
uint64_t hwt_kallsyms_text(struct hwt_cursor text, uint64_t known);

/*
 * Makes a table whose offsets are addresses. With `only`, it has just the functions of that name.
 * A `shift` moves the kernel's own symbols, and leaves out modules, which move each on its own.
 */
enum hwt_status hwt_kallsyms_load(struct hwt_symbols *symbols, struct hwt_cursor text,
				  const char *only, uint64_t shift, struct hwt_error *err);
