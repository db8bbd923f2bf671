/*
 * Checksums that stand in for the build ID of a file that has none. A copy of the file has the same
 * ones, stripped or not. They are made to notice a rebuild, and would not stop a forgery.
 */
#pragma once

#include "elf/elf.h"

/* A zeroed one is unknown. docs/file-format.md says how each part is computed. */
struct hwt_fingerprint {
	uint64_t code;	  /* of the segments that are executable or read-only */
	uint64_t symbols; /* of the functions in .symtab; 0 if it has none */
};

struct hwt_fingerprint hwt_fingerprint_of(const struct hwt_elf *elf);

/* True also if either is unknown. Symbols are compared only if both have some. */
bool hwt_fingerprints_agree(const struct hwt_fingerprint *a, const struct hwt_fingerprint *b);

/* The same for a file, which is read only if `recorded` is known. */
bool hwt_fingerprint_matches(const struct hwt_fingerprint *recorded, const struct hwt_elf *elf);
