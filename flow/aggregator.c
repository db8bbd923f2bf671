#include "flow/aggregator.h"

#include "flow/stacks/follower.h"
#include "flow/stacks/summarizer.h"

/* One worker's sink, which hands each count to every aggregator that wants it. */
struct worker {
	struct hwt_summarizer *summarizer; /* first, for hwt_summarizer_attach(); may be NULL */
	struct counter {
		const struct hwt_aggregator *aggregator;
		const struct hwt_count_ops *ops;
		void *state;
	} counters[HWT_MOST_AGGREGATORS];
	size_t counter_count;
};

struct aggregation {
	struct hwt_flow *flow;
	const struct hwt_aggregator *aggregators;
	size_t count;

	struct hwt_sink_ops ops;
	struct hwt_selection selection;
	bool wants_sideband_events;
	HWT_VEC(struct worker) workers;

	struct hwt_call_follower_options calls;
	struct hwt_summarizer_options summaries;
};

#define hwt_each_counter(c, worker)                     \
	for (struct counter * (c) = (worker)->counters; \
	     (c) < (worker)->counters + (worker)->counter_count; (c)++)

static void aggregation_fini(struct aggregation *a)
{
	hwt_vec_each(worker, &a->workers) {
		hwt_each_counter(counter, worker) {
			counter->ops->state_fini(counter->state);
			free(counter->state);
		}
		hwt_summarizer_destroy(worker->summarizer);
	}
	hwt_vec_fini(&a->workers);
}

/* ---- Counts ---- */

static bool count_thread(void *sink, const struct hwt_origin *origin, uint64_t instructions)
{
	hwt_each_counter(c, (struct worker *)sink) {
		if (c->ops->thread && !c->ops->thread(c->state, origin, instructions))
			return false;
	}
	return true;
}

static bool count_run(void *sink, const struct hwt_run *run, uint64_t times)
{
	hwt_each_counter(c, (struct worker *)sink) {
		if (c->ops->run && !c->ops->run(c->state, run, times))
			return false;
	}
	return true;
}

static bool count_range(void *sink, const struct hwt_range *range, uint64_t times)
{
	hwt_each_counter(c, (struct worker *)sink) {
		if (c->ops->range && !c->ops->range(c->state, range, times))
			return false;
	}
	return true;
}

static bool count_branch(void *sink, const struct hwt_branch *branch, uint64_t times)
{
	bool is_call_or_jump =
		!(branch->flags & (HWT_BRANCH_RETURN | HWT_BRANCH_END)) && branch->to.image;

	hwt_each_counter(c, (struct worker *)sink) {
		if (c->ops->branch && (c->ops->range || is_call_or_jump) &&
		    !c->ops->branch(c->state, branch, times))
			return false;
	}
	return true;
}

static bool count_cycles(void *sink, const struct hwt_location *where,
			 const struct hwt_cycle_sum *sum)
{
	hwt_each_counter(c, (struct worker *)sink) {
		if (c->ops->cycles && !c->ops->cycles(c->state, where, sum))
			return false;
	}
	return true;
}

static void want_counts(struct hwt_sink_ops *sink, const struct hwt_count_ops *ops)
{
	if (ops->thread)
		sink->count_thread = count_thread;
	if (ops->run)
		sink->count_run = count_run;
	if (ops->range)
		sink->count_range = count_range;
	if (ops->branch)
		sink->count_branch = count_branch;
	if (ops->cycles)
		sink->count_cycles = count_cycles;
}

/* ---- Calls ---- */

static enum hwt_status want_calls(struct aggregation *a, const struct hwt_aggregator *aggregator,
				  struct hwt_error *err)
{
	const struct hwt_call_ops *ops = aggregator->calls;
	bool has_range = a->selection.by_time && !a->selection.by_instructions &&
			 hwt_resolution_of(a->flow->recording).has_times;

	if (ops->wants_every_call && a->count > 1)
		return hwt_fail(err, HWT_ERR_USAGE, "a pass for every call cannot be shared");
	hwt_summarizer_attach(&a->ops, a->flow->options.has_inline);
	if (ops->run) {
		a->calls.observers.want_runs = true;
		a->ops.by_function = false;
		a->ops.transfers = NULL;
	}
	a->calls.observers.items[a->calls.observers.count++] =
		(struct hwt_call_observer){ ops, aggregator->context };
	a->ops.ignores_times = ops->ignores_times && a->count == 1;
	a->ops.hw_events |= ops->hw_events;
	a->calls.observers.has_watchers |= !!ops->watches;
	a->calls.observers.want_unselected_calls |= ops->wants_unselected_calls;
	if (ops->wants_every_call) {
		a->summaries.every_call_from = has_range ? a->selection.from : 0;
		a->summaries.needs_events = a->flow->options.has_inline || ops->run ||
					    (ops->hw_events & HWT_HW_EVENTS_CYCLES);
		a->calls.last_time =
			has_range && !ops->wants_unselected_calls ? a->selection.until : UINT64_MAX;
	}
	if (ops->wants_lead_in && has_range)
		a->selection.from = 0;
	return HWT_OK;
}

/* ---- The pass ---- */

static enum hwt_status add_worker(struct aggregation *a, struct hwt_error *err)
{
	HWT_TRY(hwt_vec_add(&a->workers, (struct worker){ 0 }, err));

	struct worker *worker = &a->workers.items[a->workers.count - 1];
	for (size_t i = 0; i < a->count; i++) {
		const struct hwt_count_ops *ops = a->aggregators[i].counts;
		void *state = ops ? calloc(1, ops->state_size) : NULL;

		if (ops && !state)
			return hwt_no_memory(err);
		if (ops)
			worker->counters[worker->counter_count++] =
				(struct counter){ &a->aggregators[i], ops, state };
	}
	if (a->calls.observers.count &&
	    !(worker->summarizer = hwt_summarizer_create(&a->summaries)))
		return hwt_no_memory(err);
	return HWT_OK;
}

static enum hwt_status prepare(struct aggregation *a, struct hwt_error *err)
{
	const struct hwt_flow *flow = a->flow;

	a->selection = flow->options.selection;
	a->calls = (struct hwt_call_follower_options){ flow, .last_time = UINT64_MAX };
	a->summaries = (struct hwt_summarizer_options){
		.recording = flow->recording,
		.observers = &a->calls.observers,
		.has_one_stream = flow->plan.streams.list.count == 1,
		.has_inline = flow->options.has_inline,
		.every_call_from = UINT64_MAX,
	};
	for (size_t i = 0; i < a->count; i++) {
		a->wants_sideband_events |= !!a->aggregators[i].sideband_event;
		if (a->aggregators[i].counts)
			want_counts(&a->ops, a->aggregators[i].counts);
		if (a->aggregators[i].calls)
			HWT_TRY(want_calls(a, &a->aggregators[i], err));
	}

	/* The one more is for the ranges that cross from a segment into the next. */
	while (a->workers.count <= flow->options.jobs)
		HWT_TRY(add_worker(a, err));
	return HWT_OK;
}

static enum hwt_status report_sideband_event(const struct aggregation *a,
					     const struct hwt_pass_item *item,
					     struct hwt_error *err)
{
	for (const struct hwt_aggregator *to = a->aggregators; to < a->aggregators + a->count;
	     to++) {
		if (to->sideband_event)
			HWT_TRY(to->sideband_event(to->context, item->sideband_event, &item->origin,
						   err));
	}
	return HWT_OK;
}

static enum hwt_status run_pass(struct aggregation *a, struct hwt_resolution *resolution,
				struct hwt_error *err)
{
	struct hwt_call_follower *follower HWT_CLEANUP(hwt_call_follower_destroy) = NULL;
	struct hwt_pass *pass HWT_CLEANUP(hwt_pass_destroy) = NULL;
	bool has_calls = a->calls.observers.count;
	const struct hwt_pass_options options = {
		.ops = &a->ops,
		.states = a->workers.items,
		.state_size = sizeof(struct worker),
		.selection = &a->selection,
		.wants_sideband_events = has_calls || a->wants_sideband_events,
		.wants_absences = has_calls,
		.is_of_shard = a->aggregators->is_of_shard,
	};

	if (has_calls && !(follower = hwt_call_follower_create(&a->calls, resolution)))
		return hwt_no_memory(err);
	HWT_TRY(hwt_pass_create(a->flow, &options, &pass, err));
	for (struct hwt_pass_item item = { .kind = HWT_PASS_OUTPUT }; item.kind != HWT_PASS_END;) {
		HWT_TRY(hwt_pass_next(pass, &item, err));
		if (item.kind == HWT_PASS_SIDEBAND_EVENT)
			HWT_TRY(report_sideband_event(a, &item, err));
		if (follower)
			HWT_TRY(hwt_call_follower_take(follower, &item, err));
	}
	return HWT_OK;
}

static enum hwt_status merge(const struct worker *worker, struct hwt_resolution *resolution,
			     struct hwt_error *err)
{
	for (size_t i = 0; i < worker->counter_count; i++) {
		const struct counter *counter = &worker->counters[i];

		HWT_TRY(counter->ops->merge(counter->aggregator->context, counter->state, err));
	}
	if (worker->summarizer)
		hwt_resolution_merge(resolution, &worker->summarizer->resolution);
	return HWT_OK;
}

enum hwt_status hwt_aggregate(struct hwt_flow *flow, const struct hwt_aggregator *aggregators,
			      size_t count, struct hwt_error *err)
{
	struct aggregation a HWT_CLEANUP(aggregation_fini) = { flow, aggregators, count,
							       .workers.count = 0 };
	struct hwt_resolution resolution = hwt_resolution_of(flow->recording);

	if (count > HWT_MOST_AGGREGATORS)
		return hwt_fail(err, HWT_ERR_USAGE, "too many aggregators for one pass");
	HWT_TRY(prepare(&a, err));
	HWT_TRY(run_pass(&a, &resolution, err));
	hwt_vec_each(worker, &a.workers)
		HWT_TRY(merge(worker, &resolution, err));
	flow->summary.resolution = resolution;
	for (size_t i = 0; i < count; i++) {
		if (aggregators[i].finish)
			HWT_TRY(aggregators[i].finish(aggregators[i].context, flow, err));
	}
	return HWT_OK;
}

enum hwt_status hwt_aggregate_selection(struct hwt_flow *flow,
					const struct hwt_selection *selection,
					struct hwt_aggregator aggregator, struct hwt_error *err)
{
	const struct hwt_flow_options own = flow->options;

	flow->options.selection = *selection;
	flow->options.per_thread = false;

	enum hwt_status status = hwt_aggregate_one(flow, aggregator, err);
	flow->options = own;
	return status;
}
