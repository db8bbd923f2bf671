/* The code of a function in all its copies, and its source lines, each with how often it ran. */
#pragma once

#include "analysis/counts.h"
#include "analysis/cycles.h"
#include "base/string_map.h"
#include "symbols/scope.h"

struct hwt_annotated_line {
	const char *file; /* one pointer for each path */
	unsigned number;
	const char *text;	 /* NULL unless hwt_annotation_read_sources() found it */
	struct hwt_image *image; /* one that was compiled from it */

	bool is_counted;	     /* an optimiser may leave no sign of whether a line ran */
	uint64_t executions;	     /* as in coverage */
	uint64_t instructions;	     /* that ran for it, with those of the calls inlined on it */
	struct hwt_cycle_sum cycles; /* of those instructions */
};

struct hwt_annotated_insn {
	struct hwt_location location; /* its address is the one in the file, as objdump shows it */
	const struct hwt_binary *binary;
	struct hwt_insn insn;
	uint64_t executions, taken;
	struct hwt_cycle_sum cycles;

	const struct hwt_function *symbol; /* the function or cold part whose bytes hold it */
	const struct hwt_scope *copy;	   /* of the function, which may be inlined in `symbol` */
	const struct hwt_scope *innermost; /* `copy`, or a function that was inlined into that */

	/* In the annotated function, so for an inlined call, that call's. NULL if it has none. */
	struct hwt_annotated_line *line;
};

/* Set the first two members, and zero the rest. */
struct hwt_annotation {
	const char *name;		 /* borrowed; as hwt_function_is_named() takes it */
	const struct hwt_cycles *cycles; /* borrowed; NULL unless the trace counts them */

	HWT_VEC(struct hwt_annotated_insn) insns;   /* by symbol and address; empty if none ran */
	HWT_VEC(struct hwt_annotated_line *) lines; /* by file and number */

	struct hwt_map lines_by_number;
	struct hwt_string_map files;
	struct hwt_arena arena;
};

/* Lists the instructions, from the binaries that are open. `counts` must outlive the annotation. */
enum hwt_status hwt_annotate_code(struct hwt_annotation *annotation,
				  const struct hwt_counts *counts, struct hwt_error *err);

/* Then lists their lines, and the function's lines that have no code of their own. */
enum hwt_status hwt_annotate_lines(struct hwt_annotation *annotation, struct hwt_error *err);

/*
 * Then reads the text of those, and notes each file that is missing. `folder` may be NULL. A file
 * is looked for there by ever shorter ends of its path, and then where it was compiled.
 */
enum hwt_status hwt_annotation_read_sources(struct hwt_annotation *annotation, const char *folder,
					    struct hwt_notes *notes, struct hwt_error *err);

void hwt_annotation_fini(struct hwt_annotation *annotation);

/* On 32-bit Arm almost any branch may have a condition, which shows when it is not taken. */
static inline bool hwt_annotated_insn_is_conditional(const struct hwt_annotated_insn *insn)
{
	unsigned flags = insn->insn.flags;

	return flags & HWT_BRANCH_CONDITIONAL ||
	       (insn->insn.can_be_skipped && flags & HWT_BRANCH &&
		!(flags & (HWT_BRANCH_SYSCALL | HWT_BRANCH_INTERRUPT)) &&
		insn->taken < insn->executions);
}
