#include "analysis/execution_counts.h"

static int by_offset(const void *a, const void *b)
{
	return hwt_compare(((const struct hwt_count_change *)a)->offset,
			   ((const struct hwt_count_change *)b)->offset);
}

static enum hwt_status sum_ranges(struct hwt_execution_counts *counts, struct hwt_error *err)
{
	uint64_t times = 0;

	hwt_vec_each(range, &counts->binary->ranges) {
		const struct hwt_count_change start = { range->from, range->times },
					      end = { range->to + 1, -range->times };

		HWT_TRY(hwt_vec_add(&counts->changes, start, err));
		HWT_TRY(hwt_vec_add(&counts->changes, end, err));
	}
	hwt_vec_sort(&counts->changes, by_offset);
	hwt_vec_each(change, &counts->changes)
		change->times = times += change->times;
	return HWT_OK;
}

static int by_target(const void *a, const void *b)
{
	return hwt_compare(((const struct hwt_count *)a)->to, ((const struct hwt_count *)b)->to);
}

enum hwt_status hwt_execution_counts_init(struct hwt_execution_counts *counts,
					  const struct hwt_binary *binary, struct hwt_error *err)
{
	counts->binary = binary;
	hwt_vec_each(branch, &binary->branches) {
		if (branch->from != HWT_OUTSIDE && branch->to != HWT_OUTSIDE &&
		    !(hwt_binary_flags_at(binary, branch->from) &
		      (HWT_BRANCH_CALL | HWT_BRANCH_RETURN)))
			HWT_TRY(hwt_vec_add(&counts->jumps, *branch, err));
	}
	hwt_vec_sort(&counts->jumps, by_target);
	return sum_ranges(counts, err);
}

void hwt_execution_counts_fini(struct hwt_execution_counts *counts)
{
	hwt_vec_fini(&counts->changes);
	hwt_vec_fini(&counts->jumps);
}

uint64_t hwt_times_run(const struct hwt_execution_counts *counts, uint64_t offset)
{
	size_t rank = hwt_vec_rank(&counts->changes, offset, offset);

	return rank ? counts->changes.items[rank - 1].times : 0;
}

uint64_t hwt_times_taken(const struct hwt_execution_counts *counts, uint64_t offset)
{
	const struct hwt_count_list *branches = &counts->binary->branches;
	uint64_t times = 0;

	for (size_t i = hwt_vec_rank(branches, from, offset);
	     i-- && branches->items[i].from == offset;)
		times += branches->items[i].times;
	return hwt_min(times, hwt_times_run(counts, offset));
}

uint64_t hwt_times_jumped_to(const struct hwt_execution_counts *counts, uint64_t offset)
{
	uint64_t times = 0;

	for (size_t i = hwt_vec_rank(&counts->jumps, to, offset);
	     i-- && counts->jumps.items[i].to == offset;)
		times += counts->jumps.items[i].times;
	return hwt_min(times, hwt_times_run(counts, offset));
}

/* A loop may jump back to the entry, and that is no call. */
uint64_t hwt_times_entered(const struct hwt_execution_counts *counts, const struct hwt_scope *scope)
{
	uint64_t times = scope->is_continuation ? 0 : hwt_times_run(counts, scope->entry);

	for (size_t i = hwt_vec_rank(&counts->jumps, to, scope->entry);
	     i-- && hwt_scope_starts_at(scope, counts->jumps.items[i].to);) {
		const struct hwt_count *jump = &counts->jumps.items[i];

		if (hwt_scope_holds(scope, hwt_scope_at(counts->binary->image, jump->from).scope))
			times -= hwt_min(jump->times, times);
	}
	return times;
}
