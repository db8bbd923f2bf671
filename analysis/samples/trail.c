#include "analysis/samples/trail.h"

void hwt_trail_run(struct hwt_trail_keeper *keeper, struct hwt_trail *trail,
		   const struct hwt_origin *origin, const struct hwt_run *run)
{
	if (keeper->stack_depth)
		hwt_stack_run(&keeper->stacks, &trail->stack, origin, run);
	trail->next_address = run->start.address + run->size;
}

static void forget_branches(struct hwt_trail *trail)
{
	trail->last_branches.count = trail->branch_total = 0;
}

/*
 * Readers take the code from one entry's target to the next one's source to have run. So the list
 * goes on over an interrupt or system call that comes back to its place, and else starts afresh.
 */
static enum hwt_status remember(const struct hwt_trail_keeper *keeper, struct hwt_trail *trail,
				const struct hwt_branch *branch, struct hwt_error *err)
{
	struct hwt_last_branch entry = { branch->from, branch->to,
					 branch->flags & HWT_BRANCH_IN_TX ? HWT_LAST_BRANCH_IN_TX
									  : 0,
					 0 };
	size_t slot = trail->branch_total % keeper->branch_count;

	if ((branch->flags & HWT_BRANCH_BEGIN) && branch->to.address != trail->next_address)
		forget_branches(trail);
	if (branch->to.address)
		trail->next_address = branch->to.address;
	if (!branch->from.address || !branch->to.address)
		return HWT_OK;
	if (branch->flags & HWT_BRANCH_TX_ABORT)
		entry.flags |= HWT_LAST_BRANCH_ABORT;
	trail->branch_total++;
	if (slot == trail->last_branches.count)
		return hwt_vec_add(&trail->last_branches, entry, err);
	trail->last_branches.items[slot] = entry;
	return HWT_OK;
}

enum hwt_status hwt_trail_branch(struct hwt_trail_keeper *keeper, struct hwt_trail *trail,
				 const struct hwt_origin *origin, const struct hwt_branch *branch,
				 struct hwt_error *err)
{
	if (keeper->stack_depth)
		hwt_stack_branch(&keeper->stacks, &trail->stack, origin, branch);
	return keeper->branch_count ? remember(keeper, trail, branch, err) : HWT_OK;
}

void hwt_trail_gap(struct hwt_trail_keeper *keeper, struct hwt_trail *trail,
		   const struct hwt_gap *gap)
{
	forget_branches(trail);
	hwt_stack_gap(&keeper->stacks, &trail->stack, gap);
}

void hwt_trail_drop(struct hwt_trail_keeper *keeper, struct hwt_trail *trail)
{
	forget_branches(trail);
	hwt_stack_drop(&keeper->stacks, &trail->stack);
}

void hwt_trail_fini(struct hwt_trail *trail)
{
	hwt_stack_fini(&trail->stack);
	hwt_vec_fini(&trail->last_branches);
}

/* As in perf, a caller's address is where it will go on. */
enum hwt_status hwt_trail_add_callers(const struct hwt_trail_keeper *keeper,
				      const struct hwt_trail *trail, size_t frames,
				      struct hwt_sample *sample, struct hwt_error *err)
{
	while (frames-- && sample->frames.count < keeper->stack_depth) {
		const struct hwt_frame *frame = &trail->stack.frames.items[frames];
		struct hwt_location caller = frame->caller;

		caller.offset += frame->return_address - caller.address;
		caller.address = frame->return_address;
		if (caller.address)
			HWT_TRY(hwt_vec_add(&sample->frames, caller, err));
	}
	return HWT_OK;
}

enum hwt_status hwt_trail_add_branches(const struct hwt_trail_keeper *keeper,
				       const struct hwt_trail *trail, struct hwt_sample *sample,
				       struct hwt_error *err)
{
	for (size_t i = 1; i <= trail->last_branches.count; i++)
		HWT_TRY(hwt_vec_add(&sample->last_branches,
				    trail->last_branches.items[(trail->branch_total - i) %
							       keeper->branch_count],
				    err));
	return HWT_OK;
}
