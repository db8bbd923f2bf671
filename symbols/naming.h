/*
 * What users call a function, in both directions: which functions a user's text means, and which
 * text means just one function. These are the spellings, from the shortest:
 *
 *     net::load             its name
 *     net::load(int)        its signature
 *     _ZN3net4loadEi        its symbol
 *     helper@parse.c        any of those with a qualifier: its source file, its program or library,
 *                           its offset ("@0x1139"), or its kind of C++ destructor ("@deleting")
 */
#pragma once

#include "base/buffer.h"
#include "symbols/symbolizer.h"

/* A zeroed one is empty. */
struct hwt_function_list {
	const struct hwt_function **items;
	size_t count, capacity;
};

static inline void hwt_function_list_fini(struct hwt_function_list *list)
{
	hwt_vec_fini(list);
}

/* Whether a user who writes `text` means this function. Several may match. Any thread may ask. */
bool hwt_function_is_named(const struct hwt_function *function, const char *text);

/*
 * Appends the shortest spelling of `function` that means none of the others. It may be among them.
 */
void hwt_put_selector(struct hwt_buffer *out, const struct hwt_function *function,
		      const struct hwt_function *const *others, size_t count);

/* Appends such spellings of the first few, for a message: "'f(int)' or 'f(double)'". */
void hwt_put_choices(struct hwt_buffer *out, const struct hwt_function *const *functions,
		     size_t count);

/*
 * Call it with all the functions that an output shows, while no worker runs. Those of one file that
 * share a name get such a spelling as their hwt_function_label(). It reorders the array, which may
 * have repeats.
 */
enum hwt_status hwt_tell_apart(const struct hwt_function **functions, size_t count,
			       struct hwt_error *err);
