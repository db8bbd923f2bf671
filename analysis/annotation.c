#include "analysis/annotation.h"

#include "analysis/execution_counts.h"
#include "symbols/cold.h"
#include "symbols/naming.h"

/* Finds the function's instructions in one binary. */
struct finder {
	struct hwt_annotation *annotation;
	const struct hwt_binary *binary;
	struct hwt_map insns;	/* by offset */
	struct hwt_map matches; /* by function ID, since comparing names is slow */
	struct hwt_map symbols; /* by ID: those with a copy that ran, or that are its cold parts */
	struct hwt_arena arena;
	bool out_of_memory;
};

static void finder_fini(struct finder *f)
{
	hwt_map_fini(&f->insns);
	hwt_map_fini(&f->matches);
	hwt_map_fini(&f->symbols);
	hwt_arena_fini(&f->arena);
}

static bool is_named(struct finder *f, const struct hwt_function *function)
{
	bool *matches = hwt_map_get(&f->matches, function->id, 0);

	if (matches)
		return *matches;
	matches = hwt_map_obtain(&f->matches, function->id, 0, &f->arena, sizeof(*matches));
	f->out_of_memory |= !matches;
	return matches && (*matches = hwt_function_is_named(function, f->annotation->name));
}

/* A recursive function may be inlined in itself, so this takes the outermost. NULL if none. */
static const struct hwt_scope *find_copy(struct finder *f, const struct hwt_function *symbol,
					 const struct hwt_scope *scope)
{
	const struct hwt_scope *copy = NULL;

	if (is_named(f, symbol) || (symbol->parent && is_named(f, symbol->parent)))
		return hwt_scope_at_depth(scope, 0);
	for (; scope; scope = scope->caller) {
		if (is_named(f, scope->function))
			copy = scope;
	}
	return copy;
}

/* Most code is of other functions, and is passed over without being disassembled. */
static bool has_copy(struct finder *f, const struct hwt_count *range)
{
	for (uint64_t at = range->from; at <= range->to;) {
		struct hwt_symbolized symbol = hwt_symbolize(f->binary->image, at);
		struct hwt_scoped scoped = hwt_scope_at(f->binary->image, at);

		if (find_copy(f, symbol.function, scoped.scope))
			return true;
		at = hwt_max(hwt_min(symbol.until, scoped.until), at + 1);
	}
	return false;
}

/* Code that has no ELF file, such as the kernel's or a JIT compiler's, is kept by address. */
static uint64_t address_in_file(const struct hwt_image *image, uint64_t offset)
{
	uint64_t address;
	bool is_elf = image->kind == HWT_IMAGE_FILE && image->found.elf.machine;

	return is_elf && hwt_elf_address_of(&image->found.elf, offset, &address) ? address : offset;
}

static void add_insn(struct finder *f, uint64_t offset, struct hwt_insn insn, uint64_t times)
{
	struct hwt_image *image = f->binary->image;
	struct hwt_annotated_insn new = { { address_in_file(image, offset), image, offset },
					  f->binary,
					  insn,
					  .symbol = hwt_symbolize(image, offset).function,
					  .innermost = hwt_scope_at(image, offset).scope };

	if (!(new.copy = find_copy(f, new.symbol, new.innermost)))
		return;

	struct hwt_annotated_insn *kept =
		hwt_map_obtain(&f->insns, offset, 0, &f->arena, sizeof(*kept));
	if (kept && !kept->copy)
		*kept = new;
	if (kept)
		kept->executions += times;
	if (!kept || (times && new.symbol->symbol &&
		      !hwt_map_put(&f->symbols, new.symbol->id, 0, (void *)new.symbol)))
		f->out_of_memory = true;
}

static void add_range(struct finder *f, const struct hwt_count *range)
{
	struct hwt_cursor code = hwt_image_code_range(f->binary->image, range->from,
						      range->to - range->from + HWT_BLOCK_WINDOW);
	uint64_t offset = range->from;

	for (struct hwt_insn insn; offset <= range->to && hwt_insn_next(&code, range->mode, &insn);
	     offset += insn.size)
		add_insn(f, offset, insn, range->times);
}

/* Where an instruction that ran starts inside these bytes, or else their end. */
static uint64_t next_start(const struct finder *f, uint64_t offset, uint64_t end)
{
	while (++offset < end && !hwt_map_get(&f->insns, offset, 0))
		continue;
	return offset;
}

/* Data among the code can lead the disassembly astray. The next instruction that ran ends that. */
static void add_idle_insns(struct finder *f, const struct hwt_symbol *symbol)
{
	for (uint64_t offset = symbol->start; offset < symbol->end;) {
		struct hwt_cursor code = hwt_image_code(f->binary->image, offset);
		enum hwt_mode mode = hwt_binary_mode_at(f->binary, offset);
		struct hwt_insn insn;

		if (!hwt_cursor_left(&code))
			return;
		if (!hwt_insn_next(&code, mode, &insn)) {
			offset += mode < HWT_MODE_A64 ? 1 : hwt_mode_is_t32(mode) ? 2 : 4;
			continue;
		}

		uint64_t next = next_start(f, offset, offset + insn.size);
		if (next == offset + insn.size)
			add_insn(f, offset, insn, 0);
		offset = next;
	}
}

static void add_idle_code(struct finder *f)
{
	struct hwt_image *image = f->binary->image;

	if (!f->symbols.count)
		return;
	hwt_vec_each(symbol, &hwt_image_symbols(image)->list) {
		const struct hwt_function *part =
			hwt_cold_suffix(symbol->mangled)
				? hwt_symbolize(image, symbol->start).function
				: NULL;

		if (part && part->parent && hwt_map_get(&f->symbols, part->parent->id, 0))
			f->out_of_memory |= !hwt_map_put(&f->symbols, part->id, 0, (void *)part);
	}
	hwt_map_each(entry, &f->symbols)
		add_idle_insns(f, ((const struct hwt_function *)entry->value)->symbol);
}

static enum hwt_status add_binary(struct hwt_annotation *annotation,
				  const struct hwt_binary *binary, struct hwt_error *err)
{
	struct finder f HWT_CLEANUP(finder_fini) = { annotation, .binary = binary };
	struct hwt_execution_counts counts HWT_CLEANUP(hwt_execution_counts_fini) = { 0 };

	hwt_vec_each(range, &binary->ranges) {
		if (has_copy(&f, range))
			add_range(&f, range);
	}
	add_idle_code(&f);
	if (f.out_of_memory)
		return hwt_no_memory(err);
	if (f.insns.count)
		HWT_TRY(hwt_execution_counts_init(&counts, binary, err));
	hwt_map_each(entry, &f.insns) {
		struct hwt_annotated_insn *insn = entry->value;

		insn->taken = hwt_times_taken(&counts, insn->location.offset);
		if (annotation->cycles)
			insn->cycles = hwt_cycles_at(annotation->cycles, &insn->location);
		HWT_TRY(hwt_vec_add(&annotation->insns, *insn, err));
	}
	return HWT_OK;
}

static int by_address(const void *a, const void *b)
{
	const struct hwt_annotated_insn *x = a, *y = b;

	if (x->symbol != y->symbol)
		return hwt_compare(x->symbol->id, y->symbol->id);
	return x->location.offset != y->location.offset
		       ? hwt_compare(x->location.offset, y->location.offset)
		       : hwt_compare(x->location.image->index, y->location.image->index);
}

enum hwt_status hwt_annotate_code(struct hwt_annotation *annotation,
				  const struct hwt_counts *counts, struct hwt_error *err)
{
	hwt_vec_each(binary, &counts->binaries) {
		if ((*binary)->image)
			HWT_TRY(add_binary(annotation, *binary, err));
	}
	hwt_vec_sort(&annotation->insns, by_address);
	return HWT_OK;
}

void hwt_annotation_fini(struct hwt_annotation *annotation)
{
	hwt_vec_fini(&annotation->insns);
	hwt_vec_fini(&annotation->lines);
	hwt_map_fini(&annotation->lines_by_number);
	hwt_string_map_fini(&annotation->files);
	hwt_arena_fini(&annotation->arena);
}
