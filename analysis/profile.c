#include "analysis/profile.h"

#include "symbols/naming.h"
#include "symbols/scope.h"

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
	struct hwt_profile_counters *counters = state;

	/* One function may fall through into the next. */
	for (struct hwt_run run = *whole; run.insns;) {
		struct hwt_symbolized found = hwt_symbolize(run.start.image, run.start.offset);
		struct hwt_function_count *function = function_for(counters, found.function);
		struct hwt_run part = run;

		part.insns = hwt_run_advance_to(&run, found.until);
		part.size -= run.size;
		if (!function ||
		    !hwt_run_counts_add(&counters->runs, found.function, &part, times) ||
		    !hwt_entries_add_run(&counters->entries, &part, found, times))
			return false;
		function->instructions += part.insns * times;
	}
	return true;
}

static bool count_thread(void *state, const struct hwt_origin *origin, uint64_t instructions)
{
	return add_to_thread(state, &(struct hwt_thread_count){
					    origin->task, hwt_thread_key(origin), instructions });
}

/* A call is an entry at the first instruction: by any call, or by a jump from outside. */
static bool is_call(const struct hwt_branch *branch, struct hwt_symbolized to)
{
	const struct hwt_symbol *symbol = to.function->symbol;

	return to.is_entry &&
	       (branch->flags & HWT_BRANCH_CALL ||
		hwt_whole_image(branch->from.image) != hwt_whole_image(branch->to.image) ||
		branch->from.offset < symbol->start || branch->from.offset >= symbol->end);
}

static bool add_calls(struct hwt_profile_counters *counters, const struct hwt_function *called,
		      uint64_t times)
{
	struct hwt_function_count *function = function_for(counters, called);

	if (function)
		function->calls += times;
	return function;
}

static bool count_branch(void *state, const struct hwt_branch *branch, uint64_t times)
{
	struct hwt_profile_counters *counters = state;
	struct hwt_symbolized to = hwt_symbolize(branch->to.image, branch->to.offset);

	return hwt_entries_add_branch(&counters->entries, &branch->to, to, times) &&
	       (!is_call(branch, to) || add_calls(counters, to.function, times));
}

/* ---- The same for the source's functions ---- */

/* An inlined copy is called as often as its entry point runs, less the jumps there from inside. */
static bool count_source_run(void *state, const struct hwt_run *whole, uint64_t times)
{
	struct hwt_profile_counters *counters = state;

	for (struct hwt_run run = *whole; run.insns;) {
		struct hwt_symbolized found =
			hwt_symbolize_frame(run.start.image, run.start.offset);

		if (!hwt_entries_add_run(&counters->entries, &run, found, times))
			return false;
		hwt_run_advance_to(&run, found.until);
	}
	for (struct hwt_run run = *whole; run.insns;) {
		struct hwt_scoped found = hwt_scope_at(run.start.image, run.start.offset);
		uint64_t start = run.start.offset, insns = hwt_run_advance_to(&run, found.until);

		for (const struct hwt_scope *scope = found.scope; scope; scope = scope->caller) {
			struct hwt_function_count *function = function_for(state, scope->function);

			if (!function)
				return false;
			function->instructions += scope == found.scope ? insns * times : 0;
			function->is_inlined |= !!scope->caller;
			if (scope->caller && !scope->is_continuation && scope->entry >= start &&
			    scope->entry < run.start.offset)
				function->calls += times;
		}
	}
	return true;
}

static bool count_source_branch(void *state, const struct hwt_branch *branch, uint64_t times)
{
	const struct hwt_scope *from = hwt_scope_at(branch->from.image, branch->from.offset).scope;
	const struct hwt_scope *to = hwt_scope_at(branch->to.image, branch->to.offset).scope;
	struct hwt_symbolized frame = hwt_symbolize_frame(branch->to.image, branch->to.offset);
	bool is_jump = !(branch->flags & (HWT_BRANCH_CALL | HWT_BRANCH_RETURN));
	struct hwt_profile_counters *counters = state;

	if (!hwt_entries_add_branch(&counters->entries, &branch->to, frame, times))
		return false;
	for (; to->caller; to = to->caller) {
		if (is_jump && hwt_scope_starts_at(to, branch->to.offset) &&
		    hwt_scope_holds(to, from) && !add_calls(state, to->function, -times))
			return false;
	}

	bool continues = (to->is_continuation && from->function == to->function) ||
			 (is_jump && hwt_scope_holds(to, from));
	return continues || !is_call(branch, frame) || add_calls(state, to->function, times);
}

/* ---- The profile ---- */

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
		function->is_inlined |= more->is_inlined;
	}
	if (!hwt_run_counts_merge(&sum->runs, &part->runs) ||
	    !hwt_entries_merge(&sum->entries, &part->entries))
		return hwt_no_memory(err);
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

static enum hwt_status add_calls_without_branch(struct hwt_profile *profile, struct hwt_error *err)
{
	hwt_map_each(item, &profile->sum.entries.by_function) {
		const struct hwt_entry *entry = item->value;
		const struct hwt_function *function = entry->function;
		uint64_t calls = hwt_calls_without_branch(&profile->sum.entries, entry);

		if (!calls)
			continue;
		if (profile->has_inline) {
			const struct hwt_scope *scope =
				hwt_scope_at(entry->image, function->symbol->start).scope;

			while (scope->caller)
				scope = scope->caller;
			function = scope->function;
		}
		if (!add_calls(&profile->sum, function, calls))
			return hwt_no_memory(err);
	}
	return HWT_OK;
}

static enum hwt_status list(struct hwt_profile *profile, struct hwt_error *err)
{
	const struct hwt_profile_counters *sum = &profile->sum;

	HWT_TRY(add_calls_without_branch(profile, err));
	hwt_map_each(entry, &sum->functions) {
		struct hwt_function_count function = *(struct hwt_function_count *)entry->value;

		/* The trace may end between a jump to an inlined entry point and its running. */
		if (function.is_inlined && (int64_t)function.calls < 0)
			function.calls = 0;
		HWT_TRY(hwt_vec_add(&profile->functions, function, err));
	}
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
	hwt_run_counts_fini(&counters->runs);
	hwt_entries_fini(&counters->entries);
	hwt_arena_fini(&counters->arena);
}

static const struct hwt_count_ops *ops_of(const struct hwt_profile *profile)
{
	static const struct hwt_count_ops ops[] = {
		{ sizeof(struct hwt_profile_counters), merge, counters_fini, count_thread,
		  .run = count_run, .branch = count_branch },
		{ sizeof(struct hwt_profile_counters), merge, counters_fini, count_thread,
		  .run = count_source_run, .branch = count_source_branch },
	};

	return &ops[profile->has_inline];
}

struct hwt_aggregator hwt_profile_aggregator(struct hwt_profile *profile)
{
	return (struct hwt_aggregator){ profile, .counts = ops_of(profile), .finish = finish };
}

static bool add_binary(struct hwt_profile *profile, const struct hwt_binary *binary,
		       struct hwt_totals *totals)
{
	const struct hwt_count_ops *ops = ops_of(profile);
	struct hwt_image *image = binary->image;

	hwt_vec_each(range, &binary->ranges) {
		struct hwt_run run = { { 0, image, range->from }, .mode = range->mode };
		struct hwt_cursor code = hwt_image_code_range(
			image, range->from, range->to - range->from + HWT_BLOCK_WINDOW);

		for (struct hwt_insn insn;
		     run.size <= range->to - range->from && hwt_insn_next(&code, run.mode, &insn);
		     run.insns++)
			run.size += insn.size;
		totals->instructions += run.insns * range->times;
		if (!ops->run(&profile->sum, &run, range->times))
			return false;
	}
	hwt_vec_each(edge, &binary->branches) {
		struct hwt_branch branch = { hwt_binary_flags_at(binary, edge->from),
					     { 0, edge->from == HWT_OUTSIDE ? NULL : image,
					       edge->from },
					     { 0, image, edge->to } };

		totals->branches += edge->from == HWT_OUTSIDE ? 0 : edge->times;
		if (edge->to != HWT_OUTSIDE && !ops->branch(&profile->sum, &branch, edge->times))
			return false;
	}
	return true;
}

enum hwt_status hwt_profile_from_counts(struct hwt_profile *profile,
					const struct hwt_counts *counts, struct hwt_totals *totals,
					struct hwt_error *err)
{
	hwt_vec_each(binary, &counts->binaries) {
		if ((*binary)->image && !add_binary(profile, *binary, totals))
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

const struct hwt_function *hwt_profile_find_inlined(const struct hwt_profile *profile,
						    uint64_t total, unsigned *percent)
{
	const unsigned least_share = 10, least_inlined = 30;

	hwt_vec_each(busy, &profile->functions) {
		if (!busy->instructions || busy->instructions < total / 100 * least_share)
			continue;

		uint64_t inlined =
			hwt_inlined_instructions(&profile->sum.runs, busy->function, total);
		*percent = (unsigned)(100 * (double)inlined / (double)busy->instructions);
		if (*percent >= least_inlined)
			return busy->function;
	}
	return NULL;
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
