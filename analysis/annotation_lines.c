/* The source lines of an annotation. Their counts are those of coverage, so the two agree. */
#include "analysis/annotation.h"
#include "analysis/coverage.h"
#include "base/text.h"
#include "symbols/source.h"

/* NULL if memory ran out. */
static const char *keep_file(struct hwt_annotation *annotation,
			     const struct hwt_source_line *source)
{
	char plain[PATH_MAX];
	const char *path = hwt_source_path(source, plain) ? plain : source->file;
	char *kept = hwt_string_map_obtain(&annotation->files, hwt_text_of(path), strlen(path) + 1);

	return kept ? memcpy(kept, path, strlen(path) + 1) : NULL;
}

/* NULL if memory ran out. */
static struct hwt_annotated_line *line_at(struct hwt_annotation *annotation,
					  const struct hwt_source_line *source,
					  struct hwt_image *image)
{
	const char *file = keep_file(annotation, source);
	struct hwt_annotated_line *line =
		file ? hwt_map_obtain(&annotation->lines_by_number, (uintptr_t)file, source->line,
				      &annotation->arena, sizeof(*line))
		     : NULL;

	if (!line || line->file)
		return line;
	*line = (struct hwt_annotated_line){ file, source->line, .image = image };
	return hwt_vec_push(&annotation->lines, line) ? line : NULL;
}

static enum hwt_status add_insn(struct hwt_annotation *annotation, struct hwt_annotated_insn *insn,
				struct hwt_error *err)
{
	struct hwt_source_line source =
		insn->innermost == insn->copy
			? hwt_source_at(insn->location.image, insn->location.offset)
			: hwt_scope_at_depth(insn->innermost, insn->copy->depth + 1)->call_site;

	if (!source.file || !source.line)
		return HWT_OK;

	struct hwt_annotated_line *line = line_at(annotation, &source, insn->location.image);
	if (!line)
		return hwt_no_memory(err);
	line->instructions += insn->executions;
	hwt_cycle_sum_add(&line->cycles, insn->cycles);
	insn->line = line;
	return HWT_OK;
}

/* A function that was inlined and then optimised away leaves its lines in its caller's code. */
static bool is_own_line(struct hwt_annotation *annotation, const struct hwt_source_line *source,
			const struct hwt_scope *copy)
{
	return hwt_source_follows(source, &copy->declaration) ||
	       hwt_map_get(&annotation->lines_by_number, (uintptr_t)keep_file(annotation, source),
			   source->line);
}

/* Adds the lines of the function that `insn` is in, from the code of `symbol` and its cold part. */
static enum hwt_status add_coverage(struct hwt_annotation *annotation,
				    const struct hwt_annotated_insn *insn,
				    const struct hwt_function *symbol, struct hwt_error *err)
{
	struct hwt_coverage coverage HWT_CLEANUP(hwt_coverage_fini) = { .only = symbol };

	HWT_TRY(hwt_coverage_find(&coverage, insn->binary, err));
	hwt_vec_each(entry, &coverage.entries) {
		const struct hwt_source_line source = { entry->file, entry->line, NULL };

		if (entry->kind != HWT_COVERAGE_LINE || entry->function != insn->copy->function ||
		    !is_own_line(annotation, &source, insn->copy))
			continue;

		struct hwt_annotated_line *line =
			line_at(annotation, &source, insn->location.image);
		if (!line)
			return hwt_no_memory(err);
		line->is_counted = true;
		line->executions += entry->times;
	}
	return HWT_OK;
}

/* Coverage has no count for a line that is only a return or an inlined call, but those show it. */
static void count_remaining_lines(struct hwt_annotation *annotation)
{
	hwt_vec_each(insn, &annotation->insns) {
		bool shows_line =
			insn->innermost == insn->copy
				? insn->insn.exit == HWT_EXIT_RETURN
				: hwt_scope_at_depth(insn->innermost, insn->copy->depth + 1)
						  ->entry == insn->location.offset;

		if (shows_line && insn->line && !insn->line->is_counted)
			insn->line->executions += insn->executions;
	}
	hwt_vec_each(line, &annotation->lines)
		(*line)->is_counted |= (*line)->executions || !(*line)->instructions;
}

static int by_file_and_number(const void *a, const void *b)
{
	const struct hwt_annotated_line *x = *(struct hwt_annotated_line *const *)a,
					*y = *(struct hwt_annotated_line *const *)b;

	return x->file != y->file ? strcmp(x->file, y->file) : hwt_compare(x->number, y->number);
}

enum hwt_status hwt_annotate_lines(struct hwt_annotation *annotation, struct hwt_error *err)
{
	struct hwt_map covered HWT_CLEANUP(hwt_map_fini) = { 0 };

	hwt_vec_each(insn, &annotation->insns)
		HWT_TRY(add_insn(annotation, insn, err));
	hwt_vec_each(insn, &annotation->insns) {
		const struct hwt_function *symbol = insn->symbol->parent ?: insn->symbol;

		if (!insn->line || hwt_map_get(&covered, symbol->id, insn->copy->function->id))
			continue;
		if (!hwt_map_put(&covered, symbol->id, insn->copy->function->id, insn))
			return hwt_no_memory(err);
		HWT_TRY(add_coverage(annotation, insn, symbol, err));
	}
	count_remaining_lines(annotation);
	hwt_vec_sort(&annotation->lines, by_file_and_number);
	return HWT_OK;
}
