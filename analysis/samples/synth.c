#include "analysis/samples/synth.h"

#include "base/causes.h"
#include "base/numbers.h"

struct hwt_synth_thread {
	uint64_t unsampled;  /* instructions since its last sample */
	uint64_t due;	     /* the time of its next, if the period is a time */
	uint64_t cycles_due; /* the same for a sample of cycles */
	struct hwt_ipc_meter meter;
	struct hwt_thread_stack stack;
};

enum hwt_status hwt_synth_init(struct hwt_synth *synth, struct hwt_flow *flow,
			       const struct hwt_itrace *itrace, struct hwt_error *err)
{
	bool has_stacks = itrace->stack_depth || itrace->branch_count;
	const struct hwt_flow_cursor_options options = {
		.wants_runs = itrace->unit || has_stacks || itrace->wants_ipc,
		.hw_events =
			itrace->hw_events |
			(itrace->wants_ipc || itrace->samples_cycles ? HWT_HW_EVENTS_CYCLES : 0),
		.wants_absences = has_stacks && !flow->options.per_thread,
		.wants_context = itrace->stack_depth,
	};

	synth->flow = flow;
	synth->itrace = itrace;
	synth->stacks.stack_depth = itrace->stack_depth;
	synth->stacks.branch_count = itrace->branch_count;
	synth->to_skip = itrace->skip;
	synth->sample.user_only = flow->recording->metadata.user_only;
	HWT_TRY(hwt_thread_stacks_init(&synth->stacks, flow, err));
	return hwt_flow_cursor_create(flow, &options, &synth->cursor, err);
}

void hwt_synth_fini(struct hwt_synth *synth)
{
	hwt_flow_cursor_destroy(&synth->cursor);
	hwt_vec_each(thread, &synth->threads)
		hwt_thread_stack_fini(&thread->stack);
	hwt_vec_fini(&synth->threads);
	hwt_thread_stacks_fini(&synth->stacks);
	hwt_sample_fini(&synth->sample);
	hwt_vec_fini(&synth->core_ratios);
}

/* Counts a sample, and says whether it is past those that are to be skipped. */
static bool count_sample(struct hwt_synth *synth)
{
	bool is_skipped = synth->to_skip;

	synth->to_skip -= is_skipped;
	synth->made += !is_skipped;
	return !is_skipped;
}

static void start_sample(struct hwt_sample *sample, const struct hwt_hw_event *hw_event,
			 struct hwt_location ip, uint64_t period)
{
	sample->name = hw_event ? NULL : "instructions";
	sample->hw_event = hw_event;
	sample->is_of_cycles = false;
	sample->ipc = (struct hwt_ipc){ 0 };
	sample->ip = ip;
	sample->period = period;
	sample->frames.count = sample->last_branches.count = 0;
}

/* Whether `time` has reached `*due`, which then moves to the start of the next period. */
static bool is_due(const struct hwt_itrace *itrace, uint64_t *due, uint64_t time)
{
	if (time < *due)
		return false;
	*due = time - time % itrace->period + hwt_min(itrace->period, ~time);
	return true;
}

/* How many instructions pass before the next that is sampled. */
static uint64_t distance_to_sample(const struct hwt_itrace *itrace, struct hwt_synth_thread *thread,
				   uint64_t time)
{
	if (itrace->unit == HWT_PERIOD_INSTRUCTIONS)
		return itrace->period - thread->unsampled - 1;
	return is_due(itrace, &thread->due, time) ? 0 : UINT64_MAX;
}

/* Consumes the current run up to its next sample. False if it has no more. */
static bool sample_run(struct hwt_synth *synth)
{
	struct hwt_synth_thread *thread = &synth->threads.items[synth->event.thread];
	struct hwt_run *run = &synth->event.run;

	for (uint64_t distance;
	     synth->itrace->samples_instructions && run->insns &&
	     (distance = distance_to_sample(synth->itrace, thread, synth->event.origin->time)) <
		     run->insns;) {
		hwt_run_advance(run, distance);
		start_sample(&synth->sample, NULL, run->start, thread->unsampled + distance + 1);
		hwt_run_advance(run, 1);
		thread->unsampled = 0;
		if (count_sample(synth))
			return true;
	}
	thread->unsampled += run->insns;
	return false;
}

/* Cycles are known only where a count comes, so that is where a sample is made, once one is due. */
static bool sample_cycles(struct hwt_synth *synth, struct hwt_synth_thread *thread)
{
	const struct hwt_itrace *itrace = synth->itrace;
	const struct hwt_hw_event *count = &synth->event.hw_event;
	struct hwt_ipc_meter *meter = &thread->meter;
	uint64_t instructions =
		meter->total.instructions - meter->reported[HWT_IPC_OF_CYCLES].instructions;

	if (!itrace->samples_cycles || !count->value)
		return false;
	if (itrace->unit == HWT_PERIOD_INSTRUCTIONS
		    ? itrace->period > 1 && instructions < itrace->period
		    : !is_due(itrace, &thread->cycles_due, synth->event.origin->time))
		return false;

	struct hwt_ipc ipc = hwt_ipc_meter_read(meter, HWT_IPC_OF_CYCLES, 0);
	start_sample(&synth->sample, NULL, count->where, ipc.cycles);
	synth->sample.name = "cycles";
	synth->sample.is_of_cycles = true;
	synth->sample.ipc = ipc;
	return count_sample(synth);
}

static bool take_branch(struct hwt_synth *synth, struct hwt_ipc_meter *meter)
{
	bool is_wanted = (synth->event.branch.flags & synth->itrace->kinds) && count_sample(synth);

	synth->branch_ipc = is_wanted && meter->is_exact
				    ? hwt_ipc_meter_read(meter, HWT_IPC_OF_BRANCH, 0)
				    : (struct hwt_ipc){ 0 };
	meter->is_exact = false;
	return is_wanted;
}

/* The sample is of a run's last instruction, so a cycle count may come next. */
static enum hwt_status add_ipc(struct hwt_synth *synth, struct hwt_error *err)
{
	const struct hwt_flow_event *next = &synth->next;

	synth->origin = *synth->event.origin;
	synth->event.origin = &synth->origin;
	HWT_TRY(hwt_thread_stacks_next(&synth->stacks, synth->cursor, &synth->next, err));
	synth->has_next = true;
	if (hwt_flow_event_is_cycles(next) && next->thread == synth->event.thread &&
	    next->hw_event.value && next->hw_event.where.address == synth->sample.ip.address)
		synth->sample.ipc =
			hwt_ipc_meter_read(&synth->threads.items[next->thread].meter,
					   HWT_IPC_OF_INSTRUCTION, next->hw_event.value);
	return HWT_OK;
}

static enum hwt_status sample_hw_event(struct hwt_synth *synth, bool *is_wanted,
				       struct hwt_error *err)
{
	const struct hwt_hw_event *hw_event = &synth->event.hw_event;

	/* Every PSB repeats the ratio, but only a change is an event. */
	if (hw_event->kind == HWT_HW_EVENT_CBR) {
		size_t stream = synth->event.origin->stream->index;

		while (synth->core_ratios.count <= stream)
			HWT_TRY(hwt_vec_add(&synth->core_ratios, UINT64_MAX, err));
		if (synth->core_ratios.items[stream] == hw_event->value)
			return HWT_OK;
		synth->core_ratios.items[stream] = hw_event->value;
	}
	start_sample(&synth->sample, hw_event, hw_event->where, 1);
	*is_wanted = count_sample(synth);
	return HWT_OK;
}

/* Takes the cursor's next event, and says whether the caller is to see it. */
static enum hwt_status advance(struct hwt_synth *synth, bool *is_wanted, struct hwt_error *err)
{
	const struct hwt_flow_event *event = &synth->event;
	struct hwt_synth_thread *thread = NULL;

	if (synth->has_next)
		synth->event = synth->next;
	else
		HWT_TRY(hwt_thread_stacks_next(&synth->stacks, synth->cursor, &synth->event, err));
	synth->has_next = false;
	if (event->thread != HWT_NO_THREAD) {
		if (!(thread = hwt_vec_obtain(&synth->threads, event->thread)))
			return hwt_no_memory(err);
		if (synth->stacks.stack_depth || synth->stacks.branch_count)
			HWT_TRY(hwt_thread_stack_update(&synth->stacks, &thread->stack, event,
							err));
	}
	if (event->kind != HWT_FLOW_END && event->origin->is_excluded)
		return HWT_OK;
	if (thread)
		hwt_ipc_meter_update(&thread->meter, event);
	if (event->kind == HWT_FLOW_RUN)
		*is_wanted = sample_run(synth);
	else if (thread && event->kind == HWT_FLOW_BRANCH)
		*is_wanted = take_branch(synth, &thread->meter);
	else if (thread && hwt_flow_event_is_cycles(event))
		*is_wanted = sample_cycles(synth, thread);
	else if (event->kind == HWT_FLOW_HW_EVENT)
		return sample_hw_event(synth, is_wanted, err);
	else if (event->kind == HWT_FLOW_SIDEBAND)
		*is_wanted = synth->flow->options.per_thread ||
			     !hwt_sideband_event_is_of_switch(event->sideband);
	else
		*is_wanted = true;
	return HWT_OK;
}

static enum hwt_status add_stack(struct hwt_synth *synth, struct hwt_error *err)
{
	if (synth->itrace->stack_depth)
		HWT_TRY(hwt_vec_add(&synth->sample.frames, synth->sample.ip, err));
	return hwt_thread_stack_add_all(&synth->stacks,
					&synth->threads.items[synth->event.thread].stack,
					&synth->sample, err);
}

static void finish(struct hwt_synth *synth)
{
	const struct hwt_itrace *itrace = synth->itrace;
	const struct hwt_totals *totals = &synth->flow->summary.totals;

	if (!synth->made && (itrace->kinds || hwt_itrace_needs_order(itrace)) &&
	    (totals->instructions || totals->hw_events))
		hwt_note_for(
			&synth->flow->recording->notes, HWT_NOTE_NOTICE, HWT_CAUSE_NO_SAMPLES_MADE,
			"the chosen kind of sample was made of none of the %s instructions: %s",
			hwt_group_digits(totals->instructions).text,
			itrace->unit || itrace->skip ? "its period is too long, or it skips all"
						     : "the trace has no such event");
}

enum hwt_status hwt_synth_next(struct hwt_synth *synth, struct hwt_error *err)
{
	const struct hwt_flow_event *event = &synth->event;
	bool is_wanted = event->kind == HWT_FLOW_RUN && sample_run(synth);

	while (!is_wanted)
		HWT_TRY(advance(synth, &is_wanted, err));
	if (event->kind == HWT_FLOW_RUN ||
	    (event->kind == HWT_FLOW_HW_EVENT &&
	     ((HWT_HW_EVENTS_TX | HWT_HW_EVENTS_CYCLES) & 1u << event->hw_event.kind)))
		HWT_TRY(add_stack(synth, err));
	if (event->kind == HWT_FLOW_RUN && !event->run.insns && synth->itrace->wants_ipc)
		return add_ipc(synth, err);
	if (event->kind == HWT_FLOW_END)
		finish(synth);
	return HWT_OK;
}
