/* Builds a list of frames, with their lines and inlined functions, as a part of an answer. */
#pragma once

#include "lib/answer.h"

/* `locations` are innermost first, and there is at least one. */
struct hwtrace_stack lib_stack(struct lib_answer *memory, hwtrace *trace,
			       const struct hwt_location *locations, size_t count, bool is_whole);
