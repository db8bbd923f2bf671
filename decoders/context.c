#include "decoders/context.h"

static uint64_t position_of(const struct hwt_segment *segment, const uint8_t *at)
{
	return segment->position + (uint64_t)(at - segment->bytes.at);
}

/* How many of the segment's attributions begin by `at`. */
static size_t attributions_passed(const struct hwt_segment *segment, const uint8_t *at)
{
	return segment->attributions ? hwt_vec_rank(&segment->attributions->list, position,
						    position_of(segment, at))
				     : 0;
}

const uint8_t *hwt_next_attribution(const struct hwt_segment *segment, const uint8_t *at)
{
	size_t passed = attributions_passed(segment, at);

	if (!passed || passed == segment->attributions->list.count)
		return segment->bytes.end;
	return segment->bytes.at +
	       hwt_min(segment->attributions->list.items[passed].position - segment->position,
		       hwt_cursor_left(&segment->bytes));
}

void hwt_context_move(struct hwt_context *context, const struct hwt_segment *segment,
		      uint64_t ticks, const uint8_t *at)
{
	const struct hwt_timebase *timebase = context->timebase;
	size_t passed = attributions_passed(segment, at);
	bool is_exact = ticks && timebase->trace_has_ticks && timebase->conv.valid;

	context->aux_range = hwt_fragment_aux_range(segment->fragment, position_of(segment, at));
	context->attribution = passed ? &segment->attributions->list.items[passed - 1] : NULL;

	/* Without a time of its own, trace takes that of the AUX record that announced it. */
	context->time =
		is_exact ? hwt_ticks_to_ns(&timebase->conv, ticks) : context->aux_range->time;
	if (hwt_time_unit(timebase) == HWT_TIME_TICKS)
		context->time = ticks;

	uint64_t latest = passed ? context->attribution->stamp : context->aux_range->stamp;

	context->stamp_is_exact = is_exact && timebase->records_have_time;
	context->stamp = context->stamp_is_exact ? context->time : latest;
	context->order = timebase->trace_has_ticks ? context->time : latest;
}

/* For trace that does not name its thread. */
static int deduce_thread(const struct hwt_context *context, const struct hwt_stream *stream)
{
	int tid = stream->tid;

	if (tid == HWT_NONE && context->stamp_is_exact)
		tid = hwt_history_running(context->history, stream->cpu, context->stamp);
	return tid == HWT_NONE ? context->aux_range->tid : tid;
}

struct hwt_task hwt_context_task(const struct hwt_context *context, const struct hwt_stream *stream,
				 int tid, uint64_t address, uint64_t *stamp)
{
	const struct hwt_attribution *attribution = context->attribution;

	*stamp = context->stamp;
	if (attribution && !context->stamp_is_exact) {
		struct hwt_task task = hwt_history_task(context->history, attribution->tid, *stamp);

		if (attribution->space || !context->timebase->conv.valid)
			task.space = attribution->space;
		return task;
	}
	if (attribution || context->history->is_seen_from_container)
		tid = attribution ? attribution->tid : HWT_NONE;
	return hwt_history_task_running(context->history,
					tid == HWT_NONE ? deduce_thread(context, stream) : tid,
					address, stamp);
}
