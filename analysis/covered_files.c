#include "analysis/covered_files.h"

#include "base/text.h"
#include "symbols/debug_info.h"

/* NULL if memory ran out. */
static struct hwt_covered_file *obtain_file(struct hwt_covered_files *files, const char *path)
{
	char plain[PATH_MAX];
	bool fits = hwt_source_path(&(struct hwt_source_line){ .file = path }, plain);
	struct hwt_covered_file *file = hwt_string_map_obtain(
		&files->by_path, hwt_text_of(fits ? plain : path), sizeof(*file));

	if (!file || file->path)
		return file;
	file->path = hwt_arena_string(&files->arena, path);
	return file->path && hwt_vec_push(&files->list, file) ? file : NULL;
}

static int by_line(const void *a, const void *b)
{
	const struct hwt_coverage_entry *x = a, *y = b;

	if (x->kind != y->kind)
		return hwt_compare(x->kind, y->kind);
	return x->line != y->line ? hwt_compare(x->line, y->line)
				  : hwt_compare(x->offset, y->offset);
}

/* Within one binary, two functions may have the same name and line, as a template's lambdas do. */
static bool is_same_function(const struct hwt_coverage_entry *x, const struct hwt_coverage_entry *y)
{
	return x->function == y->function ||
	       (x->line == y->line && x->function->image != y->function->image &&
		strcmp(x->function->symbol->mangled, y->function->symbol->mangled) == 0);
}

/* The first `known` entries are sorted, so their functions come first. */
static enum hwt_status add_entry(struct hwt_covered_file *file, size_t known,
				 struct hwt_coverage_entry entry, struct hwt_error *err)
{
	for (size_t i = 0; entry.kind == HWT_COVERAGE_FUNCTION && i < known; i++) {
		struct hwt_coverage_entry *other = &file->entries.items[i];

		if (other->kind != HWT_COVERAGE_FUNCTION)
			break;
		if (is_same_function(other, &entry)) {
			other->times += entry.times;
			return HWT_OK;
		}
	}
	entry.file = NULL;
	return hwt_vec_add(&file->entries, entry, err);
}

enum hwt_status hwt_covered_files_add(struct hwt_covered_files *files,
				      const struct hwt_coverage *coverage, struct hwt_error *err)
{
	const struct hwt_coverage_entry *all = coverage->entries.items;

	for (size_t i = 0; i < coverage->entries.count;) {
		const char *path = all[i].file;
		struct hwt_covered_file *file = obtain_file(files, path);

		if (!file)
			return hwt_no_memory(err);

		size_t known = file->entries.count;
		for (; i < coverage->entries.count && strcmp(all[i].file, path) == 0; i++)
			HWT_TRY(add_entry(file, known, all[i], err));
		if (known)
			hwt_vec_sort(&file->entries, by_line);
	}
	return HWT_OK;
}

void hwt_covered_files_fini(struct hwt_covered_files *files)
{
	hwt_vec_each(file, &files->list)
		hwt_vec_fini(&(*file)->entries);
	hwt_vec_fini(&files->list);
	hwt_string_map_fini(&files->by_path);
	hwt_arena_fini(&files->arena);
}
