#include "analysis/profile.h"

#include "symbols/naming.h"

static struct hwt_function_count *function_for(struct hwt_profile_counters *counters,
					       const struct hwt_function *function)
{
	struct hwt_function_count *count = hwt_map_obtain(&counters->functions, function->id, 0,
							  &counters->arena, sizeof(*count));

	if (count)
		count->function = function;
	return count;
}

static bool add_to_thread(struct hwt_profile_counters *counters,
			  const struct hwt_thread_count *more)
{
	struct hwt_thread_count *thread =
		hwt_map_obtain(&counters->threads, more->key, (uint32_t)more->task.pid,
			       &counters->arena, sizeof(*thread));

	if (!thread)
		return false;
	if (!thread->instructions || more->task.since > thread->task.since)
		thread->task = more->task;
	thread->key = more->key;
	thread->instructions += more->instructions;
	return true;
}

static bool count_run(void *state, const struct hwt_run *whole, uint64_t times)
{
	/* One function may fall through into the next. */
	for (struct hwt_run run = *whole; run.insns;) {
		struct hwt_symbolized found = hwt_symbolize(run.start.image, run.start.offset);
		struct hwt_function_count *function = function_for(state, found.function);

		if (!function)
			return false;
		function->instructions += hwt_run_advance_to(&run, found.until) * times;
	}
	return true;
}

static bool count_thread(void *state, const struct hwt_origin *origin, uint64_t instructions)
{
	return add_to_thread(state, &(struct hwt_thread_count){
					    origin->task, hwt_thread_key(origin), instructions });
}

/* A call is an entry at the first instruction: by any call, or by a jump from outside. */
static bool count_branch(void *state, const struct hwt_branch *branch, uint64_t times)
{
	struct hwt_symbolized to = hwt_symbolize(branch->to.image, branch->to.offset);
	const struct hwt_symbol *symbol = to.function->symbol;

	if (!to.is_entry)
		return true;
	if (!(branch->flags & HWT_BRANCH_CALL) &&
	    hwt_whole_image(branch->from.image) == hwt_whole_image(branch->to.image) &&
	    branch->from.offset >= symbol->start && branch->from.offset < symbol->end)
		return true;

	struct hwt_function_count *function = function_for(state, to.function);
	if (function)
		function->calls += times;
	return function;
}

static enum hwt_status merge(void *context, const void *state, struct hwt_error *err)
{
	struct hwt_profile_counters *sum = &((struct hwt_profile *)context)->sum;
	const struct hwt_profile_counters *part = state;

	hwt_map_each(entry, &part->functions) {
		const struct hwt_function_count *more = entry->value;
		struct hwt_function_count *function = function_for(sum, more->function);

		if (!function)
			return hwt_no_memory(err);
		function->instructions += more->instructions;
		function->calls += more->calls;
	}
	hwt_map_each(entry, &part->threads) {
		if (!add_to_thread(sum, entry->value))
			return hwt_no_memory(err);
	}
	return HWT_OK;
}

static int by_function_weight(const void *a, const void *b)
{
	const struct hwt_function_count *x = a, *y = b;

	if (x->instructions != y->instructions)
		return hwt_compare(y->instructions, x->instructions);
	if (x->calls != y->calls)
		return hwt_compare(y->calls, x->calls);

	int by_name = strcmp(hwt_function_name(x->function), hwt_function_name(y->function));
	int order =
		by_name ? by_name
			: strcmp(hwt_function_file(x->function), hwt_function_file(y->function));
	return order ? order : hwt_compare(x->function->id, y->function->id);
}

static int by_thread_weight(const void *a, const void *b)
{
	const struct hwt_thread_count *x = a, *y = b;

	if (x->instructions != y->instructions)
		return hwt_compare(y->instructions, x->instructions);
	return x->key != y->key ? hwt_compare(x->key, y->key)
				: hwt_compare(x->task.pid, y->task.pid);
}

static enum hwt_status list(struct hwt_profile *profile, struct hwt_error *err)
{
	const struct hwt_profile_counters *sum = &profile->sum;

	hwt_map_each(entry, &sum->functions)
		HWT_TRY(hwt_vec_add(&profile->functions, *(struct hwt_function_count *)entry->value,
				    err));
	hwt_map_each(entry, &sum->threads)
		HWT_TRY(hwt_vec_add(&profile->threads, *(struct hwt_thread_count *)entry->value,
				    err));
	hwt_vec_sort(&profile->functions, by_function_weight);
	hwt_vec_sort(&profile->threads, by_thread_weight);
	return HWT_OK;
}

static enum hwt_status finish(void *context, struct hwt_flow *flow, struct hwt_error *err)
{
	(void)flow;
	return list(context, err);
}

static void counters_fini(void *state)
{
	struct hwt_profile_counters *counters = state;

	hwt_map_fini(&counters->functions);
	hwt_map_fini(&counters->threads);
	hwt_arena_fini(&counters->arena);
}

struct hwt_aggregator hwt_profile_aggregator(struct hwt_profile *profile)
{
	static const struct hwt_count_ops ops = { .state_size = sizeof(struct hwt_profile_counters),
						  .merge = merge,
						  .state_fini = counters_fini,
						  .thread = count_thread,
						  .run = count_run,
						  .branch = count_branch };

	return (struct hwt_aggregator){ profile, .counts = &ops, .finish = finish };
}

static bool add_binary(struct hwt_profile_counters *counters, const struct hwt_binary *binary,
		       struct hwt_totals *totals)
{
	struct hwt_image *image = binary->image;

	hwt_vec_each(range, &binary->ranges) {
		struct hwt_run run = { { 0, image, range->from }, .mode = binary->mode };
		struct hwt_cursor code = hwt_image_code_range(
			image, range->from, range->to - range->from + HWT_BLOCK_WINDOW);

		for (struct hwt_insn insn;
		     run.size <= range->to - range->from && hwt_insn_next(&code, run.mode, &insn);
		     run.insns++)
			run.size += insn.size;
		totals->instructions += run.insns * range->times;
		if (!count_run(counters, &run, range->times))
			return false;
	}
	hwt_vec_each(edge, &binary->branches) {
		struct hwt_branch branch = { hwt_binary_flags_at(binary, edge->from),
					     { 0, edge->from == HWT_OUTSIDE ? NULL : image,
					       edge->from },
					     { 0, image, edge->to } };

		totals->branches += edge->from == HWT_OUTSIDE ? 0 : edge->times;
		if (edge->to != HWT_OUTSIDE && !count_branch(counters, &branch, edge->times))
			return false;
	}
	return true;
}

enum hwt_status hwt_profile_from_counts(struct hwt_profile *profile,
					const struct hwt_counts *counts, struct hwt_totals *totals,
					struct hwt_error *err)
{
	hwt_vec_each(binary, &counts->binaries) {
		if ((*binary)->image && !add_binary(&profile->sum, *binary, totals))
			return hwt_no_memory(err);
	}
	return list(profile, err);
}

static int by_inclusive_weight(const void *a, const void *b)
{
	uint64_t x = hwt_inclusive_instructions(a), y = hwt_inclusive_instructions(b);

	return x != y ? hwt_compare(y, x) : by_function_weight(a, b);
}

enum hwt_status hwt_profile_add_outer_frames(struct hwt_profile *profile,
					     const struct hwt_call_graph *graph,
					     struct hwt_error *err)
{
	hwt_vec_each(node, &graph->nodes) {
		struct hwt_function_count caller = { .function = (*node)->function };

		if ((*node)->inclusive.instructions &&
		    !hwt_map_get(&profile->sum.functions, caller.function->id, 0))
			HWT_TRY(hwt_vec_add(&profile->functions, caller, err));
	}
	return HWT_OK;
}

void hwt_profile_add_call_graph(struct hwt_profile *profile, const struct hwt_call_graph *graph)
{
	hwt_vec_each(function, &profile->functions)
		function->node = hwt_call_graph_node_of(graph, function->function);
	hwt_vec_sort(&profile->functions, by_inclusive_weight);
}

void hwt_profile_keep_only(struct hwt_profile *profile, const char *name)
{
	size_t kept = 0;

	hwt_vec_each(function, &profile->functions) {
		if (hwt_function_is_named(function->function, name))
			profile->functions.items[kept++] = *function;
	}
	profile->functions.count = kept;
}

void hwt_profile_fini(struct hwt_profile *profile)
{
	hwt_vec_fini(&profile->functions);
	hwt_vec_fini(&profile->threads);
	counters_fini(&profile->sum);
}
