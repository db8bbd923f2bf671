/*
 * Many calls begin and end within one step of the trace's clock, and a viewer could not tell how
 * they nest. So no two events of a thread get the same time: each is at least 1 ns after the last.
 */
#include "format/timeline.h"

#include "base/causes.h"
#include "format/words.h"

enum {
	SWITCHED_OUT = 1,
	UNTRACED
};

struct lane {
	struct hwt_track track; /* its number is 0 until the thread is first shown */
	const char *comm;
	uint64_t latest;	  /* time given out */
	uint64_t floor, earliest; /* when the stack was last dropped, and its first time since */
};

struct timeline {
	const struct hwt_timeline_format *format;
	struct hwt_timeline_state state;
	struct hwt_calls calls;
	struct hwt_output *out;
	uint64_t from, shortest;
	uint64_t tracks, names, slices, first_time;
	HWT_VEC(uint64_t) name_numbers; /* by function; 0 until it is told */
	struct hwt_buffer text;
};

static void timeline_fini(struct timeline *t)
{
	hwt_buffer_fini(&t->state.spellings);
	hwt_buffer_fini(&t->state.opening);
	hwt_vec_fini(&t->state.ends);
	hwt_calls_fini(&t->calls);
	hwt_vec_fini(&t->name_numbers);
	hwt_buffer_fini(&t->text);
}

static uint64_t give_time(struct lane *lane, uint64_t time)
{
	return lane->latest = hwt_max(time, lane->latest + 1);
}

static void name_track(struct timeline *t, struct lane *lane, const struct hwt_origin *origin)
{
	char spare[16];

	t->text.size = 0;
	hwt_buffer_text(&t->text, hwt_task_name(&origin->task, spare));
	if (origin->task.tid <= 0) {
		hwt_buffer_text(&t->text, " on ");
		hwt_describe_stream(&t->text, origin->stream);
	}
	lane->comm = origin->task.comm;
	lane->track.pid = origin->task.pid;
	lane->track.tid = origin->task.tid;
	lane->track.name = hwt_buffer_string(&t->text);
	t->format->track(&lane->track, &t->out->pending);
}

/* NULL while `time` is before the part that is wanted. The first `open` calls then start with it.
 */
static struct lane *lane_at(struct timeline *t, struct hwt_caller *thread, uint64_t time,
			    size_t open)
{
	struct lane *lane = (struct lane *)thread->own;

	if (time < t->from)
		return NULL;
	if (hwt_unlikely(!lane->track.number)) {
		uint64_t start =
			hwt_max(t->from, hwt_min(thread->now,
						 open ? thread->calls.items->start : UINT64_MAX));

		lane->track.number = ++t->tracks;
		name_track(t, lane, thread->origin);
		lane->earliest = start;
		t->first_time = hwt_min(t->first_time, start);
		for (size_t i = 0; i < open; i++) {
			thread->calls.items[i].note = give_time(lane, start);
			thread->calls.items[i].entry = HWT_UNSEEN;
		}
	} else if (hwt_unlikely(lane->comm != thread->origin->task.comm)) {
		name_track(t, lane, thread->origin);
	}
	return lane;
}

static enum hwt_status on_enter(void *context, struct hwt_caller *thread, struct hwt_error *err)
{
	struct lane *lane = lane_at(context, thread, thread->now, thread->calls.count - 1);
	struct hwt_call *call = hwt_current_call(thread);

	(void)err;
	if (!lane)
		return HWT_OK;
	if (call->entry == HWT_REVEALED && lane->earliest)
		call->note = lane->earliest -= lane->earliest > lane->floor + 1;
	else
		call->note = give_time(lane, thread->now);
	if (!lane->earliest)
		lane->earliest = call->note;
	return HWT_OK;
}

static enum hwt_status put_slice(struct timeline *t, const struct hwt_slice *slice,
				 struct hwt_error *err)
{
	HWT_TRY(hwt_buffer_check(&t->state.spellings, err));
	t->slices++;
	t->format->slice(&t->state, slice, &t->out->pending);
	return hwt_output_spill(t->out, err);
}

static uint64_t tell_name(struct timeline *t, const char *name)
{
	t->format->name(&t->state, ++t->names, name, &t->out->pending);
	return t->names;
}

static enum hwt_status on_leave(void *context, struct hwt_caller *thread,
				const struct hwt_cost *cost, enum hwt_visibility how,
				struct hwt_error *err)
{
	struct timeline *t = context;
	struct lane *lane = lane_at(t, thread, thread->now, thread->calls.count);
	const struct hwt_call *call = hwt_current_call(thread);
	size_t function = hwt_function_number(&t->calls.keeper.functions, call->function);

	if (!lane || hwt_cost_time(cost) < t->shortest)
		return HWT_OK;
	while (t->name_numbers.count <= function)
		HWT_TRY(hwt_vec_add(&t->name_numbers, 0, err));
	if (!t->name_numbers.items[function])
		t->name_numbers.items[function] = tell_name(t, hwt_function_label(call->function));
	return put_slice(t,
			 &(struct hwt_slice){ &lane->track, t->name_numbers.items[function],
					      call->note, give_time(lane, thread->now),
					      cost->switched_out || cost->untraced ? cost : NULL,
					      call->entry != HWT_SEEN || how != HWT_SEEN },
			 err);
}

static enum hwt_status on_drop(void *context, struct hwt_caller *thread, struct hwt_error *err)
{
	struct lane *lane = (struct lane *)thread->own;

	(void)context, (void)err;
	lane->floor = lane->latest;
	lane->earliest = 0;
	return HWT_OK;
}

static enum hwt_status on_absence(void *context, struct hwt_caller *thread, uint64_t until,
				  bool is_switched_out, struct hwt_error *err)
{
	struct timeline *t = context;
	struct lane *lane = lane_at(t, thread, until, thread->calls.count);

	if (!lane || until - thread->now < t->shortest)
		return HWT_OK;

	struct hwt_slice slice = { .track = &lane->track,
				   .name = is_switched_out ? SWITCHED_OUT : UNTRACED,
				   .start = give_time(lane, hwt_max(thread->now, t->from)) };
	slice.end = give_time(lane, until);
	if (!thread->calls.count)
		lane->floor = slice.end;
	return put_slice(t, &slice, err);
}

static enum hwt_status on_gap(void *context, struct hwt_caller *thread, const struct hwt_gap *gap,
			      struct hwt_error *err)
{
	struct timeline *t = context;
	struct lane *lane = lane_at(t, thread, thread->now, thread->calls.count);

	if (!lane)
		return HWT_OK;
	t->text.size = 0;
	hwt_buffer_text(&t->text, "gap: ");
	hwt_describe_gap(&t->text, gap, thread->origin->stream);
	t->format->mark(&lane->track, give_time(lane, thread->now), hwt_buffer_string(&t->text),
			&t->out->pending);
	return hwt_output_spill(t->out, err);
}

static enum hwt_status finish(struct timeline *t, struct hwt_flow *flow, struct hwt_error *err)
{
	struct hwt_recording *recording = flow->recording;

	if (!t->slices && flow->summary.totals.instructions)
		return hwt_fail_for(err, HWT_ERR_CORRUPT,
				    t->tracks ? HWT_CAUSE_ALL_CALLS_TOO_SHORT
					      : HWT_CAUSE_TIMELINE_OUTSIDE_TIME,
				    "the timeline would be empty: %s",
				    t->tracks ? "every call is shorter than the minimum duration"
					      : "no trace matches the time range");
	t->text.size = 0;
	hwt_calls_describe_clock(&t->calls, &t->text);
	hwt_note(&recording->notes, HWT_NOTE_NOTICE, "%s", hwt_buffer_string(&t->text));
	if (recording->emulator)
		hwt_buffer_printf(&t->text, "; the trace is emulated (%s)", recording->emulator);
	t->format->finish(hwt_buffer_string(&t->text), t->first_time, &t->out->pending);
	return HWT_OK;
}

enum hwt_status hwt_write_timeline(struct hwt_flow *flow, const struct hwt_timeline_format *format,
				   uint64_t shortest, struct hwt_output *out, struct hwt_error *err)
{
	struct timeline t HWT_CLEANUP(timeline_fini) = {
		.format = format, .out = out, .shortest = shortest, .first_time = UINT64_MAX
	};
	const struct hwt_call_watcher watcher = { &t,	   sizeof(struct lane), on_enter, on_leave,
						  on_drop, on_absence,		on_gap,	  NULL };
	struct hwt_selection *selection = &flow->options.selection;

	/* What ran earlier is decoded too, since it says which calls are under way. */
	if (selection->by_time && flow->recording->metadata.timebase.trace_has_ticks) {
		t.from = selection->from;
		selection->from = 0;
	}
	format->start(&out->pending);
	tell_name(&t, "[switched out]");
	tell_name(&t, "[untraced]");
	HWT_TRY(hwt_calls_follow(&t.calls, flow, &watcher, err));
	return finish(&t, flow, err);
}
