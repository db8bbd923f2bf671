#include "analysis/latency.h"

#include "base/causes.h"
#include "symbols/naming.h"

enum hwt_status hwt_choose_sort(const struct hwt_recording *recording, enum hwt_sort *sort,
				struct hwt_error *err)
{
	bool has_times = hwt_resolution_of(recording).has_times;

	if (*sort == HWT_SORT_DEFAULT)
		*sort = has_times && !recording->emulator ? HWT_SORT_TIME : HWT_SORT_INSTRUCTIONS;
	if (*sort == HWT_SORT_TIME && !has_times)
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_CANNOT_SORT,
				    "sorting by %s does not apply to %s: %s", "time",
				    recording->input.path, "its trace has no timestamps");
	if (*sort == HWT_SORT_CYCLES && !hwt_metadata_has_cycles(&recording->metadata))
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_CANNOT_SORT,
				    "sorting by %s does not apply to %s: %s", "cycles",
				    recording->input.path, HWT_NO_CYCLES);
	return HWT_OK;
}

static int by_slowness(const void *a, const void *b)
{
	const struct hwt_slow_call *first = a, *second = b;
	const struct hwt_measured_call *x = &first->call, *y = &second->call;

	if (first->slowness != second->slowness)
		return hwt_compare(second->slowness, first->slowness);
	if (x->start != y->start)
		return hwt_compare(x->start, y->start);
	if (x->task.tid != y->task.tid)
		return hwt_compare(x->task.tid, y->task.tid);
	return hwt_compare(x->first_instruction + x->cost.instructions,
			   y->first_instruction + y->cost.instructions);
}

static void keep_slowest(struct hwt_latency *latency)
{
	hwt_vec_sort(&latency->slowest, by_slowness);
	latency->slowest.count = hwt_min(latency->slowest.count, latency->most_slowest);
	latency->has_last_kept = latency->slowest.count;
	if (latency->has_last_kept)
		latency->last_kept = latency->slowest.items[latency->slowest.count - 1];
}

static enum hwt_status measure(struct hwt_latency *latency, const struct hwt_call_thread *thread,
			       const struct hwt_ended_call *ended, struct hwt_error *err)
{
	uint64_t slowness = hwt_slowness(&ended->cost, latency->sort);

	latency->shortest = latency->whole++ ? hwt_min(latency->shortest, slowness) : slowness;
	latency->buckets[slowness ? 64 - __builtin_clzll(slowness) : 0]++;
	latency->total = hwt_cost_plus(latency->total, ended->cost);
	if (latency->slowest.count > 2 * latency->most_slowest)
		keep_slowest(latency);

	const struct hwt_slow_call slow = { slowness, hwt_measure_call(thread, ended) };
	if (latency->wants_median)
		HWT_TRY(hwt_median_add(&latency->all, &slow, err));
	if (latency->has_last_kept && by_slowness(&slow, &latency->last_kept) > 0)
		return HWT_OK;
	return hwt_vec_add(&latency->slowest, slow, err);
}

static bool watches(const void *context, const struct hwt_function *function)
{
	return hwt_function_is_named(function, ((const struct hwt_latency *)context)->name);
}

static enum hwt_status take_call(void *context, const struct hwt_call_thread *thread,
				 const struct hwt_ended_call *ended, struct hwt_error *err)
{
	struct hwt_latency *latency = context;

	if (ended->is_whole)
		return measure(latency, thread, ended, err);
	latency->cut++;
	return HWT_OK;
}

static enum hwt_status finish(void *context, struct hwt_flow *flow, struct hwt_error *err)
{
	struct hwt_latency *latency = context;

	latency->has_times = flow->summary.resolution.has_times;
	keep_slowest(latency);
	return hwt_median_find(&latency->all, &latency->median, err);
}

struct hwt_aggregator hwt_latency_aggregator(struct hwt_latency *latency)
{
	static const struct hwt_call_ops ops = { .watches = watches,
						 .watched = take_call,
						 .hw_events = HWT_HW_EVENTS_CYCLES };

	return (struct hwt_aggregator){ latency, .calls = &ops, .finish = finish };
}

void hwt_latency_fini(struct hwt_latency *latency)
{
	hwt_vec_fini(&latency->slowest);
	hwt_median_fini(&latency->all);
}
