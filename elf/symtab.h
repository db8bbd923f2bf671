/* The functions of an ELF file, by file offset, so that they hold wherever the file is mapped. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "elf/elf.h"

/* The bit of a rank which says that the symbol has a size, and so is no mere label. */
#define HWT_RANK_SIZED (1u << 10)

struct hwt_symbol {
	uint64_t start, end;
	const char *mangled;  /* borrowed from the file or the table */
	_Atomic(char *) name; /* owned; demangled on first use */
	uint64_t rank;	      /* among aliases, the highest is kept */
	uint32_t source_file; /* numbers the STT_FILE symbol before a static function; else 0 */
	bool is_indirect;     /* it only chooses, at load time, which function gets its name */
};

/* A zeroed one is empty. Safe to read from many threads. */
struct hwt_symbols {
	HWT_VEC(struct hwt_symbol) list;    /* sorted, and never overlapping */
	HWT_VEC(struct hwt_symbol) aliases; /* the other names of those functions; sorted */
	struct hwt_arena names;
	uint32_t source_files; /* how many STT_FILE symbols have been numbered */
};

/*
 * `elf` must outlive the table. A damaged symbol table just yields fewer symbols. With `only`, the
 * table has just the functions of that name, mangled or not, even if it is not their first choice.
 */
enum hwt_status hwt_symbols_load(struct hwt_symbols *symbols, const struct hwt_elf *elf,
				 const char *only, struct hwt_error *err);

/* Says at which of the table's offsets a section of code starts. False leaves its symbols out. */
typedef bool hwt_section_placer(const void *context, size_t index, const GElf_Shdr *section,
				uint64_t *start);

/* Adds the symbols of a file that is not laid out as the code is. Load or tidy the table next. */
enum hwt_status hwt_symbols_add(struct hwt_symbols *symbols, const struct hwt_elf *elf,
				hwt_section_placer *place, const void *context,
				struct hwt_error *err);

/* Places a debug file's sections. The context is the hwt_elf with the code. */
hwt_section_placer hwt_place_by_address;

/* Adds a function of known size that replaces any added earlier at that start. Tidy the table next.
 */
enum hwt_status hwt_symbols_append(struct hwt_symbols *symbols, uint64_t start, uint64_t size,
				   struct hwt_cursor name, struct hwt_error *err);

/* For tables from other sources. `binding` is an STB_ value. */
unsigned hwt_symbol_rank(const char *name, unsigned binding, bool has_size);

/* Sorts the list, and moves aliases out of it. An entry with no name only ends the one before it.
 */
void hwt_symbols_tidy(struct hwt_symbols *symbols);

void hwt_symbols_fini(struct hwt_symbols *symbols);

/* The symbol at `offset`, or NULL. `*until`, if asked for, is the offset where the answer changes.
 */
struct hwt_symbol *hwt_symbols_find(const struct hwt_symbols *symbols, uint64_t offset,
				    uint64_t *until);

/* C++ and Rust names are demangled as perf shows them, without parameters. */
const char *hwt_symbol_name(struct hwt_symbol *symbol);
