#include "lib/events.h"

#include "format/gaps.h"
#include "lib/places.h"

_Static_assert((int)HWTRACE_CALL == HWT_BRANCH_CALL && (int)HWTRACE_IN_TX == HWT_BRANCH_IN_TX,
	       "flags are passed on as they are");

/* These are false if memory ran out. */

static bool set_branch(hwtrace *trace, struct lib_event *event, const struct hwt_branch *branch)
{
	event->shown.branch = &event->branch;
	event->branch = (struct hwtrace_branch){ sizeof(event->branch), &event->context,
						 &event->from, &event->to, branch->flags };
	return lib_set_place(trace, &event->from, &branch->from) &&
	       lib_set_place(trace, &event->to, &branch->to);
}

static bool set_instruction(hwtrace *trace, struct lib_event *event, const struct hwt_run *run)
{
	event->shown.instruction = &event->instruction;
	event->instruction =
		(struct hwtrace_instruction){ sizeof(event->instruction), &event->context,
					      &event->from, run->size };
	return lib_set_place(trace, &event->from, &run->start);
}

static bool set_gap(hwtrace *trace, struct lib_event *event, const struct hwt_gap *gap,
		    const struct hwt_stream *stream)
{
	event->description.size = 0;
	hwt_describe_gap(&event->description, gap, stream);
	memcpy(event->encoding, gap->encoding, gap->encoding_size);
	event->shown.gap = &event->gap;
	event->gap = (struct hwtrace_gap){ sizeof(event->gap),
					   &event->context,
					   &event->from,
					   hwt_gap_cause_key(gap->cause),
					   hwt_buffer_string(&event->description),
					   event->encoding,
					   gap->encoding_size };
	return !event->description.failed && lib_set_place(trace, &event->from, &gap->where);
}

static void set_pause(struct lib_event *event, const struct hwt_sideband_event *pause)
{
	struct hwt_pause_reason reason = hwt_pause_reason(pause);

	event->shown.pause = &event->pause;
	event->pause = (struct hwtrace_pause){ sizeof(event->pause), &event->context, reason.key,
					       reason.message };
}

enum hwt_status lib_event_set(hwtrace *trace, struct lib_event *event,
			      const struct hwt_flow_event *from, struct hwt_error *err)
{
	bool fits = true;

	event->shown = (struct hwtrace_event){ sizeof(event->shown), .kind = lib_event_kind(from) };
	event->context = lib_context(from->origin);
	if (from->kind == HWT_FLOW_BRANCH)
		fits = set_branch(trace, event, &from->branch);
	else if (from->kind == HWT_FLOW_RUN)
		fits = set_instruction(trace, event, &from->run);
	else if (from->kind == HWT_FLOW_GAP)
		fits = set_gap(trace, event, &from->gap, from->origin->stream);
	else
		set_pause(event, from->sideband);
	return fits ? HWT_OK : hwt_no_memory(err);
}
