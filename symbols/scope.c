#include "symbols/scope.h"

#include <dwarf.h>

#include "symbols/declaration.h"

#define DEEPEST_ENTRY 512	    /* bounds the recursion in a damaged file */
#define AT_GNU_DISCRIMINATOR 0x2136 /* an attribute that elfutils has no name for */

/* The work on one subprogram. */
struct reader {
	struct hwt_debug_info *info;
	struct hwt_subprogram *subprogram;
	struct hwt_code_spans ranges; /* of all its scopes, callers first */
};

static void reader_fini(struct reader *r)
{
	hwt_vec_fini(&r->ranges);
}

/* ---- Scopes ---- */

/* GCC's entry point may lie between the pieces, if nothing is left of the first statements. */
static bool find_entry(const struct reader *r, struct hwt_scope *scope, Dwarf_Die *die,
		       size_t first)
{
	const struct hwt_code_span *best = NULL, *ranges = r->ranges.items;
	Dwarf_Addr address;
	uint64_t wanted;

	if (dwarf_entrypc(die, &address) != 0 ||
	    !hwt_debug_info_offset(r->info, address, &wanted)) {
		if (!scope->has_code)
			return false;
		wanted = ranges[first].start;
	}
	for (size_t i = first; i < r->ranges.count; i++) {
		if (ranges[i].end > wanted && (!best || ranges[i].start < best->start))
			best = &ranges[i];
	}
	if (!best && scope->has_code)
		wanted = ranges[first].start;
	scope->entry = best ? hwt_max(wanted, best->start) : wanted;
	scope->entry_piece = best ? best->start : wanted;
	return true;
}

bool hwt_is_split_off(const struct hwt_function *function)
{
	return function->symbol && strstr(function->symbol->mangled, ".part.");
}

/* Where GCC inlines such a part again, it gives the function's own line as that of the call. */
static bool is_continuation(const struct reader *r, const struct hwt_scope *scope)
{
	if (!scope->caller)
		return hwt_is_split_off(hwt_symbolize(r->info->image, scope->entry).function);
	return scope->function == scope->caller->function &&
	       scope->call_site.line == scope->declaration.line;
}

/* A function that is never inlined keeps its symbol, which may say more than its DWARF name. */
static const struct hwt_function *function_of_copy(const struct reader *r, Dwarf_Die *die,
						   struct hwt_declaration *declaration,
						   uint64_t entry)
{
	const struct hwt_function *own = hwt_symbolize_frame(r->info->image, entry).function;
	bool may_be_inlined =
		r->subprogram->unit->is_optimised && dwarf_hasattr(die, DW_AT_abstract_origin);

	if (!declaration)
		return own;

	const struct hwt_function *named = hwt_out_of_line_function(r->info, declaration);
	if (named)
		return named;
	return own->symbol && !may_be_inlined ? own : hwt_declared_function(r->info, declaration);
}

static const struct hwt_function *function_of_inlined(const struct reader *r,
						      struct hwt_declaration *declaration)
{
	if (declaration)
		return hwt_declared_function(r->info, declaration);
	if (!r->info->problem)
		hwt_debug_info_set_problem(r->info, "their names cannot be read");
	return NULL;
}

/*
 * With dwz or LTO, a declaration's unit may name no folder, or a relative one where the code's unit
 * names an absolute one. Its file would then seem to be another than that of the code's lines.
 */
static const char *folder_of(const struct hwt_source_line *declaration, Dwarf_Die *code)
{
	Dwarf_Die unit;

	if ((declaration->folder && *declaration->folder == '/') ||
	    !dwarf_diecu(code, &unit, NULL, NULL))
		return declaration->folder;
	return hwt_die_string(&unit, DW_AT_comp_dir) ?: declaration->folder;
}

/* NULL if nothing is left of it, or if it cannot be read. */
static const struct hwt_scope *add_scope(struct reader *r, Dwarf_Die *die,
					 const struct hwt_scope *caller)
{
	struct hwt_scope *scope = hwt_arena_alloc(&r->info->arena, sizeof(*scope));
	size_t first = r->ranges.count;

	if (!hwt_debug_info_check(r->info, scope))
		return NULL;
	hwt_code_spans_add(&r->ranges, r->info, die, scope);
	scope->has_code = r->ranges.count > first;
	if (!find_entry(r, scope, die, first))
		return NULL;

	struct hwt_declaration *declaration = hwt_declaration_of(r->info, die);
	scope->function = caller ? function_of_inlined(r, declaration)
				 : function_of_copy(r, die, declaration, scope->entry);
	scope->caller = caller;
	scope->depth = caller ? caller->depth + 1 : 0;
	scope->call_site = hwt_die_source_line(die, DW_AT_call_file, DW_AT_call_line);
	if (dwarf_hasattr(die, AT_GNU_DISCRIMINATOR))
		scope->discriminator = (unsigned)hwt_die_number(die, AT_GNU_DISCRIMINATOR);
	if (declaration) {
		scope->declaration = declaration->where;
		scope->name = declaration->plain_name;
	}
	scope->declaration.folder = folder_of(&scope->declaration, die);
	scope->is_continuation = is_continuation(r, scope);
	if (scope->function &&
	    hwt_debug_info_check(r->info, hwt_vec_push(&r->subprogram->scopes, scope)))
		return scope;
	r->ranges.count = first;
	return NULL;
}

static void add_inlined(struct reader *r, Dwarf_Die *parent, const struct hwt_scope *caller,
			unsigned depth)
{
	hwt_die_each_child(die, parent)
	{
		int tag = dwarf_tag(die);
		const struct hwt_scope *scope =
			tag == DW_TAG_inlined_subroutine ? add_scope(r, die, caller) : caller;

		if (scope && tag != DW_TAG_subprogram && depth < DEEPEST_ENTRY)
			add_inlined(r, die, scope, depth + 1);
	}
}

/* ---- Pieces: the code, cut wherever a scope starts or ends ---- */

static int by_start(const void *a, const void *b)
{
	return hwt_compare(((const struct hwt_code_span *)a)->start,
			   ((const struct hwt_code_span *)b)->start);
}

static bool cut(struct hwt_code_spans *pieces, const struct hwt_code_spans *ranges)
{
	hwt_vec_each(range, ranges) {
		if (!hwt_vec_push(pieces, (struct hwt_code_span){ .start = range->start }) ||
		    !hwt_vec_push(pieces, (struct hwt_code_span){ .start = range->end }))
			return false;
	}
	hwt_vec_sort(pieces, by_start);
	for (size_t i = 0; i + 1 < pieces->count; i++)
		pieces->items[i].end = pieces->items[i + 1].start;
	return true;
}

/* Callers come first, so each piece is left with its innermost scope. */
static void assign(struct hwt_code_spans *pieces, const struct hwt_code_spans *ranges)
{
	hwt_vec_each(range, ranges) {
		for (size_t i = hwt_vec_rank(pieces, start, range->start) - 1;
		     pieces->items[i].start < range->end; i++)
			pieces->items[i].owner = range->owner;
	}
}

static void join(struct hwt_code_spans *pieces)
{
	struct hwt_code_span *last = NULL;

	hwt_vec_each(piece, pieces) {
		if (!piece->owner || piece->start == piece->end)
			continue;
		if (last && last->owner == piece->owner && last->end == piece->start)
			last->end = piece->end;
		else
			*(last = last ? last + 1 : pieces->items) = *piece;
	}
	pieces->count = last ? (size_t)(last - pieces->items) + 1 : 0;
}

void hwt_subprogram_read(struct hwt_debug_info *info, struct hwt_subprogram *subprogram)
{
	struct reader r HWT_CLEANUP(reader_fini) = { info, subprogram, { 0 } };

	if (subprogram->has_scopes)
		return;
	subprogram->has_scopes = true;

	const struct hwt_scope *outermost = add_scope(&r, &subprogram->die, NULL);
	if (outermost)
		add_inlined(&r, &subprogram->die, outermost, 0);
	if (hwt_debug_info_check(info, cut(&subprogram->pieces, &r.ranges)))
		assign(&subprogram->pieces, &r.ranges);
	join(&subprogram->pieces);
}

/* ---- Lookups ---- */

static struct hwt_scope unmapped;

static void init_unmapped(void)
{
	unmapped.function = hwt_symbolize(NULL, 0).function;
}

static const struct hwt_scope *plain_scope(struct hwt_debug_info *info,
					   const struct hwt_function *function)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct hwt_scope *scope = info ? hwt_map_obtain(&info->plain_scopes, (uintptr_t)function, 0,
							&info->arena, sizeof(*scope))
				       : NULL;

	if (!info || !hwt_debug_info_check(info, scope)) {
		pthread_once(&once, init_unmapped);
		return &unmapped;
	}
	if (!scope->function) {
		scope->function = function;
		scope->has_code = true;
		scope->entry_piece = scope->entry = function->symbol ? function->symbol->start : 0;
	}
	return scope;
}

/* NULL where the DWARF describes no function. */
static const struct hwt_scope *find(struct hwt_debug_info *info, uint64_t offset, uint64_t *until)
{
	struct hwt_subprogram *subprogram = info ? hwt_subprogram_at(info, offset, until) : NULL;

	if (!subprogram)
		return NULL;
	hwt_subprogram_read(info, subprogram);
	return hwt_code_spans_find(&subprogram->pieces, offset, until);
}

struct hwt_scoped hwt_scope_at(struct hwt_image *image, uint64_t offset)
{
	struct hwt_symbolized symbolized = hwt_symbolize_frame(image, offset);
	struct hwt_debug_info *info HWT_CLEANUP(hwt_debug_info_unlock) = hwt_debug_info_lock(image);
	struct hwt_scoped found = { .until = symbolized.until };

	found.scope = find(info, offset, &found.until);
	if (!found.scope)
		found.scope = plain_scope(info, symbolized.function);
	return found;
}

const struct hwt_function *hwt_source_function(const struct hwt_function *function)
{
	struct hwt_debug_info *info HWT_CLEANUP(hwt_debug_info_unlock) =
		hwt_debug_info_lock(function->image);
	uint64_t until = UINT64_MAX;
	const struct hwt_scope *scope =
		function->symbol ? find(info, function->symbol->start, &until) : NULL;

	return scope ? hwt_scope_at_depth(scope, 0)->function : function;
}
