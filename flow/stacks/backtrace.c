#include "flow/stacks/backtrace.h"

#include "flow/pass.h"
#include "flow/stacks/lookahead.h"
#include "flow/stacks/summarizer.h"
#include "flow/threads.h"

struct search {
	const struct hwt_branch *wanted;
	uint64_t until;
	struct hwt_callers *sites;

	struct hwt_summarizer_options options;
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

void hwt_callers_fini(struct hwt_callers *sites)
{
	hwt_vec_fini(&sites->list);
}

static bool is_wanted(const struct search *s, const struct hwt_stack_event *item)
{
	return !item->summary && item->event.kind == HWT_FLOW_BRANCH &&
	       hwt_branch_equal(&item->event.branch, s->wanted) &&
	       item->event.origin->time <= s->until;
}

static enum hwt_status save(struct search *s, const struct hwt_frames *frames,
			    struct hwt_error *err)
{
	s->sites->list.count = 0;
	s->sites->is_whole = frames->count && hwt_frame_is_outermost(frames->items);
	for (size_t i = frames->count; i--;) {
		if (frames->items[i].caller.address)
			HWT_TRY(hwt_vec_add(&s->sites->list, frames->items[i].caller, err));
	}
	return HWT_OK;
}

static enum hwt_status put(struct search *s, const struct hwt_stack_event *item,
			   struct hwt_error *err)
{
	HWT_TRY(hwt_lookahead_put(s->lookahead, item, err));
	while ((item = hwt_lookahead_next(s->lookahead))) {
		size_t thread = item->event.thread;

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

enum hwt_status hwt_backtrace_at(struct hwt_flow *flow, const struct hwt_origin *origin,
				 const struct hwt_branch *branch, struct hwt_callers *sites,
				 struct hwt_error *err)
{
	static const struct hwt_call_observers nobody;
	struct hwt_sink_ops ops = { 0 };
	struct search s HWT_CLEANUP(search_fini) = {
		branch,
		origin->time,
		sites,
		.options = { flow->recording, &nobody, flow->plan.streams.list.count == 1,
			     .every_call_from = UINT64_MAX },
		.lookahead = hwt_lookahead_create(flow, (struct hwt_stack_observer){ 0 }),
		.item.event.origin = &s.origin,
	};

	if (!s.lookahead || !hwt_vec_reserve(&s.summarizers, flow->options.jobs))
		return hwt_no_memory(err);
	while (s.summarizers.count < flow->options.jobs) {
		if (!(s.summarizers.items[s.summarizers.count++] =
			      hwt_summarizer_create(&s.options)))
			return hwt_no_memory(err);
	}
	hwt_summarizer_attach(&ops, false);

	const struct hwt_pass_options options = { &ops, s.summarizers.items,
						  sizeof(struct hwt_summarizer *),
						  .wants_sideband_events = true,
						  .wants_absences = true };
	HWT_TRY(hwt_pass_create(flow, &options, &s.pass, err));
	return follow(&s, err);
}
