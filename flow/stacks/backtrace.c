#include "flow/stacks/backtrace.h"

#include "flow/pass.h"
#include "flow/stacks/lookahead.h"
#include "flow/stacks/summarizer.h"
#include "flow/threads.h"

/* A stack, and what is needed to join it to the stack of the process that forked this one. */
struct trail {
	struct hwt_callers *callers;
	const struct hwt_function *outermost; /* NULL if there is no more to find */
	uint64_t first_address;		      /* in the thread's trace */
};

struct search {
	const struct hwt_branch *wanted; /* NULL for the fork that started `child` */
	uint64_t until;
	struct trail child, found;
	size_t child_frames;

	struct hwt_summarizer_options options;
	struct hwt_sink_ops ops;
	HWT_VEC(struct hwt_summarizer *) summarizers; /* one for each worker */
	struct hwt_pass *pass;
	struct hwt_lookahead *lookahead;
	struct hwt_threads threads;
	struct hwt_event_reader reader;
	struct hwt_origin origin;
	struct hwt_stack_event item;
};

static void search_fini(struct search *s)
{
	hwt_pass_destroy(&s->pass);
	hwt_lookahead_destroy(&s->lookahead);
	hwt_vec_each(summarizer, &s->summarizers)
		hwt_summarizer_destroy(*summarizer);
	hwt_vec_fini(&s->summarizers);
	hwt_threads_fini(&s->threads);
}

void hwt_callers_fini(struct hwt_callers *callers)
{
	hwt_vec_fini(&callers->list);
}

static bool is_wanted(const struct search *s, const struct hwt_stack_event *item)
{
	const uint64_t longest_system_call = 4;
	const struct hwt_branch *branch = &item->event.branch;

	if (item->summary || item->event.kind != HWT_FLOW_BRANCH ||
	    item->event.origin->time > s->until)
		return false;
	if (s->wanted)
		return hwt_branch_equal(branch, s->wanted);
	return (branch->flags & HWT_BRANCH_SYSCALL) &&
	       s->child.first_address - branch->from.address <= longest_system_call;
}

/* How many of a parent's frames its child still had: up to the one that it returned to last. */
static size_t count_inherited(const struct hwt_frames *frames, const struct hwt_function *outermost)
{
	size_t count = 0, matches = 0;

	for (size_t i = 0; i < frames->count; i++) {
		if (frames->items[i].function == outermost) {
			count = i + 1;
			matches++;
		}
	}
	return matches == 1 && outermost->symbol ? count : 0;
}

static enum hwt_status save(struct search *s, const struct hwt_frames *frames,
			    struct hwt_error *err)
{
	struct hwt_callers *callers = s->found.callers;
	size_t count = s->wanted ? frames->count : count_inherited(frames, s->child.outermost);

	callers->list.count = s->child_frames;
	callers->is_whole = count && hwt_frame_is_outermost(frames->items);
	s->found.outermost = count && !callers->is_whole ? frames->items->function : NULL;
	while (count--) {
		if (frames->items[count].caller.address)
			HWT_TRY(hwt_vec_add(&callers->list, frames->items[count].caller, err));
	}
	return HWT_OK;
}

static enum hwt_status put(struct search *s, const struct hwt_stack_event *item,
			   struct hwt_error *err)
{
	HWT_TRY(hwt_lookahead_put(s->lookahead, item, err));
	while ((item = hwt_lookahead_next(s->lookahead))) {
		size_t thread = item->event.thread;

		if (!s->found.first_address && !item->summary &&
		    item->event.kind == HWT_FLOW_BRANCH)
			s->found.first_address = item->event.branch.to.address;
		if (is_wanted(s, item))
			HWT_TRY(save(s, &hwt_lookahead_stack(s->lookahead, thread)->frames, err));
		HWT_TRY(hwt_lookahead_apply(s->lookahead, err));
		if (item->summary &&
		    !hwt_stack_push_summary(hwt_lookahead_stack(s->lookahead, thread),
					    item->summary))
			return hwt_no_memory(err);
	}
	return HWT_OK;
}

static enum hwt_status take_origin(struct search *s, const struct hwt_origin *origin,
				   struct hwt_error *err)
{
	const struct hwt_thread *thread = hwt_threads_obtain(&s->threads, origin);
	uint64_t serial = s->origin.serial;

	if (!thread)
		return hwt_no_memory(err);
	s->origin = *origin;
	s->origin.serial = serial + 1; /* each worker kept its own count */
	s->item.event.thread = thread->number;
	return HWT_OK;
}

static enum hwt_status take_output(struct search *s, struct hwt_cursor output,
				   struct hwt_error *err)
{
	for (hwt_event_reader_start(&s->reader, output); s->reader.next < s->reader.end;) {
		const struct hwt_origin *origin = hwt_stack_event_read(&s->reader, &s->item);

		HWT_TRY(origin ? take_origin(s, origin, err) : put(s, &s->item, err));
	}
	return HWT_OK;
}

static enum hwt_status take_sideband_event(struct search *s, const struct hwt_pass_item *item,
					   struct hwt_error *err)
{
	struct hwt_origin origin = item->origin;
	const struct hwt_flow_event event = { HWT_FLOW_SIDEBAND, &origin,
					      hwt_threads_find_sideband(&s->threads, &origin),
					      .sideband = item->sideband_event };

	origin.serial = ++s->origin.serial;
	if (!hwt_flow_event_is_absence(&event) || event.thread == HWT_NO_THREAD)
		return HWT_OK;
	return put(s, &(struct hwt_stack_event){ event, NULL }, err);
}

static enum hwt_status follow(struct search *s, struct hwt_error *err)
{
	for (struct hwt_pass_item item;;) {
		HWT_TRY(hwt_pass_next(s->pass, &item, err));
		if (item.kind == HWT_PASS_END)
			return put(s, &(struct hwt_stack_event){ .event.thread = HWT_NO_THREAD },
				   err);
		HWT_TRY(item.kind == HWT_PASS_OUTPUT ? take_output(s, item.output, err)
						     : take_sideband_event(s, &item, err));
	}
}

static enum hwt_status start(struct search *s, struct hwt_flow *flow, struct hwt_error *err)
{
	static const struct hwt_call_observers nobody;

	s->options = (struct hwt_summarizer_options){ flow->recording, &nobody,
						      flow->plan.streams.list.count == 1,
						      .every_call_from = UINT64_MAX };
	s->item.event.origin = &s->origin;
	s->lookahead = hwt_lookahead_create(flow, (struct hwt_stack_observer){ 0 });
	if (!s->lookahead || !hwt_vec_reserve(&s->summarizers, flow->options.jobs))
		return hwt_no_memory(err);
	while (s->summarizers.count < flow->options.jobs) {
		if (!(s->summarizers.items[s->summarizers.count++] =
			      hwt_summarizer_create(&s->options)))
			return hwt_no_memory(err);
	}
	hwt_summarizer_attach(&s->ops, false);

	const struct hwt_pass_options options = { &s->ops, s->summarizers.items,
						  sizeof(struct hwt_summarizer *),
						  .wants_sideband_events = true,
						  .wants_absences = true };
	return hwt_pass_create(flow, &options, &s->pass, err);
}

/* After a gap, the outermost frame need not be one that the thread was forked with. */
static enum hwt_status extend(struct hwt_flow *flow, const struct hwt_origin *origin,
			      const struct hwt_branch *branch, struct trail *trail,
			      struct hwt_error *err)
{
	struct search s HWT_CLEANUP(search_fini) = { branch,
						     origin->time,
						     *trail,
						     { .callers = trail->callers },
						     .child_frames = trail->callers->list.count };

	flow->options.selection =
		(struct hwt_selection){ .by_thread = true, .thread_key = hwt_thread_key(origin) };
	HWT_TRY(start(&s, flow, err));
	HWT_TRY(follow(&s, err));
	*trail = s.found;
	if (flow->summary.gaps || flow->recording->pauses)
		trail->outermost = NULL;
	return HWT_OK;
}

enum hwt_status hwt_backtrace_at(struct hwt_flow *flow, const struct hwt_origin *origin,
				 const struct hwt_branch *branch, struct hwt_callers *callers,
				 struct hwt_error *err)
{
	const struct hwt_timebase *timebase = &flow->recording->metadata.timebase;
	struct trail trail = { .callers = callers };
	struct hwt_origin thread = *origin;

	HWT_TRY(extend(flow, &thread, branch, &trail, err));
	while (trail.outermost && timebase->trace_has_ticks && timebase->conv.valid) {
		const struct hwt_timeline *life = hwt_map_get(&flow->recording->history.timelines,
							      (uint32_t)thread.task.tid, 0);

		if (!life || !life->forked_by || life->forked_at >= thread.time)
			break;
		thread.task.tid = life->forked_by;
		thread.time = life->forked_at;
		HWT_TRY(extend(flow, &thread, NULL, &trail, err));
	}
	return HWT_OK;
}
