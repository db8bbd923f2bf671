/*
 * A shared library that is loaded when it is first needed. To load and relocate libarchive,
 * OpenCSD, capstone and all that they need takes several times as long as the rest of starting up,
 * and most commands call none of them.
 */
#pragma once

#include "base/error.h"

/* A list of functions is a macro that applies one of these to each name, given in two parts. */
#define HWT_FUNCTION_POINTER(prefix, name) __typeof__(prefix##name) *(name);
#define HWT_FUNCTION_NAME(prefix, name) #prefix #name,

struct hwt_lazy_library {
	const char *soname;
	const char *const *names; /* ends with NULL */
	void *functions;	  /* a structure with a pointer for each name, in the same order */
	_Atomic bool is_loaded;
};

/* Fills in `functions`, once. Any thread may call it, and the library is never unloaded. */
enum hwt_status hwt_lazy_library_load(struct hwt_lazy_library *library, struct hwt_error *err);
