/*
 * An image's DWARF, indexed by image offset: its compilation units, and the functions with code in
 * each. A unit is read only when some code of it is asked about. symbols/source.h and
 * symbols/scope.h build on this, and are what most callers want.
 *
 * libdw is not thread-safe, so all of this is used between hwt_debug_info_lock() and its unlock.
 */
#pragma once

#include "elf/dwarf.h"
#include "symbols/symbolizer.h"

/* The strings live as long as the recording. */
struct hwt_source_line {
	const char *file; /* NULL if it is not known */
	unsigned line;
	const char *folder; /* of the compilation, which `file` may be relative to; may be NULL */
};

/* A row of a line table. It holds up to the next row's offset, which may be the same. */
struct hwt_line_row {
	uint64_t offset;
	const char *file; /* NULL where the code has no line, or ends */
	unsigned line;
	uint16_t discriminator; /* its low bits, which tell apart the blocks of one line */
	bool is_statement;	/* a statement starts here */
	bool is_end;		/* of a sequence of code */
};

/* Some code of a unit or of a function, by image offset. */
struct hwt_code_span {
	uint64_t start, end;
	void *owner;
	size_t number; /* in the order of the DWARF */
};

struct hwt_code_spans {
	struct hwt_code_span *items;
	size_t count, capacity;
};

/* A function that has code of its own. */
struct hwt_subprogram {
	Dwarf_Die die;
	const struct hwt_unit *unit;
	bool has_scopes;
	struct hwt_code_spans pieces; /* for symbols/scope.c: its code, by innermost scope */
	HWT_VEC(const struct hwt_scope *) scopes;
};

struct hwt_unit {
	Dwarf_Die die; /* the one with the line table, which for split DWARF is the skeleton */

	/* Set by hwt_unit_read(). */
	bool is_read, is_optimised;
	HWT_VEC(struct hwt_subprogram *) subprograms;
	struct hwt_code_spans spans; /* of those */

	/* The linker leaves the functions that it threw away at address 0, up to this address. */
	HWT_VEC(Dwarf_Die) discarded;
	uint64_t discarded_until;

	bool has_rows;
	HWT_VEC(struct hwt_line_row) rows; /* for symbols/source.c */
};

struct hwt_debug_info {
	pthread_mutex_t lock; /* recursive */
	struct hwt_image *image;
	bool is_open;
	struct hwt_dwarf dwarf;
	struct hwt_found_file
		fetched_file; /* the supplementary one, from an archive or debuginfod */
	struct hwt_dwarf fetched;
	HWT_VEC(struct hwt_code_section) sections;
	HWT_VEC(struct hwt_unit *) units;
	struct hwt_code_spans spans; /* of those */

	/* Why some inlined functions cannot be known, or NULL. It completes "..., because". */
	const char *problem;

	/* For symbols/declaration.c and symbols/scope.c. */
	struct hwt_map symbols_by_name, declarations, functions, plain_scopes;
	HWT_VEC(struct hwt_symbol *) own_symbols;

	struct hwt_arena arena;
};

/* Opens the DWARF of the whole image, if it has any. NULL if `image` is, or if memory ran out. */
struct hwt_debug_info *hwt_debug_info_lock(struct hwt_image *image);
void hwt_debug_info_unlock(struct hwt_debug_info **info);

/* Frees that of all images. Call it just before they are freed. */
void hwt_debug_info_fini(struct hwt_images *images);

/* Adds notes on what the lookups so far could not know about inlined functions, and why. */
void hwt_debug_info_note_problems(struct hwt_images *images, bool wants_missing);

void hwt_debug_info_set_problem(struct hwt_debug_info *info, const char *problem);

/* Returns `fits`. If it is false, the lack of memory becomes the problem. */
bool hwt_debug_info_check(struct hwt_debug_info *info, bool fits);

/* False if there is no code at that link-time address. */
bool hwt_debug_info_offset(const struct hwt_debug_info *info, uint64_t address, uint64_t *offset);

/* Appends a span for each range of the entry's code that is in the image. */
void hwt_code_spans_add(struct hwt_code_spans *spans, struct hwt_debug_info *info, Dwarf_Die *die,
			void *owner);

/* The owner of the code at `offset`, or NULL. Lowers `*until` to where the answer may change. */
void *hwt_code_spans_find(const struct hwt_code_spans *spans, uint64_t offset, uint64_t *until);

void hwt_unit_read(struct hwt_debug_info *info, struct hwt_unit *unit);

/* The same for the function there, whose unit is read if need be. */
struct hwt_subprogram *hwt_subprogram_at(struct hwt_debug_info *info, uint64_t offset,
					 uint64_t *until);

/* The line that a pair of attributes gives, such as DW_AT_call_file and DW_AT_call_line. */
struct hwt_source_line hwt_die_source_line(Dwarf_Die *die, unsigned file, unsigned line);

/* The file's path with its folder, and without "." or "..". False if it is too long or unknown. */
bool hwt_source_path(const struct hwt_source_line *source, char path[static PATH_MAX]);
