/*
 * The symbolizer says which function some code belongs to. A recording has exactly one object for
 * each function, so later layers compare functions by pointer or by ID, and never by name.
 *
 * Any thread may call it. The first lookup in an image loads its symbols; later ones in a function
 * take no lock. Functions never change, and they live as long as the recording.
 */
#pragma once

#include "sideband/image.h"

/* What is printed for a function or a file whose name is not known. */
#define HWT_UNKNOWN "[unknown]"

/* Marks the functions that change the call stack by other means than a call or a return. */
enum hwt_role {
	HWT_ROLE_NONE,
	HWT_ROLE_SETJMP,	/* and getcontext: it may return a second time */
	HWT_ROLE_UNWIND,	/* longjmp, and the throwing of an exception */
	HWT_ROLE_UNWIND_RESUME, /* continues an exception after a frame's cleanup code has run */
	HWT_ROLE_LOADS_STACK, /* known by its code, and not by name: see symbols/stack_pointer.h */
	HWT_ROLE_RET_FROM_FORK, /* where Linux starts a new thread, which has no callers */
};

/*
 * A function whose symbol was stripped has a stand-in (symbols/stripped.h). The rest of an image's
 * code is one function, with no symbol. So is all code that is not known to be mapped, which has no
 * image either.
 */
struct hwt_function {
	/* Depends only on the recording and its files. IDs are sparse; unmapped code has 0. */
	uint64_t id;
	struct hwt_image *image;
	struct hwt_symbol *symbol;
	const char *source_file; /* if it is static or inlined, and that is known; else NULL */

	/*
	 * Compilers move a function's unlikely code into a cold part, "name.cold". That has its own
	 * row in a flat profile, but runs in its parent's stack frame. NULL for other functions,
	 * and for a cold part whose parent cannot be known.
	 */
	const struct hwt_function *parent;
	enum hwt_role role;
	bool starts_threads; /* such as _start or clone: a whole stack ends with it */
	const char *label;   /* only if it has no symbol; use hwt_function_label() */
};

struct hwt_symbolized {
	const struct hwt_function *function; /* never NULL */
	uint64_t until; /* all offsets up to this one are in the function too */
	bool is_entry;	/* the offset is that of its first instruction */
};

/* `image` may be NULL. If memory runs out, the code is left without a name, with a warning. */
struct hwt_symbolized hwt_symbolize(struct hwt_image *image, uint64_t offset);

/* The same as a call stack sees it: a cold part is its parent, and has no entry. */
static inline struct hwt_symbolized hwt_symbolize_frame(struct hwt_image *image, uint64_t offset)
{
	struct hwt_symbolized found = hwt_symbolize(image, offset);

	if (found.function->parent)
		return (struct hwt_symbolized){ found.function->parent, found.until, false };
	return found;
}

static inline const struct hwt_function *hwt_function_at(const struct hwt_location *location)
{
	return hwt_symbolize(location->image, location->offset).function;
}

/* Its demangled name, or HWT_UNKNOWN. */
static inline const char *hwt_function_name(const struct hwt_function *function)
{
	return function->symbol ? hwt_symbol_name(function->symbol) : HWT_UNKNOWN;
}

/* The same with its parameters, where its symbol has them. */
static inline const char *hwt_function_signature(const struct hwt_function *function)
{
	return function->symbol ? hwt_symbol_signature(function->symbol) : HWT_UNKNOWN;
}

/* Its symbol, unless that is a stand-in or it has none. */
static inline struct hwt_symbol *hwt_function_real_symbol(const struct hwt_function *function)
{
	return function->symbol && !function->symbol->is_stand_in ? function->symbol : NULL;
}

static inline struct hwt_symbol *hwt_symbol_at(const struct hwt_location *location)
{
	return hwt_function_real_symbol(hwt_function_at(location));
}

/* That symbol as the file spells it, or NULL. */
static inline const char *hwt_function_symbol(const struct hwt_function *function)
{
	return hwt_function_real_symbol(function) ? function->symbol->mangled : NULL;
}

/*
 * What an output calls it: its name, or more if hwt_tell_apart() found a namesake. Code without a
 * symbol is called by its file's name, in brackets.
 */
static inline const char *hwt_function_label(const struct hwt_function *function)
{
	struct hwt_symbol *symbol = function->symbol;

	return !symbol ? function->label : symbol->label ? symbol->label : hwt_symbol_name(symbol);
}

/* The path of its image, or HWT_UNKNOWN. */
static inline const char *hwt_function_file(const struct hwt_function *function)
{
	return function->image ? function->image->path : HWT_UNKNOWN;
}

/* The image's first function with exactly this symbol, or NULL. It searches them all. */
const struct hwt_function *hwt_function_by_symbol(struct hwt_image *image, const char *mangled);

/* Frees all the functions of a recording. Call it just before its images are freed. */
void hwt_symbolizer_fini(struct hwt_images *images);
