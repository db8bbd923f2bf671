/* How often each instruction and each jump of a binary ran, worked out from its counts. */
#pragma once

#include "analysis/counts.h"
#include "symbols/scope.h"

/* From this offset on, up to the next change, each instruction ran so many times. */
struct hwt_count_change {
	uint64_t offset, times;
};

/* A zeroed one may be finished. */
struct hwt_execution_counts {
	const struct hwt_binary *binary; /* borrowed */
	HWT_VEC(struct hwt_count_change) changes;
	HWT_VEC(struct hwt_count) jumps; /* branches within it but calls and returns, by target */
};

/* The binary must have been opened, and its counts completed. */
enum hwt_status hwt_execution_counts_init(struct hwt_execution_counts *counts,
					  const struct hwt_binary *binary, struct hwt_error *err);
void hwt_execution_counts_fini(struct hwt_execution_counts *counts);

uint64_t hwt_times_run(const struct hwt_execution_counts *counts, uint64_t offset);

/* How often the branch at `offset` was taken. */
uint64_t hwt_times_taken(const struct hwt_execution_counts *counts, uint64_t offset);

/* How often a jump led to `offset`. */
uint64_t hwt_times_jumped_to(const struct hwt_execution_counts *counts, uint64_t offset);

/* How often a call of the scope started. */
uint64_t hwt_times_entered(const struct hwt_execution_counts *counts,
			   const struct hwt_scope *scope);
