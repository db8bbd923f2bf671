/*
 * Narrows down which thread and program ran each interval of a CoreSight trace
 * that does not say (see decoders/cs-etm/intervals.h). The candidates come from the side-band.
 *
 * Intervals and candidates both come in order, but any candidate may have left no trace. So one
 * pass finds the earliest candidate that each interval can belong to, and another the latest.
 * Candidates are ruled out by three facts:
 *
 * - An interval's atoms must fit the code that ran it.
 * - An interval that starts where the last was interrupted runs the same code.
 * - Any other interval that starts at a program's entry point follows an exec.
 */
#pragma once

#include "decoders/cs-etm/interval_code.h"

/* A thread in one address space. Its stamps are inclusive. */
struct hwt_candidate {
	uint64_t from, until;
	int tid;
	struct hwt_space *space;
};

struct hwt_candidates {
	HWT_VEC(struct hwt_candidate) list; /* in order, and never overlapping */
};

/* What is known so far of who ran an interval, and between which stamps. */
struct hwt_interval_owner {
	const struct hwt_etm_interval *interval;
	uint64_t from, until;
	int tid;		 /* HWT_NONE if not known */
	struct hwt_space *space; /* an address space with its code; NULL if none is known */
};

/* Adds each address space that the thread had between two stamps. */
enum hwt_status hwt_candidates_add(struct hwt_candidates *candidates,
				   const struct hwt_history *history, int tid, uint64_t from,
				   uint64_t until, struct hwt_error *err);
void hwt_candidates_fini(struct hwt_candidates *candidates);

/*
 * Narrows down `owners`, which are in trace order. With `one_thread`, every interval is known to
 * belong to some candidate; otherwise one that fits none is left to another thread.
 */
enum hwt_status hwt_candidates_match(const struct hwt_candidates *candidates,
				     struct hwt_interval_owner *owners, size_t count,
				     bool one_thread, const struct hwt_etm_cpu *cpu,
				     const struct hwt_history *history, struct hwt_error *err);

/* Whether a program that is executed in `space` starts at `address`. */
bool hwt_is_entry_point(const struct hwt_space *space, uint64_t address);
