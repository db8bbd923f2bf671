#include "analysis/samples/synth.h"

#include "analysis/samples/trail.h"
#include "base/causes.h"
#include "format/words.h"

struct thread {
	uint64_t unsampled; /* instructions since its last sample */
	uint64_t due;	    /* the time of its next, if the period is a time */
	struct hwt_trail trail;
};

struct synth {
	const struct hwt_itrace *itrace;
	const struct hwt_synth_outputs *outputs;
	bool user_only, per_thread;
	uint64_t to_skip, made;
	struct hwt_trail_keeper keeper;
	struct hwt_sample sample;
	HWT_VEC(uint64_t) core_ratios; /* by stream */
};

static void synth_fini(struct synth *s)
{
	hwt_functions_fini(&s->keeper.stacks.functions);
	hwt_sample_fini(&s->sample);
	hwt_vec_fini(&s->core_ratios);
}

static void thread_fini(void *context, void *state)
{
	struct thread *thread = state;

	(void)context;
	hwt_trail_fini(&thread->trail);
}

static bool is_skipped(struct synth *s)
{
	bool skipped = s->to_skip;

	s->to_skip -= skipped;
	s->made += !skipped;
	return skipped;
}

static enum hwt_status add_history(struct synth *s, const struct thread *thread,
				   struct hwt_error *err)
{
	const struct hwt_trail *trail = &thread->trail;

	if (s->itrace->stack_depth)
		HWT_TRY(hwt_vec_add(&s->sample.frames, s->sample.ip, err));
	HWT_TRY(hwt_trail_add_callers(&s->keeper, trail, trail->stack.frames.count, &s->sample,
				      err));
	return hwt_trail_add_branches(&s->keeper, trail, &s->sample, err);
}

static void start_sample(struct synth *s, const char *name, struct hwt_location ip, uint64_t period)
{
	s->sample.name = name;
	s->sample.user_only = s->user_only;
	s->sample.ip = ip;
	s->sample.period = period;
	s->sample.frames.count = s->sample.last_branches.count = 0;
	s->sample.details[0] = '\0';
}

static enum hwt_status sample_instruction(struct synth *s, const struct hwt_subject *subject,
					  struct hwt_location ip, struct hwt_error *err)
{
	struct thread *thread = subject->state;

	start_sample(s, "instructions", ip, thread->unsampled);
	thread->unsampled = 0;
	if (is_skipped(s))
		return HWT_OK;
	HWT_TRY(add_history(s, thread, err));
	return s->outputs->sample(s->outputs->context, &subject->origin, &s->sample, NULL, err);
}

/* How many instructions pass before the next that is sampled. */
static uint64_t distance_to_sample(const struct synth *s, struct thread *thread, uint64_t time)
{
	uint64_t period = s->itrace->period;

	if (s->itrace->unit == HWT_PERIOD_INSTRUCTIONS)
		return period - thread->unsampled - 1;
	if (time < thread->due)
		return UINT64_MAX;
	thread->due = time - time % period + hwt_min(period, ~time);
	return 0;
}

static enum hwt_status on_run(void *context, const struct hwt_subject *subject,
			      const struct hwt_run *whole, struct hwt_error *err)
{
	struct synth *s = context;
	struct thread *thread = subject->state;
	struct hwt_run run = *whole;

	hwt_trail_run(&s->keeper, &thread->trail, &subject->origin, whole);
	for (uint64_t distance;
	     s->itrace->unit && run.insns &&
	     (distance = distance_to_sample(s, thread, subject->origin.time)) < run.insns;) {
		hwt_run_advance(&run, distance);
		thread->unsampled += distance + 1;
		HWT_TRY(sample_instruction(s, subject, run.start, err));
		hwt_run_advance(&run, 1);
	}
	thread->unsampled += run.insns;
	return HWT_OK;
}

static enum hwt_status on_branch(void *context, const struct hwt_subject *subject,
				 const struct hwt_branch *branch, struct hwt_error *err)
{
	struct synth *s = context;
	struct thread *thread = subject->state;

	HWT_TRY(hwt_trail_branch(&s->keeper, &thread->trail, &subject->origin, branch, err));
	if (!(branch->flags & s->itrace->kinds) || is_skipped(s))
		return HWT_OK;
	return s->outputs->branch(s->outputs->context, &subject->origin, branch, err);
}

static enum hwt_status on_gap(void *context, const struct hwt_subject *subject,
			      const struct hwt_gap *gap, struct hwt_error *err)
{
	struct synth *s = context;
	struct thread *thread = subject->state;

	hwt_trail_gap(&s->keeper, &thread->trail, gap);
	return s->outputs->gap(s->outputs->context, &subject->origin, gap, err);
}

static enum hwt_status on_hw_event(void *context, const struct hwt_subject *subject,
				   const struct hwt_hw_event *hw_event, struct hwt_error *err)
{
	struct synth *s = context;

	/* Every PSB repeats the ratio, but only a change is an event. */
	if (hw_event->kind == HWT_HW_EVENT_CBR) {
		size_t stream = subject->origin.stream->index;

		while (s->core_ratios.count <= stream)
			HWT_TRY(hwt_vec_add(&s->core_ratios, UINT64_MAX, err));
		if (s->core_ratios.items[stream] == hw_event->value)
			return HWT_OK;
		s->core_ratios.items[stream] = hw_event->value;
	}
	if (is_skipped(s))
		return HWT_OK;
	start_sample(s, hwt_hw_event_name(hw_event->kind), hw_event->where, 1);
	hwt_describe_hw_event(hw_event, s->sample.details, sizeof(s->sample.details));
	if (HWT_HW_EVENTS_TX & 1u << hw_event->kind)
		HWT_TRY(add_history(s, subject->state, err));
	return s->outputs->sample(s->outputs->context, &subject->origin, &s->sample, hw_event, err);
}

static enum hwt_status on_sideband_event(void *context, const struct hwt_subject *subject,
					 const struct hwt_sideband_event *sideband_event,
					 struct hwt_error *err)
{
	struct synth *s = context;
	struct thread *thread = subject->state;

	if (sideband_event->kind == HWT_SIDEBAND_AWAY && thread)
		hwt_trail_drop(&s->keeper, &thread->trail);
	if (!s->outputs->sideband_event ||
	    (hwt_sideband_event_is_of_switch(sideband_event) && !s->per_thread))
		return HWT_OK;
	return s->outputs->sideband_event(s->outputs->context, &subject->origin, sideband_event,
					  err);
}

enum hwt_status hwt_synthesize(struct hwt_flow *flow, const struct hwt_itrace *itrace,
			       const struct hwt_synth_outputs *outputs, struct hwt_error *err)
{
	struct synth s HWT_CLEANUP(
		synth_fini) = { .itrace = itrace,
				.outputs = outputs,
				.keeper = { .stack_depth = itrace->stack_depth,
					    .branch_count = itrace->branch_count },
				.to_skip = itrace->skip,
				.user_only = flow->recording->metadata.user_only,
				.per_thread = flow->options.per_thread };
	bool has_history = itrace->stack_depth || itrace->branch_count;
	const struct hwt_listener listener = {
		.context = &s,
		.state_size = sizeof(struct thread),
		.hw_events = itrace->hw_events,
		.wants_absences = has_history && !s.per_thread,
		.run = itrace->unit || has_history ? on_run : NULL,
		.branch = on_branch,
		.gap = on_gap,
		.hw_event = on_hw_event,
		.sideband_event = on_sideband_event,
		.state_fini = thread_fini,
	};

	HWT_TRY(hwt_flow_listen(flow, &listener, err));
	if (!s.made && (itrace->kinds || hwt_itrace_needs_order(itrace)) &&
	    (flow->summary.totals.instructions || flow->summary.totals.hw_events))
		hwt_note_for(
			&flow->recording->notes, HWT_NOTE_NOTICE, HWT_CAUSE_NO_SAMPLES_MADE,
			"the chosen kind of sample was made of none of the %s instructions: %s",
			hwt_group_digits(flow->summary.totals.instructions).text,
			itrace->unit || itrace->skip ? "its period is too long, or it skips all"
						     : "the trace has no such event");
	return hwt_stack_keeper_check(&s.keeper.stacks, err);
}
