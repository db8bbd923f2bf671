/* Checks and copies the structures that a caller fills in. */
#pragma once

#include "lib/hwtrace.h"
#include "session/option_text.h"

/*
 * A caller's structure may be older and shorter than ours, or newer if it asks for nothing new.
 * NULL stands for a zeroed one.
 */
enum hwt_status lib_copy_sized(void *ours, size_t size, const void *theirs, const char *name,
			       struct hwt_error *err);

#define LIB_COPY(name, ours, theirs, err) \
	lib_copy_sized(ours, sizeof(struct name), theirs, #name, err)

/* Fails if `bits` has any that `known` lacks, as a newer header may define. */
enum hwt_status lib_check_bits(const char *member, uint64_t bits, uint64_t known,
			       struct hwt_error *err);

/* The number of `text` among `choices`, which end with NULL. */
enum hwt_status lib_choose(const char *member, const char *text, const char *const *choices,
			   unsigned *number, struct hwt_error *err);

/* Fills in all but the names of the inputs. The strings are copied into `arena`. */
enum hwt_status lib_take_options(struct hwt_session_options *options,
				 const struct hwtrace_options *theirs, struct hwt_arena *arena,
				 struct hwt_error *err);
