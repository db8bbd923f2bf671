/* Functions as a call stack sees them: one object for each, found quickly from a place. */
#pragma once

#include "decoders/events.h"

/* The functions that move between frames in ways of their own, known by their names. */
enum hwt_role {
	HWT_ROLE_NONE,
	HWT_ROLE_MARKS,	  /* setjmp, getcontext: it may return again */
	HWT_ROLE_UNWINDS, /* longjmp, and the throwing of an exception */
	HWT_ROLE_RESUMES, /* goes on unwinding, from a frame that has been cleaned up */
	HWT_ROLE_SWAPS,	  /* swapcontext */
	HWT_ROLE_SETS,	  /* setcontext */
	HWT_ROLE_BEGINS,  /* a new thread of Linux returns to it, and has no callers */
};

struct hwt_function {
	struct hwt_image *image;   /* NULL for code that is not known to be mapped */
	struct hwt_symbol *symbol; /* NULL for all of the image's code that has no name */
	const char *nameless;	   /* its label, if it has no symbol */
	enum hwt_role role;
	size_t number; /* in the order met */
};

/* What is at a place. A function's cold part, "name.cold", counts as the function. */
struct hwt_site {
	const struct hwt_function *function;
	bool is_entry;
};

#define HWT_SITE_CACHE_SIZE 16384

/* A zeroed one is ready. For one thread. */
struct hwt_functions {
	struct hwt_site_cache_entry {
		const struct hwt_image *image;
		uint64_t offset;
		struct hwt_site site;
	} * cache;
	HWT_VEC(struct hwt_function *) list;
	struct hwt_map by_symbol;
	struct hwt_arena arena;
	bool out_of_memory; /* all places are then in one function */
};

const struct hwt_site *hwt_site_uncached(struct hwt_functions *functions,
					 const struct hwt_location *place);

static inline size_t hwt_site_slot(uint64_t offset)
{
	return (offset ^ offset >> 14) % HWT_SITE_CACHE_SIZE;
}

/* Valid until the next call. */
static inline const struct hwt_site *hwt_site_of(struct hwt_functions *functions,
						 const struct hwt_location *place)
{
	const struct hwt_site_cache_entry *entry =
		functions->cache ? &functions->cache[hwt_site_slot(place->offset)] : NULL;

	if (hwt_likely(entry && entry->image == place->image && entry->offset == place->offset &&
		       entry->site.function))
		return &entry->site;
	return hwt_site_uncached(functions, place);
}

/* Its name for people: code without one goes by its file's, in brackets. */
const char *hwt_function_label(const struct hwt_function *function);

void hwt_functions_fini(struct hwt_functions *functions);
