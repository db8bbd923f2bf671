/*
 * A symbol table: the names and extents of functions, sorted for lookup. Those of an ELF file are
 * kept by file offset, so that they hold wherever the file is mapped.
 */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "elf/elf.h"

/* The bit of a rank which says that the symbol has a size, and so is no mere label. */
#define HWT_RANK_SIZED (1u << 10)

/* Whether a JIT compiler gave some of a function's addresses to another name too. */
enum hwt_reuse {
	HWT_REUSE_NONE,
	HWT_REUSE_SAME_EXTENT, /* which may also be two names of the same code */
	HWT_REUSE_OVERLAP,
};

struct hwt_symbol {
	uint64_t start, end;
	const char *mangled;  /* borrowed from the file or the table */
	uint64_t rank;	      /* among aliases, the highest is kept */
	uint32_t source_file; /* counts the STT_FILE symbols up to a static function; else 0 */
	bool is_indirect;     /* an IFUNC resolver, which picks the real function at load time */
	bool is_stand_in;     /* made up, for a function whose symbol was stripped */
	bool is_a32, is_t32;  /* as a function's symbol in 32-bit Arm code says; a label does not */
	uint8_t reuse;	      /* enum hwt_reuse */

	/* Demangled on first use. Each is owned, unless it is `mangled`. */
	_Atomic(const char *) name, signature;
	const char *label; /* borrowed; set by hwt_tell_apart() if the name is not enough */
};

/* A zeroed one is empty. Safe to read from many threads. */
struct hwt_symbols {
	HWT_VEC(struct hwt_symbol) list;    /* sorted, and never overlapping */
	HWT_VEC(struct hwt_symbol) aliases; /* the other names of those functions; sorted */
	struct hwt_arena names;
	HWT_VEC(const char *) source_files; /* the names of the STT_FILE symbols; borrowed */
};

/*
 * Adds a file's functions and finishes the table. `elf` must outlive it. Damaged symbols are left
 * out. With `only`, the table gets just the functions with that name, signature or symbol.
 */
enum hwt_status hwt_symbols_load(struct hwt_symbols *symbols, const struct hwt_elf *elf,
				 const char *only, struct hwt_error *err);

/* Gives the offset in the table at which a section of code starts. False leaves its symbols out. */
typedef bool hwt_section_locator_fn(const void *context, size_t index, const GElf_Shdr *section,
				    uint64_t *start);

/*
 * Adds the symbols of a file whose own offsets are not the table's, such as a debug file or a
 * kernel module. Finish the table afterwards.
 */
enum hwt_status hwt_symbols_add(struct hwt_symbols *symbols, const struct hwt_elf *elf,
				hwt_section_locator_fn *locate, const void *context,
				struct hwt_error *err);

/* Locates a debug file's sections. The context is the hwt_elf that has the code. */
hwt_section_locator_fn hwt_locate_by_address;

/* Adds a function, which hides any added earlier with that start. Finish the table afterwards. */
enum hwt_status hwt_symbols_append(struct hwt_symbols *symbols, uint64_t start, uint64_t size,
				   struct hwt_cursor name, struct hwt_error *err);

/* The rank to give a symbol that is not from an ELF file. `binding` is an STB_ value. */
unsigned hwt_symbol_rank(const char *name, unsigned binding, bool has_size);

/*
 * Makes the table ready for lookups: sorts the list, and moves aliases out of it. An entry with no
 * name marks the end of the function before it, and is dropped.
 */
void hwt_symbols_finish(struct hwt_symbols *symbols);

void hwt_symbols_fini(struct hwt_symbols *symbols);

/*
 * The symbol at `offset`, or NULL. `until` may be NULL; it gets the first offset at which the
 * answer differs.
 */
struct hwt_symbol *hwt_symbols_find(const struct hwt_symbols *symbols, uint64_t offset,
				    uint64_t *until);

/* The source file of a static function, as the compiler was given it. NULL if it is not known. */
const char *hwt_symbols_source_file(const struct hwt_symbols *symbols,
				    const struct hwt_symbol *symbol);

/* See elf/demangle.h. */
const char *hwt_symbol_name(struct hwt_symbol *symbol);
const char *hwt_symbol_signature(struct hwt_symbol *symbol);

/* Frees those two. A table does this for its own symbols. */
void hwt_symbol_fini(struct hwt_symbol *symbol);
