/*
 * Writes counts by calling context as llvm-profgen's unsymbolized profile. Each section is headed
 * by frames of the source, as in "[main:5 @ serve:4.1 @ rebuild]". A caller's frame has its call's
 * line, counted from the function's first, and discriminator. Inlined functions are frames too.
 */
#include "analysis/pgo/contexts.h"
#include "base/causes.h"
#include "format/compilers.h"
#include "symbols/scope.h"
#include "symbols/source.h"

/* A range within one scope, or a branch. */
struct piece {
	const struct hwt_scope *scope; /* NULL for code that the DWARF does not describe */
	uint64_t section; /* the scope's number, since its address differs from run to run */
	bool is_branch;
	struct hwt_count count;
};

struct writer {
	struct hwt_image *image;
	struct hwt_addressing how;
	struct hwt_buffer *out; /* its `failed` also stands for the memory of all below */

	struct hwt_map scopes, frames; /* their numbers; the second by function and place in it */
	HWT_VEC(const char *) frame_texts;
	struct hwt_arena arena;

	/* Of the context at hand. */
	HWT_VEC(uint64_t) callers;	/* indexes into `frame_texts`, outermost first */
	HWT_VEC(uint64_t) real_callers; /* those before the ones that were inlined at a piece */
	HWT_VEC(struct piece) pieces;
	struct hwt_count_list ranges, branches;
};

static void writer_fini(struct writer *w)
{
	hwt_map_fini(&w->scopes);
	hwt_map_fini(&w->frames);
	hwt_vec_fini(&w->frame_texts);
	hwt_arena_fini(&w->arena);
	hwt_vec_fini(&w->callers);
	hwt_vec_fini(&w->real_callers);
	hwt_vec_fini(&w->pieces);
	hwt_vec_fini(&w->ranges);
	hwt_vec_fini(&w->branches);
}

/* Numbers the keys of a map from 0, as they come. */
static uint64_t number_of(struct writer *w, struct hwt_map *map, uint64_t a, uint64_t b)
{
	size_t known = map->count;
	uint64_t *number = hwt_map_obtain(map, a, b, &w->arena, sizeof(*number));

	w->out->failed |= !number;
	if (number && map->count > known)
		*number = known;
	return number ? *number : 0;
}

/* ---- Frames ---- */

/*
 * LLVM packs more into a discriminator, such as how often a loop was unrolled. The base comes
 * first: a bit that stands for 0, then five bits, then a bit that says if seven more follow.
 */
static unsigned base_discriminator(unsigned packed)
{
	if (packed & 1)
		return 0;
	return (packed >> 1 & 0x1f) | (packed & 0x40 ? packed >> 2 & 0xfe0 : 0);
}

/* Gives equal frames one index, so that a recursion shows whichever copies of the code it ran. */
static void push_frame(struct writer *w, const struct hwt_scope *scope, unsigned line,
		       unsigned discriminator)
{
	unsigned offset = (uint16_t)(line - scope->declaration.line),
		 base = base_discriminator(discriminator);
	uint64_t index = number_of(w, &w->frames, (uintptr_t)scope->function, offset << 16 | base);

	if (index == w->frame_texts.count) {
		const char *text =
			base ? hwt_arena_printf(&w->arena, "%s:%u.%u", scope->name, offset, base)
			     : hwt_arena_printf(&w->arena, "%s:%u", scope->name, offset);

		w->out->failed |= !text || !hwt_vec_push(&w->frame_texts, text);
	}
	w->out->failed |= !hwt_vec_push(&w->callers, index);
	if (!w->out->failed)
		w->callers.count = hwt_fold_recursion(w->callers.items, w->callers.count);
}

static void push_inlined_calls(struct writer *w, const struct hwt_scope *scope)
{
	for (unsigned depth = 1; depth <= scope->depth; depth++) {
		const struct hwt_scope *inlined = hwt_scope_at_depth(scope, depth);

		push_frame(w, inlined->caller, inlined->call_site.line, inlined->discriminator);
	}
}

static struct hwt_scoped described_scope_at(const struct writer *w, uint64_t offset)
{
	struct hwt_scoped found = hwt_scope_at(w->image, offset);

	if (!hwt_scope_at_depth(found.scope, 0)->name)
		found.scope = NULL;
	return found;
}

/* Code without DWARF ends a context, unless it only jumps on, as a PLT stub or a veneer does. */
static void push_site(struct writer *w, const struct hwt_binary *binary, uint64_t site)
{
	const struct hwt_scope *scope = described_scope_at(w, site).scope;
	struct hwt_line_row row = hwt_line_row_at(w->image, site);

	if (scope && row.offset) {
		push_inlined_calls(w, scope);
		push_frame(w, scope, row.line, row.discriminator);
	} else if (hwt_binary_flags_at(binary, site) & HWT_BRANCH_CALL) {
		w->callers.count = 0;
	}
}

/*
 * Other files, and code without DWARF, go under a name that no function has. Their branches still
 * count as entries. llvm-profgen itself leaves that heading empty, on which version 14 crashes.
 */
static void put_heading(struct writer *w, const struct hwt_scope *scope)
{
	if (!scope) {
		hwt_buffer_text(w->out, "[<unknown>]\n");
		return;
	}
	w->callers.count = 0;
	hwt_vec_each(frame, &w->real_callers)
		w->out->failed |= !hwt_vec_push(&w->callers, *frame);
	push_inlined_calls(w, scope);
	hwt_buffer_text(w->out, "[");
	for (size_t i = 0; i < w->callers.count && !w->out->failed; i++) {
		hwt_buffer_name(w->out, w->frame_texts.items[w->callers.items[i]]);
		hwt_buffer_text(w->out, " @ ");
	}
	hwt_buffer_name(w->out, scope->name);
	hwt_buffer_text(w->out, "]\n");
}

/* ---- Sections ---- */

static void add_piece(struct writer *w, const struct hwt_scope *scope, bool is_branch,
		      struct hwt_count count)
{
	uint64_t section = number_of(w, &w->scopes, (uintptr_t)scope, 0);

	w->out->failed |=
		!hwt_vec_push(&w->pieces, (struct piece){ scope, section, is_branch, count });
}

/* Cuts the range wherever the scope changes, and returns the scope of its end. */
static const struct hwt_scope *add_range(struct writer *w, const struct hwt_context_count *range)
{
	struct hwt_cursor code = hwt_image_code_range(
		w->image, range->first, range->last - range->first + HWT_BLOCK_WINDOW);
	struct hwt_scoped found = described_scope_at(w, range->first);
	struct hwt_count part = { range->first, range->first, .times = range->times };

	for (struct hwt_insn insn; found.until <= range->last && part.to < range->last &&
				   hwt_insn_next(&code, range->mode, &insn);) {
		uint64_t next = part.to + insn.size;

		if (next >= found.until) {
			add_piece(w, found.scope, false, part);
			found = described_scope_at(w, next);
			part.from = next;
		}
		part.to = next;
	}
	part.to = range->last;
	add_piece(w, found.scope, false, part);
	return found.scope;
}

static void add_pieces(struct writer *w, const struct hwt_context_count *count)
{
	const struct hwt_scope *scope = count->first == HWT_OUTSIDE ? NULL : add_range(w, count);

	if (count->target != HWT_NO_BRANCH)
		add_piece(w, scope, true,
			  (struct hwt_count){ count->last, count->target, .times = count->times });
}

static int by_piece(const void *a, const void *b)
{
	const struct piece *x = a, *y = b;

	if (x->section != y->section)
		return hwt_compare(x->section, y->section);
	if (x->count.from != y->count.from)
		return hwt_compare(x->count.from, y->count.from);
	return hwt_compare(x->count.to, y->count.to);
}

static void add_to_section(struct writer *w, const struct piece *piece)
{
	struct hwt_count_list *list = piece->is_branch ? &w->branches : &w->ranges;
	struct hwt_count *last = hwt_vec_last(list);

	if (last && last->from == piece->count.from && last->to == piece->count.to)
		last->times += piece->count.times;
	else
		w->out->failed |= !hwt_vec_push(list, piece->count);
}

/* Several sections may have one heading. llvm-profgen adds them up. */
static void put_context(struct writer *w, const struct hwt_binary *binary,
			const struct hwt_calling_context *context)
{
	w->callers.count = w->real_callers.count = 0;
	for (size_t i = 0; i < context->depth; i++)
		push_site(w, binary, context->sites[i]);
	hwt_vec_each(frame, &w->callers)
		w->out->failed |= !hwt_vec_push(&w->real_callers, *frame);
	hwt_vec_sort(&w->pieces, by_piece);
	hwt_vec_each(piece, &w->pieces) {
		add_to_section(w, piece);
		if (piece != hwt_vec_last(&w->pieces) && piece[1].scope == piece->scope)
			continue;
		put_heading(w, piece->scope);
		hwt_profile_put_counts(&w->ranges, &w->how, "-", w->out);
		hwt_profile_put_counts(&w->branches, &w->how, "->", w->out);
		w->ranges.count = w->branches.count = 0;
	}
	w->pieces.count = 0;
}

/* clang marks such a build by this symbol. */
static bool has_flow_sensitive_discriminators(const struct hwt_elf *elf)
{
	static const char symbol[] = "__llvm_fs_discriminator__";
	GElf_Shdr section;

	if (!hwt_elf_find_section(elf, ".strtab", &section))
		return false;

	struct hwt_cursor names = hwt_elf_section_bytes(elf, &section);
	return memmem(names.at, hwt_cursor_left(&names), symbol, sizeof(symbol));
}

enum hwt_status hwt_llvm_context_check(const struct hwt_binary *binary, struct hwt_error *err)
{
	const struct hwt_elf *elf = &binary->image->found.elf;

	if (hwt_has_pseudo_probes(elf))
		return HWT_OK;

	/* libdw rejects a line table whose discriminators have more than 24 bits, as those may. */
	if (has_flow_sensitive_discriminators(elf))
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"it has flow-sensitive discriminators, with which contexts need "
				"pseudo-probes");
	hwt_vec_each(range, &binary->ranges) {
		if (hwt_scope_at(binary->image, range->from).scope->name &&
		    hwt_source_at(binary->image, range->from).file)
			return HWT_OK;
	}
	return hwt_fail_for(err, HWT_ERR_UNSUPPORTED, HWT_CAUSE_NO_LINE_TABLES,
			    "it has no debug information for the code that ran");
}

enum hwt_status hwt_export_llvm_context(const struct hwt_export_data *data,
					struct hwt_output *output, struct hwt_error *err)
{
	struct hwt_image *image = data->binary->image;
	const struct hwt_elf *elf = &image->found.elf;

	if (hwt_has_pseudo_probes(elf))
		return hwt_export_llvm_samples(data, output, err);

	struct writer w HWT_CLEANUP(writer_fini) = { .image = image,
						     .how = hwt_llvm_addressing(elf),
						     .out = &output->pending };
	hwt_vec_each(count, &data->contexts->counts) {
		add_pieces(&w, *count);
		if (count != hwt_vec_last(&data->contexts->counts) &&
		    count[1]->context == (*count)->context)
			continue;
		put_context(&w, data->binary, (*count)->context);
		HWT_TRY(hwt_output_spill(output, err));
	}
	return HWT_OK;
}
