/* hwtrace_walk(): gives each event to a visitor. */
#include "lib/events.h"
#include "lib/options.h"

static unsigned kinds_of(const struct hwtrace_visitor *visitor)
{
	return (visitor->branch ? HWTRACE_EVENT_BRANCH : 0) |
	       (visitor->gap ? HWTRACE_EVENT_GAP : 0) | (visitor->pause ? HWTRACE_EVENT_PAUSE : 0);
}

static int visit(const struct hwtrace_visitor *visitor, const struct hwtrace_event *event)
{
	if (event->branch)
		return visitor->branch(visitor->data, event->branch);
	return event->gap ? visitor->gap(visitor->data, event->gap)
			  : visitor->pause(visitor->data, event->pause);
}

static enum hwt_status visit_all(hwtrace *trace, const struct hwtrace_visitor *theirs,
				 bool *was_ended, struct hwt_error *err)
{
	struct lib_event event HWT_CLEANUP(lib_event_fini) = { .shown.size = 0 };
	struct hwtrace_visitor visitor;

	HWT_TRY(LIB_COPY(hwtrace_visitor, &visitor, theirs, err));
	HWT_TRY(hwt_session_check_has_trace(trace->session, err));
	HWT_TRY(hwt_session_start_walk(trace->session, &(struct hwt_flow_cursor_options){ 0 },
				       err));
	for (const unsigned kinds = kinds_of(&visitor); !*was_ended;) {
		struct hwt_flow_event next;

		HWT_TRY(hwt_session_next(trace->session, &next, err));
		if (next.kind == HWT_FLOW_END)
			return hwt_session_judge_walk(trace->session, err);
		if (!(lib_event_kind(&next) & kinds))
			continue;
		HWT_TRY(lib_event_set(trace, &event, &next, err));
		*was_ended = visit(&visitor, &event.shown);
	}
	return hwt_fail(err, HWT_ERR_USAGE, "the visitor ended the walk");
}

int hwtrace_walk(hwtrace *trace, const struct hwtrace_visitor *visitor)
{
	bool was_ended = false;

	if (!lib_is_ready(trace))
		return -1;
	trace->is_walking = true;

	enum hwt_status status = visit_all(trace, visitor, &was_ended, &trace->error);
	trace->is_walking = false;
	hwt_session_stop_walk(trace->session);
	return was_ended ? 1 : lib_result(status);
}
