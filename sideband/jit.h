/*
 * Parses the files that JIT compilers write for profilers: a jitdump, which has code and names, and
 * a perf map, which has only names.
 */
#pragma once

#include "base/text.h"
#include "elf/symtab.h"

/* A function was compiled, or moved. The cursors are slices of the file. */
struct hwt_jit_function {
	uint64_t time, address;
	struct hwt_cursor name, code;
};

/* A zeroed one is empty. */
struct hwt_jitdump {
	bool counts_ticks; /* its times are the CPU's counter, and not CLOCK_MONOTONIC */
	bool is_cut_short;
	HWT_VEC(struct hwt_jit_function) functions;
};

/* `name` is for messages. */
enum hwt_status hwt_jitdump_parse(struct hwt_jitdump *dump, struct hwt_cursor file,
				  const char *name, struct hwt_error *err);
void hwt_jitdump_fini(struct hwt_jitdump *dump);

/* In our archives, a comment before a static function gives its source file's number and name. */
#define HWT_PERF_MAP_SOURCE "# source "

/* Appends a function for each line "START SIZE NAME". `*unread` counts the malformed lines. */
enum hwt_status hwt_perf_map_parse(struct hwt_symbols *symbols, struct hwt_cursor text,
				   size_t *unread, struct hwt_error *err);

/* Sets each function's `reuse`. Call it before the table is finished, which keeps only one name. */
void hwt_perf_map_mark_reuse(struct hwt_symbols *symbols);
