#include "analysis/profile.h"

/* One worker's counts. */
struct tally {
	struct hwt_map functions, threads;
	struct hwt_arena arena;
};

static struct hwt_function_count *function_for(struct tally *tally,
					       const struct hwt_function *function)
{
	struct hwt_function_count *count =
		hwt_map_obtain(&tally->functions, function->id, 0, &tally->arena, sizeof(*count));

	if (count)
		count->function = function;
	return count;
}

static bool add_to_thread(struct tally *tally, const struct hwt_thread_count *more)
{
	struct hwt_thread_count *thread =
		hwt_map_obtain(&tally->threads, more->key, (uint32_t)more->task.pid, &tally->arena,
			       sizeof(*thread));

	if (!thread)
		return false;
	if (!thread->instructions || more->task.since > thread->task.since)
		thread->task = more->task;
	thread->key = more->key;
	thread->instructions += more->instructions;
	return true;
}

static bool count_run(void *sink, const struct hwt_run *whole, uint64_t times)
{
	/* One function may fall through into the next. */
	for (struct hwt_run run = *whole; run.insns;) {
		struct hwt_symbolized found = hwt_symbolize(run.start.image, run.start.offset);
		struct hwt_function_count *function = function_for(sink, found.function);

		if (!function)
			return false;
		function->instructions += hwt_run_advance_to(&run, found.until) * times;
	}
	return true;
}

static bool count_thread(void *sink, const struct hwt_origin *origin, uint64_t instructions)
{
	return add_to_thread(sink, &(struct hwt_thread_count){ origin->task, hwt_thread_key(origin),
							       instructions });
}

/* A call is an entry at the first instruction: by any call, or by a jump from outside. */
static bool count_branch(void *sink, const struct hwt_branch *branch, uint64_t times)
{
	struct hwt_symbolized to = hwt_symbolize(branch->to.image, branch->to.offset);
	const struct hwt_symbol *symbol = to.function->symbol;

	if (!to.is_entry)
		return true;
	if (!(branch->flags & HWT_BRANCH_CALL) &&
	    hwt_whole_image(branch->from.image) == hwt_whole_image(branch->to.image) &&
	    branch->from.offset >= symbol->start && branch->from.offset < symbol->end)
		return true;

	struct hwt_function_count *function = function_for(sink, to.function);
	if (function)
		function->calls += times;
	return function;
}

static enum hwt_status add_tally(struct tally *sum, const struct tally *part, struct hwt_error *err)
{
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

static enum hwt_status list(struct hwt_profile *profile, const struct tally *sum,
			    struct hwt_error *err)
{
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

static enum hwt_status collect(struct hwt_profile *profile, struct hwt_flow *flow,
			       struct tally *tallies, struct hwt_error *err)
{
	static const struct hwt_sink_ops ops = { .count_thread = count_thread,
						 .count_run = count_run,
						 .count_branch = count_branch };
	struct hwt_sink sink = { .ops = &ops, .states = tallies, .state_size = sizeof(*tallies) };
	struct tally *sum = &tallies[flow->options.jobs];

	HWT_TRY(hwt_flow_run(flow, &sink, err));
	for (struct tally *part = tallies; part < sum; part++)
		HWT_TRY(add_tally(sum, part, err));
	return list(profile, sum, err);
}

static void tally_fini(struct tally *tally)
{
	hwt_map_fini(&tally->functions);
	hwt_map_fini(&tally->threads);
	hwt_arena_fini(&tally->arena);
}

enum hwt_status hwt_profile_collect(struct hwt_profile *profile, struct hwt_flow *flow,
				    struct hwt_error *err)
{
	struct tally *tallies = calloc(flow->options.jobs + 1, sizeof(*tallies));

	if (!tallies)
		return hwt_no_memory(err);

	enum hwt_status status = collect(profile, flow, tallies, err);
	for (unsigned i = 0; i <= flow->options.jobs; i++)
		tally_fini(&tallies[i]);
	free(tallies);
	return status;
}

static bool add_binary(struct tally *tally, const struct hwt_binary *binary,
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
		if (!count_run(tally, &run, range->times))
			return false;
	}
	hwt_vec_each(edge, &binary->branches) {
		struct hwt_branch branch = { hwt_binary_flags_at(binary, edge->from),
					     { 0, edge->from == HWT_OUTSIDE ? NULL : image,
					       edge->from },
					     { 0, image, edge->to } };

		totals->branches += edge->from == HWT_OUTSIDE ? 0 : edge->times;
		if (edge->to != HWT_OUTSIDE && !count_branch(tally, &branch, edge->times))
			return false;
	}
	return true;
}

enum hwt_status hwt_profile_from_counts(struct hwt_profile *profile,
					const struct hwt_counts *counts, struct hwt_totals *totals,
					struct hwt_error *err)
{
	struct tally tally HWT_CLEANUP(tally_fini) = { 0 };

	hwt_vec_each(binary, &counts->binaries) {
		if ((*binary)->image && !add_binary(&tally, *binary, totals))
			return hwt_no_memory(err);
	}
	return list(profile, &tally, err);
}

static int by_inclusive_weight(const void *a, const void *b)
{
	uint64_t x = hwt_inclusive_instructions(a), y = hwt_inclusive_instructions(b);

	return x != y ? hwt_compare(y, x) : by_function_weight(a, b);
}

void hwt_profile_add_kin(struct hwt_profile *profile, const struct hwt_call_graph *call_graph)
{
	hwt_vec_each(function, &profile->functions)
		function->kin = hwt_call_graph_node_of(call_graph, function->function);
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
}
