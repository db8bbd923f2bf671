/*
 * Finds the calls that no call or jump makes: of a signal or interrupt handler, through a
 * retpoline's return, or from code that an address filter hides. Each runs a function's first
 * instruction once more than the branches there explain, so they cost the decoders nothing.
 */
#pragma once

#include "decoders/events.h"
#include "symbols/symbolizer.h"

/* How often a function's first instruction ran, and how many calls and jumps led there. */
struct hwt_entry {
	const struct hwt_function *function;
	struct hwt_image *image; /* the function's, or the piece of it with that instruction */
	uint64_t runs, branches;
};

/* A zeroed one is empty. */
struct hwt_entries {
	struct hwt_map by_function;
	struct hwt_map
		last_runs; /* one that reached the end of a function, by image and that end */
	struct hwt_arena arena;
};

/*
 * These are false if memory ran out. `found` is what hwt_symbolize() gives for the start or target.
 */
bool hwt_entries_add_run(struct hwt_entries *entries, const struct hwt_run *run,
			 struct hwt_symbolized found, uint64_t times);
bool hwt_entries_add_branch(struct hwt_entries *entries, const struct hwt_location *to,
			    struct hwt_symbolized found, uint64_t times);
bool hwt_entries_merge(struct hwt_entries *entries, const struct hwt_entries *more);

uint64_t hwt_calls_without_branch(const struct hwt_entries *entries, const struct hwt_entry *entry);

void hwt_entries_fini(struct hwt_entries *entries);
