/* Spells the symbols of C++, Rust and Go as those languages' users do. */
#pragma once

#include "base/cursor.h"

/*
 * The name has no parameters: "net::load". The signature has all that tells overloads and instances
 * apart: "net::load(int)". The caller frees them. NULL if it is the symbol itself, or memory ran
 * out.
 */
char *hwt_demangle_name(const char *symbol);
char *hwt_demangle_signature(const char *symbol);

/*
 * C++ compilers make up to three functions of one constructor or destructor. This is the ABI's word
 * for the one that the symbol is, such as "deleting". NULL for other functions.
 */
const char *hwt_demangle_variant(const char *symbol);

/* Whether its language lets users leave generic arguments out of a name, as Rust and Go do. */
bool hwt_symbol_infers_generics(const char *symbol);

/* Steps over the "<...>" or "[...]" at the cursor, with all that it encloses. */
void hwt_skip_brackets(struct hwt_cursor *text);
