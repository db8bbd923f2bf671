/*
 * Many calls begin and end within one step of the trace's clock, and a viewer could not tell how
 * they nest. So no two events of a thread get the same time: each is at least 1 ns after the last.
 */
#include "format/timeline.h"

#include "analysis/labels.h"
#include "base/causes.h"
#include "format/gaps.h"
#include "format/names.h"
#include "format/resolution.h"

/* The numbers of the first two names. */
enum {
	SWITCHED_OUT = 1,
	UNTRACED
};

struct open_slice {
	uint64_t start;
	bool is_cut;
};

struct thread {
	struct hwt_track track; /* its number is 0 until the thread is first shown */
	const char *comm;
	HWT_VEC(struct open_slice) slices; /* one for each call on its stack */
	uint64_t latest;		   /* time given to any of its events */
	uint64_t dropped_at;		   /* the same, when its stack was last dropped */
	uint64_t earliest;		   /* time given since then; 0 if none */
};

struct timeline {
	const struct hwt_timeline_format *format;
	struct hwt_timeline_state state;
	struct hwt_output *out;
	uint64_t from, shortest;
	uint64_t tracks, names, slices, first_time;
	struct hwt_map name_numbers; /* by function ID */
	struct hwt_arena arena;
	struct hwt_buffer text;
};

static void timeline_fini(struct timeline *t)
{
	hwt_buffer_fini(&t->state.spellings);
	hwt_buffer_fini(&t->state.opening);
	hwt_vec_fini(&t->state.ends);
	hwt_map_fini(&t->name_numbers);
	hwt_arena_fini(&t->arena);
	hwt_buffer_fini(&t->text);
}

static void thread_fini(void *state)
{
	hwt_vec_fini(&((struct thread *)state)->slices);
}

static uint64_t give_time(struct thread *thread, uint64_t time)
{
	return thread->latest = hwt_max(time, thread->latest + 1);
}

static void name_track(struct timeline *t, struct thread *thread, const struct hwt_origin *origin)
{
	char spare[16];

	t->text.size = 0;
	hwt_buffer_text(&t->text, hwt_task_name(&origin->task, spare));
	if (origin->task.tid <= 0) {
		hwt_buffer_text(&t->text, " on ");
		hwt_describe_stream(&t->text, origin->stream);
	}
	thread->comm = origin->task.comm;
	thread->track.pid = origin->task.pid;
	thread->track.tid = origin->task.tid;
	thread->track.name = hwt_buffer_string(&t->text);
	t->format->track(&thread->track, &t->out->pending);
}

/* The calls that are under way already start with the track. */
static void start_track(struct timeline *t, struct thread *thread,
			const struct hwt_call_thread *traced)
{
	uint64_t start =
		hwt_max(t->from, hwt_min(traced->now,
					 thread->slices.count ? traced->calls->start : UINT64_MAX));

	thread->track.number = ++t->tracks;
	name_track(t, thread, traced->origin);
	thread->earliest = start;
	t->first_time = hwt_min(t->first_time, start);
	hwt_vec_each(slice, &thread->slices)
		*slice = (struct open_slice){ give_time(thread, start), true };
}

/* False while `time` is before the part that is wanted. Otherwise the track is ready. */
static bool is_shown(struct timeline *t, struct thread *thread,
		     const struct hwt_call_thread *traced, uint64_t time)
{
	if (time < t->from)
		return false;
	if (hwt_unlikely(!thread->track.number))
		start_track(t, thread, traced);
	else if (hwt_unlikely(thread->comm != traced->origin->task.comm))
		name_track(t, thread, traced->origin);
	return true;
}

static enum hwt_status enter(void *context, void *state, const struct hwt_call_thread *traced,
			     struct hwt_error *err)
{
	enum hwt_visibility entry = hwt_current_call(traced)->entry;
	struct open_slice slice = { .is_cut = entry != HWT_SEEN };
	struct thread *thread = state;

	if (is_shown(context, thread, traced, traced->now)) {
		if (entry == HWT_REVEALED && thread->earliest)
			slice.start = thread->earliest -= thread->earliest > thread->dropped_at + 1;
		else
			slice.start = give_time(thread, traced->now);
		if (!thread->earliest)
			thread->earliest = slice.start;
	}
	return hwt_vec_add(&thread->slices, slice, err);
}

static enum hwt_status put_slice(struct timeline *t, const struct hwt_slice *slice,
				 struct hwt_error *err)
{
	HWT_TRY(hwt_buffer_check(&t->state.spellings, err));
	t->slices++;
	t->format->slice(&t->state, slice, &t->out->pending);
	return hwt_output_spill(t->out, err);
}

static uint64_t put_name(struct timeline *t, const char *name)
{
	t->format->name(&t->state, ++t->names, name, &t->out->pending);
	return t->names;
}

static enum hwt_status leave(void *context, void *state, const struct hwt_call_thread *traced,
			     const struct hwt_ended_call *ended, struct hwt_error *err)
{
	struct timeline *t = context;
	struct thread *thread = state;
	const struct hwt_call *call = &ended->call;
	const struct hwt_cost *cost = &ended->cost;
	bool is_wanted =
		is_shown(t, thread, traced, traced->now) && hwt_cost_time(cost) >= t->shortest;
	struct open_slice open = thread->slices.items[--thread->slices.count];

	if (!is_wanted)
		return HWT_OK;

	uint64_t *name =
		hwt_map_obtain(&t->name_numbers, call->function->id, 0, &t->arena, sizeof(*name));
	if (!name)
		return hwt_no_memory(err);
	if (!*name)
		*name = put_name(t, hwt_function_label(call->function));
	return put_slice(t,
			 &(struct hwt_slice){ &thread->track, *name, open.start,
					      give_time(thread, traced->now),
					      cost->switched_out || cost->untraced ? cost : NULL,
					      open.is_cut || ended->exit != HWT_SEEN },
			 err);
}

static enum hwt_status drop(void *context, void *state, struct hwt_error *err)
{
	struct thread *thread = state;

	(void)context, (void)err;
	thread->dropped_at = thread->latest;
	thread->earliest = 0;
	return HWT_OK;
}

static enum hwt_status put_absence(void *context, void *state, const struct hwt_call_thread *traced,
				   uint64_t until, bool is_switched_out, struct hwt_error *err)
{
	struct timeline *t = context;
	struct thread *thread = state;

	if (!is_shown(t, thread, traced, until) || until - traced->now < t->shortest)
		return HWT_OK;

	struct hwt_slice slice = { .track = &thread->track,
				   .name = is_switched_out ? SWITCHED_OUT : UNTRACED,
				   .start = give_time(thread, hwt_max(traced->now, t->from)) };
	slice.end = give_time(thread, until);
	if (!traced->depth)
		thread->dropped_at = slice.end;
	return put_slice(t, &slice, err);
}

static enum hwt_status put_gap(void *context, void *state, const struct hwt_call_thread *traced,
			       const struct hwt_gap *gap, struct hwt_error *err)
{
	struct timeline *t = context;
	struct thread *thread = state;

	if (!is_shown(t, thread, traced, traced->now))
		return HWT_OK;
	t->text.size = 0;
	hwt_buffer_text(&t->text, "gap: ");
	hwt_describe_gap(&t->text, gap, traced->origin->stream);
	t->format->mark(&thread->track, give_time(thread, traced->now), hwt_buffer_string(&t->text),
			NULL, &t->out->pending);
	return hwt_output_spill(t->out, err);
}

static enum hwt_status put_ptwrite(void *context, void *state, const struct hwt_call_thread *traced,
				   const struct hwt_hw_event *event, struct hwt_error *err)
{
	struct timeline *t = context;
	struct thread *thread = state;

	if (!is_shown(t, thread, traced, traced->now))
		return HWT_OK;
	t->text.size = 0;
	hwt_buffer_printf(&t->text, "ptwrite: 0x%" PRIx64, event->value);
	t->format->mark(&thread->track, give_time(thread, traced->now), hwt_buffer_string(&t->text),
			&event->value, &t->out->pending);
	return hwt_output_spill(t->out, err);
}

static enum hwt_status finish(void *context, struct hwt_flow *flow, struct hwt_error *err)
{
	struct hwt_recording *recording = flow->recording;
	struct timeline *t = context;

	if (!t->slices && flow->summary.totals.instructions)
		return hwt_fail_for(err, HWT_ERR_CORRUPT,
				    t->tracks ? HWT_CAUSE_ALL_CALLS_TOO_SHORT
					      : HWT_CAUSE_TIMELINE_OUTSIDE_TIME,
				    "the timeline would be empty: %s",
				    t->tracks ? "every call is shorter than the minimum duration"
					      : "no trace matches the time range");
	t->text.size = 0;
	hwt_describe_resolution(&t->text, &flow->summary.resolution);
	hwt_note(&recording->notes, HWT_NOTE_NOTICE, "%s", hwt_buffer_string(&t->text));
	if (recording->emulator)
		hwt_buffer_printf(&t->text, "; the trace is emulated (%s)", recording->emulator);
	t->format->finish(hwt_buffer_string(&t->text), t->first_time, &t->out->pending);
	return HWT_OK;
}

/* Intel PT is read twice to find those packets, which is spared if it is known to have none. */
static bool may_have_ptwrite(const struct hwt_flow *flow)
{
	uint64_t config = flow->recording->metadata.pt.config;

	return !(config & HWT_PT_CONFIG_PT) || (config & HWT_PT_CONFIG_PTW);
}

enum hwt_status hwt_write_timeline(struct hwt_flow *flow, const struct hwt_timeline_format *format,
				   uint64_t shortest, struct hwt_output *out, struct hwt_error *err)
{
	/* With the lead-in, a call that is under way at the start shows its whole cost. */
	const struct hwt_call_ops ops = { .state_size = sizeof(struct thread),
					  .state_fini = thread_fini,
					  .enter = enter,
					  .leave = leave,
					  .drop = drop,
					  .absence = put_absence,
					  .gap = put_gap,
					  .hw_event = put_ptwrite,
					  .hw_events = may_have_ptwrite(flow)
							       ? HWT_HW_EVENTS_PTWRITE
							       : 0,
					  .wants_every_call = true,
					  .wants_lead_in = true };
	struct timeline t HWT_CLEANUP(timeline_fini) = {
		.format = format, .out = out, .shortest = shortest, .first_time = UINT64_MAX
	};

	HWT_TRY(hwt_label_calls(flow, err));
	if (flow->options.selection.by_time && hwt_resolution_of(flow->recording).has_times)
		t.from = flow->options.selection.from;
	format->start(&out->pending);
	put_name(&t, "[switched out]");
	put_name(&t, "[untraced]");
	return hwt_aggregate_one(
		flow, (struct hwt_aggregator){ &t, .calls = &ops, .finish = finish }, err);
}
