#include "output/profile.h"

#include "output/words.h"

/* One worker's counts. */
struct tally {
	struct hwt_map functions, threads;
	struct hwt_arena arena;
};

static struct hwt_function_count *function_for(struct tally *tally, struct hwt_image *image,
					       struct hwt_symbol *symbol)
{
	struct hwt_function_count *function =
		hwt_map_obtain(&tally->functions, (uintptr_t)hwt_whole_image(image),
			       (uintptr_t)symbol, &tally->arena, sizeof(*function));

	if (function) {
		function->image = hwt_whole_image(image);
		function->symbol = symbol;
	}
	return function;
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

static bool count_run(void *sink, const struct hwt_origin *origin, const struct hwt_run *whole,
		      uint64_t times)
{
	struct hwt_thread_count thread = { origin->task, hwt_thread_key(origin),
					   whole->insns * times };

	/* One function may fall through into the next. */
	for (struct hwt_run run = *whole; run.insns;) {
		uint64_t until;
		struct hwt_symbol *symbol =
			hwt_image_symbol(run.start.image, run.start.offset, &until);
		struct hwt_function_count *function = function_for(sink, run.start.image, symbol);

		if (!function)
			return false;
		function->instructions += hwt_run_advance_to(&run, until) * times;
	}
	return add_to_thread(sink, &thread);
}

/* A call is an entry at the first instruction: by any call, or by a jump from outside. */
static bool count_branch(void *sink, const struct hwt_branch *branch, uint64_t times)
{
	struct hwt_symbol *symbol = hwt_image_symbol(branch->to.image, branch->to.offset, NULL);

	if (!symbol || symbol->start != branch->to.offset)
		return true;
	if (!(branch->flags & HWT_BRANCH_CALL) &&
	    hwt_whole_image(branch->from.image) == hwt_whole_image(branch->to.image) &&
	    branch->from.offset >= symbol->start && branch->from.offset < symbol->end)
		return true;

	struct hwt_function_count *function = function_for(sink, branch->to.image, symbol);
	if (function)
		function->calls += times;
	return function;
}

static enum hwt_status add_tally(struct tally *sum, const struct tally *part, struct hwt_error *err)
{
	hwt_map_each(entry, &part->functions) {
		const struct hwt_function_count *more = entry->value;
		struct hwt_function_count *function = function_for(sum, more->image, more->symbol);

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

const char *hwt_function_name(const struct hwt_function_count *function)
{
	return function->symbol ? hwt_symbol_name(function->symbol) : HWT_UNKNOWN;
}

const char *hwt_function_file(const struct hwt_function_count *function)
{
	return function->image ? function->image->path : HWT_UNKNOWN;
}

static int by_function_weight(const void *a, const void *b)
{
	const struct hwt_function_count *x = a, *y = b;

	if (x->instructions != y->instructions)
		return hwt_compare(y->instructions, x->instructions);
	if (x->calls != y->calls)
		return hwt_compare(y->calls, x->calls);

	int by_name = strcmp(hwt_function_name(x), hwt_function_name(y));
	return by_name ? by_name : strcmp(hwt_function_file(x), hwt_function_file(y));
}

static int by_thread_weight(const void *a, const void *b)
{
	const struct hwt_thread_count *x = a, *y = b;

	if (x->instructions != y->instructions)
		return hwt_compare(y->instructions, x->instructions);
	return x->key != y->key ? hwt_compare(x->key, y->key)
				: hwt_compare(x->task.pid, y->task.pid);
}

static enum hwt_status collect(struct hwt_profile *profile, struct hwt_flow *flow,
			       struct tally *tallies, struct hwt_error *err)
{
	static const struct hwt_sink_ops ops = { .count_run = count_run,
						 .count_branch = count_branch };
	struct hwt_sink sink = { .ops = &ops, .states = tallies, .state_size = sizeof(*tallies) };
	struct tally *sum = &tallies[flow->options.jobs];

	HWT_TRY(hwt_flow_run(flow, &sink, err));
	for (struct tally *part = tallies; part < sum; part++)
		HWT_TRY(add_tally(sum, part, err));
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

enum hwt_status hwt_profile_collect(struct hwt_profile *profile, struct hwt_flow *flow,
				    struct hwt_error *err)
{
	struct tally *tallies = calloc(flow->options.jobs + 1, sizeof(*tallies));

	if (!tallies)
		return hwt_no_memory(err);

	enum hwt_status status = collect(profile, flow, tallies, err);
	for (unsigned i = 0; i <= flow->options.jobs; i++) {
		hwt_map_fini(&tallies[i].functions);
		hwt_map_fini(&tallies[i].threads);
		hwt_arena_fini(&tallies[i].arena);
	}
	free(tallies);
	return status;
}

void hwt_profile_fini(struct hwt_profile *profile)
{
	hwt_vec_fini(&profile->functions);
	hwt_vec_fini(&profile->threads);
}
