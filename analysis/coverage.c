#include "analysis/coverage.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

#include "base/read_log.h"
#include "symbols/source.h"

/* From this offset on, up to the next change, each instruction ran so many times. */
struct count_change {
	uint64_t offset, times;
};

struct finder {
	struct hwt_coverage *coverage;
	const struct hwt_binary *binary;
	HWT_VEC(struct count_change) changes;
	Dwarf *dwarf;
	const char *folder; /* in which the current unit was compiled */
	bool out_of_memory;
};

static void finder_fini(struct finder *f)
{
	hwt_vec_fini(&f->changes);
	dwarf_end(f->dwarf);
}

static int by_offset(const void *a, const void *b)
{
	return hwt_compare(((const struct count_change *)a)->offset,
			   ((const struct count_change *)b)->offset);
}

static enum hwt_status sum_ranges(struct finder *f, struct hwt_error *err)
{
	uint64_t times = 0;

	hwt_vec_each(range, &f->binary->ranges) {
		HWT_TRY(hwt_vec_add(&f->changes,
				    ((struct count_change){ range->from, range->times }), err));
		HWT_TRY(hwt_vec_add(&f->changes,
				    ((struct count_change){ range->to + 1, -range->times }), err));
	}
	hwt_vec_sort(&f->changes, by_offset);
	hwt_vec_each(change, &f->changes)
		change->times = times += change->times;
	return HWT_OK;
}

static uint64_t times_run(const struct finder *f, uint64_t offset)
{
	size_t rank = hwt_vec_rank(&f->changes, offset, offset);

	return rank ? f->changes.items[rank - 1].times : 0;
}

/*
 * How often a branch that is no call went from the offsets [first, end) to `target`. With
 * HWT_OUTSIDE, any target counts.
 */
static uint64_t times_jumped(const struct finder *f, uint64_t first, uint64_t end, uint64_t target)
{
	const struct hwt_count_list *branches = &f->binary->branches;
	uint64_t times = 0;

	for (size_t i = first ? hwt_vec_rank(branches, from, first - 1) : 0;
	     i < branches->count && branches->items[i].from < end; i++) {
		const struct hwt_count *branch = &branches->items[i];

		if ((target == HWT_OUTSIDE || branch->to == target) &&
		    !(hwt_binary_flags_at(f->binary, branch->from) & HWT_BRANCH_CALL))
			times += branch->times;
	}
	return times;
}

/* Makes the path absolute, and stores each only once. NULL if `path` is. */
static const char *keep_path(struct finder *f, const char *path)
{
	if (!path)
		return NULL;

	struct hwt_coverage *coverage = f->coverage;
	const char *folder = *path == '/' || !f->folder || *f->folder != '/' ? "" : f->folder;
	uint64_t a = hwt_hash_bytes(folder, strlen(folder)), b = hwt_hash_bytes(path, strlen(path));
	char *kept = hwt_map_get(&coverage->paths, a, b);

	if (kept)
		return kept;
	kept = hwt_arena_printf(&coverage->arena, "%s%s%s", folder, *folder ? "/" : "", path);
	f->out_of_memory |= !kept || !hwt_map_put(&coverage->paths, a, b, kept);
	return kept;
}

/* Fills in where the entry is. False if no function is there, as for code that was not linked. */
static bool locate(struct finder *f, uint64_t address, const char *path, int line,
		   struct hwt_coverage_entry *entry)
{
	struct hwt_image *image = f->binary->image;

	if (line <= 0 || !hwt_elf_offset_of(&image->found.elf, address, &entry->offset))
		return false;
	entry->line = (unsigned)line;
	entry->function = hwt_symbolize(image, entry->offset).function;
	entry->file = keep_path(f, path);
	return entry->function->symbol && entry->file;
}

static void add(struct finder *f, struct hwt_coverage_entry entry)
{
	f->out_of_memory |= !hwt_vec_push(&f->coverage->entries, entry);
}

/* A line ran as often as the busiest of its instructions. */
static void add_row(struct finder *f, struct hwt_coverage_entry line, uint64_t size)
{
	uint64_t end = hwt_min(line.offset + size, line.function->symbol->end);
	struct hwt_cursor code = hwt_image_code_range(f->binary->image, line.offset,
						      end - line.offset + HWT_BLOCK_WINDOW);
	struct hwt_coverage_entry branch = line;

	branch.kind = HWT_COVERAGE_BRANCH;
	line.times = times_run(f, line.offset);
	for (struct hwt_insn insn;
	     branch.offset < end && hwt_insn_next(&code, f->binary->mode, &insn);
	     branch.offset += insn.size) {
		branch.times = times_run(f, branch.offset);
		line.times = hwt_max(line.times, branch.times);
		if (insn.exit != HWT_EXIT_CONDITIONAL)
			continue;
		branch.taken =
			hwt_min(times_jumped(f, branch.offset, branch.offset + 1, HWT_OUTSIDE),
				branch.times);
		add(f, branch);
	}
	add(f, line);
}

static void add_rows(struct finder *f, Dwarf_Die *unit)
{
	Dwarf_Lines *rows;
	size_t count;

	if (dwarf_getsrclines(unit, &rows, &count) != 0)
		return;
	for (size_t i = 0; i + 1 < count; i++) {
		Dwarf_Line *row = dwarf_onesrcline(rows, i);
		struct hwt_coverage_entry entry = { .kind = HWT_COVERAGE_LINE };
		Dwarf_Addr start = 0, end = 0;
		bool is_end = true;
		int line = 0;

		dwarf_lineendsequence(row, &is_end);
		dwarf_lineaddr(row, &start);
		dwarf_lineaddr(dwarf_onesrcline(rows, i + 1), &end);
		dwarf_lineno(row, &line);
		if (!is_end && locate(f, start, dwarf_linesrc(row, NULL, NULL), line, &entry))
			add_row(f, entry, end - start);
	}
}

static int add_function(Dwarf_Die *die, void *context)
{
	struct finder *f = context;
	struct hwt_coverage_entry entry = { .kind = HWT_COVERAGE_FUNCTION };
	Dwarf_Addr base, start, end;
	int line = 0;

	dwarf_decl_line(die, &line);
	if (dwarf_ranges(die, 0, &base, &start, &end) <= 0 ||
	    !locate(f, start, dwarf_decl_file(die), line, &entry))
		return DWARF_CB_OK;

	/* A loop may jump back to the first instruction, and that is no call. */
	uint64_t times = times_run(f, entry.offset);
	entry.times = times - hwt_min(times_jumped(f, entry.offset, entry.function->symbol->end,
						   entry.offset),
				      times);
	add(f, entry);
	entry.kind = HWT_COVERAGE_LINE; /* as in gcov, the line with its name counts its calls */
	add(f, entry);
	return DWARF_CB_OK;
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

/* Leaves one entry for each line in each function, and one for each function and branch. */
static void combine_repeats(struct hwt_coverage *coverage)
{
	struct hwt_coverage_entry *last = NULL;

	hwt_vec_sort(&coverage->entries, by_source_line);
	hwt_vec_each(next, &coverage->entries) {
		struct hwt_coverage_entry compared = *next;

		if (last && last->function == next->function && next->kind != HWT_COVERAGE_BRANCH)
			compared.offset = last->offset;
		if (last && by_source_line(last, &compared) == 0)
			last->times = hwt_max(last->times, next->times);
		else
			*(last = last ? last + 1 : next) = *next;
	}
	coverage->entries.count = last ? (size_t)(last - coverage->entries.items) + 1 : 0;
}

/* dwz moves shared debug information to a file that libdw opens by itself. */
static void log_supplementary_file(Dwarf *dwarf)
{
	const char *path;
	const void *build_id;

	if (dwarf && dwelf_dwarf_gnu_debugaltlink(dwarf, &path, &build_id) > 0)
		hwt_log_read_of(path);
}

enum hwt_status hwt_coverage_find(struct hwt_coverage *coverage, const struct hwt_binary *binary,
				  struct hwt_error *err)
{
	struct finder f HWT_CLEANUP(finder_fini) = { .coverage = coverage,
						     .binary = binary,
						     .dwarf = hwt_dwarf_open(binary->image) };
	Dwarf_Attribute folder;
	Dwarf_Die root;

	log_supplementary_file(f.dwarf);
	HWT_TRY(sum_ranges(&f, err));
	for (Dwarf_CU *unit = NULL; f.dwarf && hwt_dwarf_next_unit(f.dwarf, &unit, &root);) {
		if (dwarf_tag(&root) != DW_TAG_compile_unit &&
		    dwarf_tag(&root) != DW_TAG_skeleton_unit)
			continue;
		f.folder = dwarf_formstring(dwarf_attr(&root, DW_AT_comp_dir, &folder));
		add_rows(&f, &root);
		dwarf_getfuncs(&root, add_function, &f, 0);
	}
	if (f.out_of_memory)
		return hwt_no_memory(err);
	combine_repeats(coverage);
	return HWT_OK;
}

void hwt_coverage_fini(struct hwt_coverage *coverage)
{
	hwt_vec_fini(&coverage->entries);
	hwt_map_fini(&coverage->paths);
	hwt_arena_fini(&coverage->arena);
}
