/* The functions of an ELF file, by file offset, so that they hold wherever the file is mapped. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "image/elf.h"

struct hwt_symbol {
	uint64_t start, end;
	const char *mangled;  /* borrowed from the file or the table */
	_Atomic(char *) name; /* owned; demangled on first use */
	unsigned rank;	      /* among aliases, the highest is kept */
	bool is_indirect;     /* it only chooses, at load time, which function gets its name */
};

/* A zeroed one is empty. Safe to read from many threads. */
struct hwt_symbols {
	HWT_VEC(struct hwt_symbol) list; /* sorted, and never overlapping */
	struct hwt_arena names;
};

/*
 * `elf` must outlive the table. A damaged symbol table just yields fewer symbols. With `only`, the
 * table has just the functions of that name, mangled or not, even if it is not their first choice.
 */
enum hwt_status hwt_symbols_load(struct hwt_symbols *symbols, const struct hwt_elf *elf,
				 const char *only, struct hwt_error *err);

/* For tables from other sources. `binding` is an STB_ value. */
unsigned hwt_symbol_rank(const char *name, unsigned binding, bool has_size);

/* Sorts, and drops aliases. An entry with no name only ends the one before it. */
void hwt_symbols_tidy(struct hwt_symbols *symbols);

void hwt_symbols_fini(struct hwt_symbols *symbols);

/* The symbol at `offset`, or NULL. `*until`, if asked for, is the offset where the answer changes.
 */
struct hwt_symbol *hwt_symbols_find(const struct hwt_symbols *symbols, uint64_t offset,
				    uint64_t *until);

/* C++ and Rust names are demangled as perf shows them, without parameters. */
const char *hwt_symbol_name(struct hwt_symbol *symbol);
