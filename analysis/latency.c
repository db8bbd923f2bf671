#include "analysis/latency.h"

#define MOST_SUGGESTIONS 5

static int by_slowness(const void *a, const void *b)
{
	const struct hwt_slow_call *x = a, *y = b;
	uint64_t x_time = hwt_cost_time(&x->cost), y_time = hwt_cost_time(&y->cost);

	if (x_time != y_time)
		return hwt_compare(y_time, x_time);
	return x->start != y->start ? hwt_compare(x->start, y->start)
				    : hwt_compare(x->task.tid, y->task.tid);
}

static void keep_slowest(struct hwt_latency *latency)
{
	hwt_vec_sort(&latency->slowest, by_slowness);
	latency->slowest.count = hwt_min(latency->slowest.count, latency->most_slowest);
	if (latency->slowest.count)
		latency->bar =
			hwt_cost_time(&latency->slowest.items[latency->slowest.count - 1].cost);
}

static enum hwt_status on_leave(void *context, struct hwt_caller *thread,
				const struct hwt_cost *cost, enum hwt_visibility how,
				struct hwt_error *err)
{
	struct hwt_latency *latency = context;
	const struct hwt_functions *functions = &latency->calls.keeper.functions;
	const struct hwt_call *call = hwt_current_call(thread);
	size_t number = hwt_function_number(functions, call->function);
	uint64_t time = hwt_cost_time(cost);

	HWT_TRY(hwt_stack_keeper_check(&latency->calls.keeper, err));
	for (size_t next; (next = latency->matches.count) <= number;)
		HWT_TRY(hwt_vec_add(
			&latency->matches,
			hwt_function_is_named(functions->list.items[next], latency->name), err));
	if (!latency->matches.items[number])
		return HWT_OK;
	if (call->entry != HWT_SEEN || how != HWT_SEEN) {
		latency->cut++;
		return HWT_OK;
	}
	latency->shortest = latency->whole++ ? hwt_min(latency->shortest, time) : time;
	latency->buckets[time ? 64 - __builtin_clzll(time) : 0]++;
	hwt_cost_add(&latency->total, cost);
	if (latency->slowest.count > 2 * latency->most_slowest)
		keep_slowest(latency);
	if (time < latency->bar)
		return HWT_OK;
	return hwt_vec_add(&latency->slowest,
			   ((struct hwt_slow_call){ call->start, *cost, thread->origin->task }),
			   err);
}

static enum hwt_status explain_absence(const struct hwt_latency *latency, struct hwt_error *err)
{
	struct hwt_buffer similar HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	size_t count = 0;

	hwt_vec_each(function, &latency->calls.keeper.functions.list) {
		const char *label = hwt_function_label(*function);

		if (strcasestr(label, latency->name) && count++ < MOST_SUGGESTIONS)
			hwt_buffer_item(&similar, label);
	}
	return hwt_fail(err, HWT_ERR_CORRUPT, "no function named '%s' ran; %s%s", latency->name,
			count ? "these did: "
			      : "it may have been inlined. `hwtrace report` lists those that did",
			hwt_buffer_string(&similar));
}

enum hwt_status hwt_latency_measure(struct hwt_latency *latency, struct hwt_flow *flow,
				    struct hwt_error *err)
{
	const struct hwt_call_watcher watcher = { .context = latency, .leave = on_leave };

	HWT_TRY(hwt_calls_follow(&latency->calls, flow, &watcher, err));
	keep_slowest(latency);
	return latency->whole || latency->cut || !flow->summary.totals.instructions
		       ? HWT_OK
		       : explain_absence(latency, err);
}

void hwt_latency_fini(struct hwt_latency *latency)
{
	hwt_calls_fini(&latency->calls);
	hwt_vec_fini(&latency->slowest);
	hwt_vec_fini(&latency->matches);
}
