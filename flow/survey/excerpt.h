/*
 * Looks up an instruction of a survey: its address, its time and its stack. A debugger asks for
 * neighbours, so the decoded runs around the last few are kept, as excerpts of their slices.
 */
#pragma once

#include "flow/survey/scan.h"

struct hwt_surveyed_instruction {
	struct hwt_location location;
	enum hwt_mode mode;
	uint64_t time, stamp;
	const struct hwt_slice *slice;
	const struct hwt_return *returns; /* valid until the next lookup; NULL unless asked for */
};

struct hwt_excerpt_run {
	struct hwt_numbered_run numbered;
	const struct hwt_return *returns;
};

struct hwt_excerpt {
	const struct hwt_slice *slice; /* NULL if it is not in use */
	uint64_t first, end;
	unsigned pass; /* of the survey, whose stacks it refers to */
	uint64_t last_use;
	HWT_VEC(struct hwt_excerpt_run) runs;
	struct hwt_arena returns;
};

/* Set `survey`, and zero the rest. */
struct hwt_excerpts {
	struct hwt_survey *survey;
	struct hwt_excerpt kept[4];
	uint64_t uses;
	struct hwt_function_cache functions;
};

void hwt_excerpts_fini(struct hwt_excerpts *excerpts);

/* The thread must have the instruction. To get its stack may take another pass of the survey. */
enum hwt_status hwt_excerpts_find(struct hwt_excerpts *excerpts,
				  const struct hwt_surveyed_thread *thread, uint64_t instruction,
				  bool wants_stack, struct hwt_surveyed_instruction *found,
				  struct hwt_error *err);
