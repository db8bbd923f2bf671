/*
 * A line of unoptimised code ran as often as the busiest of its instructions. An optimiser moves
 * instructions to where they run although their line does not, as when it turns an `if` into a
 * conditional move. There only the rows of the line table that mark the start of a statement count.
 * They stay in the order of the source, though they may have no instruction of their own.
 */
#include "analysis/coverage.h"

#include "analysis/execution_counts.h"
#include "symbols/source.h"

/* What the rows say about one line, in one copy of its function. Each count is the highest seen. */
struct line {
	struct hwt_coverage_entry entry;
	const struct hwt_scope *scope;
	bool has_code, has_statement, has_branch;
	uint64_t instruction, statement, branch;

	/*
	 * A statement with no instruction, just where a jump lands, may be at the end of the code
	 * before or at the start of the code after. It ran at least and at most so many times.
	 */
	uint64_t at_least, at_most;
};

/* Each scope with a listed line, of its own or of a scope inlined in it, has one of these. */
struct scope_lines {
	bool has_run;
};

struct finder {
	struct hwt_coverage *coverage;
	struct hwt_execution_counts counts;
	struct hwt_debug_info *info;
	bool out_of_memory;

	/* Of the current unit: */
	struct hwt_unit *unit;
	struct hwt_map lines, scopes;
	struct hwt_arena arena;
	bool falls_through; /* from the code of the rows so far, into what follows */
	uint64_t sequence_end;
};

static void forget_unit(struct finder *f)
{
	hwt_map_fini(&f->lines);
	hwt_map_fini(&f->scopes);
	hwt_arena_fini(&f->arena);
}

static void finder_fini(struct finder *f)
{
	forget_unit(f);
	hwt_execution_counts_fini(&f->counts);
	hwt_debug_info_unlock(&f->info);
}

/* Makes the path absolute, and stores each only once. NULL if memory ran out. */
static const char *keep_path(struct finder *f, const struct hwt_source_line *source)
{
	struct hwt_coverage *coverage = f->coverage;
	const char *path = source->file;
	const char *folder =
		*path == '/' || !source->folder || *source->folder != '/' ? "" : source->folder;
	char *kept = hwt_map_get(&coverage->paths, (uintptr_t)path, (uintptr_t)folder);

	if (kept)
		return kept;
	kept = hwt_arena_printf(&coverage->arena, "%s%s%s", folder, *folder ? "/" : "", path);
	f->out_of_memory |=
		!kept || !hwt_map_put(&coverage->paths, (uintptr_t)path, (uintptr_t)folder, kept);
	return kept;
}

static void add(struct finder *f, struct hwt_coverage_entry entry)
{
	f->out_of_memory |= !hwt_vec_push(&f->coverage->entries, entry);
}

/*
 * The function with a symbol there, if it is wanted. Each unit that uses a C++ inline function may
 * describe the one copy that the linker kept, and only one of them must count.
 */
static const struct hwt_function *wanted_at(const struct finder *f, uint64_t offset)
{
	const struct hwt_function *found = hwt_symbolize(f->info->image, offset).function;
	const struct hwt_function *only = f->coverage->only;
	uint64_t until = UINT64_MAX;

	if (hwt_code_spans_find(&f->info->spans, offset, &until) != f->unit)
		return NULL;
	return found->symbol && (!only || found == only || found->parent == only) ? found : NULL;
}

/* ---- Lines ---- */

/* NULL if memory ran out. */
static struct line *line_of(struct finder *f, const struct hwt_scope *scope,
			    const struct hwt_source_line *source, uint64_t offset)
{
	const char *path = keep_path(f, source);
	struct line *line = path ? hwt_map_obtain(&f->lines, (uintptr_t)scope,
						  hwt_hash_bytes(path, strlen(path)) + source->line,
						  &f->arena, sizeof(*line))
				 : NULL;

	f->out_of_memory |= !line;
	if (line && !line->scope) {
		line->scope = scope;
		line->entry = (struct hwt_coverage_entry){ path,	 HWT_COVERAGE_LINE,
							   source->line, scope->function,
							   offset,	 .times = 0 };
	}
	return line;
}

/* A statement may be marked at an instruction of a function that it calls, which is inlined. */
static const struct hwt_scope *scope_of_row(const struct finder *f, uint64_t offset,
					    const struct hwt_source_line *source)
{
	const struct hwt_scope *scope = hwt_scope_at(f->info->image, offset).scope, *best = NULL;

	for (;; scope = scope->caller) {
		if (hwt_source_follows(source, &scope->declaration) &&
		    (!best || scope->declaration.line > best->declaration.line))
			best = scope;
		if (!scope->caller)
			return best ? best : scope;
	}
}

static void add_branch(struct finder *f, struct line *line, uint64_t offset)
{
	struct hwt_coverage_entry branch = line->entry;

	branch.kind = HWT_COVERAGE_BRANCH;
	branch.offset = offset;
	branch.times = hwt_times_run(&f->counts, offset);
	branch.taken = hwt_times_taken(&f->counts, offset);
	line->has_branch = true;
	line->branch = hwt_max(line->branch, branch.times);
	add(f, branch);
}

static void add_code(struct finder *f, struct line *line, uint64_t offset, uint64_t end)
{
	struct hwt_cursor code =
		hwt_image_code_range(f->info->image, offset, end - offset + HWT_BLOCK_WINDOW);

	line->has_code = f->falls_through = true;
	for (struct hwt_insn insn;
	     offset < end &&
	     hwt_insn_next(&code, hwt_binary_mode_at(f->counts.binary, offset), &insn);
	     offset += insn.size) {
		line->instruction = hwt_max(line->instruction, hwt_times_run(&f->counts, offset));
		if (insn.exit == HWT_EXIT_CONDITIONAL)
			add_branch(f, line, offset);

		/* What follows one of these in its row is padding. */
		if (insn.exit == HWT_EXIT_JUMP || insn.exit == HWT_EXIT_INDIRECT_JUMP ||
		    insn.exit == HWT_EXIT_RETURN)
			f->falls_through = false;
	}
}

static void add_statement(struct finder *f, struct line *line, uint64_t offset, bool has_code)
{
	uint64_t times = hwt_times_run(&f->counts, offset), before = times;

	if (!has_code && f->falls_through)
		before = offset == f->sequence_end
				 ? 0
				 : times - hwt_times_jumped_to(&f->counts, offset);
	line->has_statement = true;
	if (before == times) {
		line->statement = hwt_max(line->statement, times);
	} else {
		line->at_least = hwt_max(line->at_least, before);
		line->at_most = hwt_max(line->at_most, times);
	}
}

static void add_row(struct finder *f, const struct hwt_line_row *row)
{
	const struct hwt_function *function = row->file ? wanted_at(f, row->offset) : NULL;

	if (row->is_end)
		f->sequence_end = row->offset;
	if (!function)
		return;

	struct hwt_source_line source = hwt_row_source(f->unit, row);
	struct line *line = line_of(f, scope_of_row(f, row->offset, &source), &source, row->offset);
	uint64_t end = hwt_min(row[1].offset, function->symbol->end);
	if (line && row->is_statement)
		add_statement(f, line, row->offset, end > row->offset);
	if (line && end > row->offset)
		add_code(f, line, row->offset, end);
}

/* False if it cannot be known. An optimiser never moves a branch ahead of its turn. */
static bool count_line(const struct finder *f, const struct line *line, uint64_t *times)
{
	uint64_t doubtful = line->has_code   ? hwt_min(line->at_most, line->instruction)
			    : line->at_least ? line->at_most
					     : 0;

	if (!f->unit->is_optimised) {
		*times = hwt_max(line->instruction, line->statement);
		return true;
	}
	if (!line->has_statement) {
		*times = line->branch;
		return line->has_branch;
	}
	*times = hwt_max(line->statement, hwt_max(line->at_least, doubtful));
	return *times || line->has_code || !line->at_most;
}

static void tell_scopes(struct finder *f, const struct line *line, bool has_run)
{
	for (const struct hwt_scope *scope = line->scope; scope; scope = scope->caller) {
		struct scope_lines *lines =
			hwt_map_obtain(&f->scopes, (uintptr_t)scope, 0, &f->arena, sizeof(*lines));

		f->out_of_memory |= !lines;
		if (lines)
			lines->has_run |= has_run;
	}
}

/* ---- Functions ---- */

/* An inlined function's entry point may be an instruction that was moved, so its lines decide. */
static uint64_t count_calls(const struct finder *f, const struct hwt_scope *scope)
{
	const struct scope_lines *lines = hwt_map_get(&f->scopes, (uintptr_t)scope, 0);
	uint64_t times = hwt_times_entered(&f->counts, scope);

	if (!scope->caller || scope->is_continuation)
		return times;
	if (lines)
		return lines->has_run ? hwt_max(times, 1) : 0;
	if (!scope->has_code)
		times -= hwt_min(hwt_times_jumped_to(&f->counts, scope->entry), times);
	return times;
}

static void add_function(struct finder *f, const struct hwt_scope *scope)
{
	if (!scope->declaration.file || !scope->declaration.line || !wanted_at(f, scope->entry))
		return;

	struct line *line = line_of(f, scope, &scope->declaration, scope->entry);
	if (!line)
		return;

	struct hwt_coverage_entry function = line->entry;
	function.kind = HWT_COVERAGE_FUNCTION;
	function.offset = scope->entry;
	function.times = count_calls(f, scope);
	if (scope->is_continuation && !scope->caller)
		function.continued = hwt_times_run(&f->counts, scope->entry);
	add(f, function);

	/* As in gcov, the line with its name counts its calls. */
	line->has_statement = true;
	line->statement = hwt_max(line->statement, function.times);
}

static void add_functions(struct finder *f)
{
	uint64_t times;

	hwt_map_each(entry, &f->lines) {
		if (count_line(f, entry->value, &times))
			tell_scopes(f, entry->value, times);
	}
	hwt_vec_each(subprogram, &f->unit->subprograms) {
		hwt_vec_each(scope, &(*subprogram)->scopes)
			add_function(f, *scope);
	}
}

/* ---- Units ---- */

static void add_unit(struct finder *f, struct hwt_unit *unit)
{
	size_t before = f->coverage->entries.count;

	f->unit = unit;
	f->falls_through = false;
	hwt_unit_read_rows(f->info, unit);
	for (size_t i = 0; i + 1 < unit->rows.count; i++)
		add_row(f, &unit->rows.items[i]);
	add_functions(f);
	hwt_map_each(entry, &f->lines) {
		struct line *line = entry->value;

		if (count_line(f, line, &line->entry.times))
			add(f, line->entry);
	}
	f->coverage->is_optimised |= unit->is_optimised && f->coverage->entries.count > before;
	forget_unit(f);
}

static int by_source_line(const void *a, const void *b)
{
	const struct hwt_coverage_entry *x = a, *y = b;
	int order = x->file == y->file ? 0 : strcmp(x->file, y->file);

	if (order || x->kind != y->kind)
		return order ? order : hwt_compare(x->kind, y->kind);
	return x->line != y->line ? hwt_compare(x->line, y->line)
				  : hwt_compare(x->offset, y->offset);
}

/* Leaves one entry for each function in a file, with the calls of all its copies. */
static void add_up_functions(struct finder *f)
{
	struct hwt_map firsts HWT_CLEANUP(hwt_map_fini) = { 0 };
	struct hwt_coverage *coverage = f->coverage;
	size_t count = 0;

	hwt_vec_each(entry, &coverage->entries) {
		struct hwt_coverage_entry *kept = &coverage->entries.items[count], *first = NULL;
		bool is_function = entry->kind == HWT_COVERAGE_FUNCTION;

		if (is_function)
			first = hwt_map_get(&firsts, entry->function->id, 0);
		if (first && strcmp(first->file, entry->file) == 0) {
			first->times += entry->times;
			first->continued = hwt_max(first->continued, entry->continued);
			continue;
		}
		*kept = *entry;
		count++;
		f->out_of_memory |=
			is_function && !hwt_map_put(&firsts, kept->function->id, 0, kept);
	}
	coverage->entries.count = count;

	/* Nothing may be left of the part that was to be inlined. */
	hwt_vec_each(entry, &coverage->entries)
		entry->times = hwt_max(entry->times, entry->continued);
}

enum hwt_status hwt_coverage_find(struct hwt_coverage *coverage, const struct hwt_binary *binary,
				  struct hwt_error *err)
{
	struct finder f HWT_CLEANUP(finder_fini) = { .coverage = coverage,
						     .info = hwt_debug_info_lock(binary->image) };
	const struct hwt_function *only = coverage->only;
	uint64_t until = UINT64_MAX;

	if (!f.info)
		return hwt_no_memory(err);
	HWT_TRY(hwt_execution_counts_init(&f.counts, binary, err));
	hwt_vec_each(unit, &f.info->units) {
		if (!only ||
		    (only->symbol &&
		     *unit == hwt_code_spans_find(&f.info->spans, only->symbol->start, &until)))
			add_unit(&f, *unit);
	}
	hwt_vec_sort(&coverage->entries, by_source_line);
	add_up_functions(&f);
	return f.out_of_memory ? hwt_no_memory(err) : HWT_OK;
}

void hwt_coverage_fini(struct hwt_coverage *coverage)
{
	hwt_vec_fini(&coverage->entries);
	hwt_map_fini(&coverage->paths);
	hwt_arena_fini(&coverage->arena);
}
