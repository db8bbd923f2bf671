/*
 * Says which functions of the source some code belongs to: the one that it was compiled as a part
 * of, and those that were inlined there. Code without DWARF has just the function of its symbol.
 *
 * Any thread may call it, but each call takes a lock. Scopes never change, and they live as long as
 * the recording.
 */
#pragma once

#include "symbols/debug_info.h"

/* One copy of a function's code, inlined or not. */
struct hwt_scope {
	/* One for all its copies, including those that GCC calls "f.part.0" or "f.isra.0". */
	const struct hwt_function *function;
	const struct hwt_scope *caller; /* that it is inlined in; NULL if it is not inlined */
	unsigned depth;			/* how many callers it has */
	unsigned discriminator;		/* tells apart the calls on the line of `call_site` */
	struct hwt_source_line call_site, declaration;
	const char *name; /* as the DWARF has it, mangled if it can be; NULL without DWARF */

	/*
	 * The compiler mixes the instructions of an inlined function with its caller's, so the flow
	 * may enter it several times in one call. The call starts where it enters between these
	 * offsets: from the start of a piece of its code, up to and with its entry point.
	 */
	uint64_t entry_piece, entry;

	/* GCC may split off the rest of a function as "f.part.0". To enter that is no new call. */
	bool is_continuation;
	bool has_code; /* otherwise it was optimised away, and only its entry point is known */
};

struct hwt_scoped {
	const struct hwt_scope *scope; /* the innermost; never NULL */
	uint64_t until;		       /* all offsets up to this one have that scope too */
};

/* `image` may be NULL. */
struct hwt_scoped hwt_scope_at(struct hwt_image *image, uint64_t offset);

/* The function of the source that a function of the symbolizer is a copy of; often itself. */
const struct hwt_function *hwt_source_function(const struct hwt_function *function);

/* Whether a function of the symbolizer is such a continuation. */
bool hwt_is_split_off(const struct hwt_function *function);

/* Fills in the subprogram's `scopes`, callers first. The debug information must be locked. */
void hwt_subprogram_read(struct hwt_debug_info *info, struct hwt_subprogram *subprogram);

static inline bool hwt_scope_starts_at(const struct hwt_scope *scope, uint64_t offset)
{
	return offset >= scope->entry_piece && offset <= scope->entry && !scope->is_continuation;
}

/* The scope itself or its caller at that depth. `depth` must not be above the scope's. */
static inline const struct hwt_scope *hwt_scope_at_depth(const struct hwt_scope *scope,
							 unsigned depth)
{
	while (scope->depth > depth)
		scope = scope->caller;
	return scope;
}

static inline bool hwt_scope_holds(const struct hwt_scope *outer, const struct hwt_scope *inner)
{
	return hwt_scope_at_depth(inner, outer->depth) == outer;
}
