/*
 * The memory of an answer: one public structure and all that it points to, which hwtrace_free()
 * releases together. While it is being built, a lack of memory is only noted, and checked once.
 */
#pragma once

#include "lib/handle.h"

/* A zeroed one is empty. */
struct lib_answer {
	struct hwt_arena arena;
	bool has_failed;
};

/* Frees what has not been given to the caller. */
static inline void lib_answer_fini(struct lib_answer *answer)
{
	hwt_arena_fini(&answer->arena);
}

/* These return NULL if memory ran out. */
const void *lib_answer_copy(struct lib_answer *answer, const void *bytes, size_t size);
const char *lib_answer_string(struct lib_answer *answer, const char *string);
const struct hwtrace_function *lib_answer_function(struct lib_answer *answer, hwtrace *trace,
						   const struct hwt_function *function);
const struct hwtrace_place *lib_answer_place(struct lib_answer *answer, hwtrace *trace,
					     const struct hwt_location *location);

#define LIB_KEEP(answer, structure) lib_answer_copy(answer, &(structure), sizeof(structure))

/* Room for the pointers of a list. */
void *lib_answer_list(struct lib_answer *answer, size_t count);

/*
 * Hands all of it over, with a copy of `root` as the structure that the caller sees. NULL, with the
 * handle's error set, if memory ran out at any point or a file of code could no longer be read.
 */
const void *lib_answer_finish(struct lib_answer *answer, hwtrace *trace, const void *root,
			      size_t size);
