/* Takes a segment apart into sync periods, and finds the places where an engine can start. */
#include "decoders/intel-pt/intel_pt.h"

#include "decoders/intel-pt/period.h"

bool hwt_intel_pt_has_library(void)
{
	return HWT_HAVE_LIBIPT;
}

bool hwt_pt_enter(struct hwt_pt_period *period, const uint8_t *at, uint64_t ip)
{
	hwt_pt_set_time(period, at);
	hwt_pt_update_tx(period);
	hwt_walker_locate(period->walker, HWT_NONE, period->reader.mode);
	return hwt_walker_enter(period->walker, ip);
}

void hwt_pt_interrupt(struct hwt_pt_period *period, const struct hwt_pt_step *step)
{
	unsigned flags = step->stops ? HWT_BRANCH_ASYNC : HWT_BRANCH_HW_INTERRUPT;

	if (step->aborted)
		flags = HWT_BRANCH | HWT_BRANCH_TX_ABORT;
	hwt_pt_date_branch(period, step->at);
	hwt_pt_update_tx(period);
	if (step->stops)
		hwt_walker_stop(period->walker, flags, step->from, step->has_to ? step->to : 0);
	else
		hwt_walker_branch(period->walker, flags, step->from, step->to);
}

void hwt_pt_run_dry(struct hwt_pt_period *period, uint64_t ip)
{
	if (period->next.valid)
		hwt_walker_gap(period->walker, HWT_GAP_DISAGREEMENT, ip, 0);
	else
		hwt_walker_stop(period->walker, 0, ip, 0);
}

struct decoder {
	struct hwt_pt_period period;
	enum hwt_engine engine;
	struct hwt_error *err;
};

static enum hwt_status follow_with_library(struct decoder *d, uint64_t ip, const uint8_t *resume_at)
{
	const uint8_t *from = resume_at ? resume_at : d->period.reader.packets.at;
	enum hwt_pt_outcome outcome = HWT_PT_BEYOND_ENGINE;

#if HWT_HAVE_LIBIPT
	outcome = hwt_pt_follow_libipt(&d->period, ip, resume_at);
#endif
	d->period.walker->muted = false;
	if (outcome == HWT_PT_BEYOND_ENGINE) {
		struct hwt_cursor *rest = &d->period.reader.packets;

		hwt_walker_gap(d->period.walker, HWT_GAP_UNSUPPORTED, ip,
			       (uint64_t)(rest->end - from));
		hwt_cursor_skip(rest, hwt_cursor_left(rest));
	} else if (d->period.reader.packets.at > from) {
		d->period.walker->yield->totals.bytes[HWT_ENGINE_REFERENCE] +=
			(uint64_t)(d->period.reader.packets.at - from);
	}
	return outcome == HWT_PT_NO_MEMORY ? hwt_no_memory(d->err) : HWT_OK;
}

/* Follows the flow from `ip`, which the packet at `at` names, if there is code. */
static enum hwt_status follow(struct decoder *d, const uint8_t *at, uint64_t ip)
{
	struct hwt_pt_period *period = &d->period;
	struct hwt_pt_period start = *period;

	if (!period->walker->running)
		return HWT_OK;
	if (d->engine == HWT_ENGINE_REFERENCE)
		return follow_with_library(d, ip, NULL);
	if (hwt_pt_follow_fast(period, ip) == HWT_PT_FOLLOWED)
		return HWT_OK;
	if (d->engine == HWT_ENGINE_FAST)
		return hwt_fail(d->err, HWT_ERR_UNSUPPORTED,
				"the trace runs 32-bit or 16-bit code, which the fast engine "
				"cannot follow; use --engine auto");

	/* The library needs the return stack too, so it goes over the same ground. */
	const uint8_t *resume_at = period->reader.packets.at;
	*period = start;
	period->walker->muted = true;
	hwt_pt_enter(period, at, ip);
	return follow_with_library(d, ip, resume_at);
}

/* Deals with a step met while the place in the code is unknown, or tracing is off. */
static enum hwt_status search(struct decoder *d, const struct hwt_pt_step *step)
{
	struct hwt_pt_period *period = &d->period;
	struct hwt_walker *walker = period->walker;
	struct hwt_cursor *rest = &period->reader.packets;

	if (step->kind == HWT_PT_STEP_BAD) {
		hwt_pt_set_time(period, step->at);
		hwt_walker_gap(walker, HWT_GAP_BAD_PACKET, 0, (uint64_t)(rest->end - step->at));
		hwt_cursor_skip(rest, hwt_cursor_left(rest));
		return HWT_OK;
	}
	if (step->kind == HWT_PT_STEP_OVERFLOW) {
		hwt_pt_set_time(period, step->at);
		hwt_walker_gap(walker, HWT_GAP_OVERFLOW, 0, 0);
	} else if (step->kind <= HWT_PT_STEP_TARGET && walker->yield->closing.kind != HWT_IN_GAP) {
		hwt_walker_gap(walker, HWT_GAP_BAD_PACKET, 0,
			       0); /* branches, though tracing is off */
	}
	if (!step->has_to || step->stops)
		return HWT_OK;
	hwt_pt_enter(period, step->at, step->to);
	return follow(d, step->at, step->to);
}

/* `bytes` reach from the period's PSB to the end of the segment. */
static void arrive(struct hwt_pt_period *period, const struct hwt_pt_sync *sync,
		   struct hwt_cursor bytes)
{
	struct hwt_walker *walker = period->walker;

	period->reader = sync->reader;
	hwt_pt_clock_start(&period->clock, &walker->metadata->pt,
			   walker->segment->fragment->reference, bytes);
	if (sync->valid && sync->tracing) {
		hwt_pt_enter(period, sync->time_at, sync->ip);
	} else if (sync->valid) {
		hwt_pt_set_time(period, sync->time_at);
		hwt_walker_locate(walker, HWT_NONE, period->reader.mode);
	}
	walker->muted = false;
}

static enum hwt_status decode_period(struct decoder *d, const struct hwt_pt_sync *sync)
{
	struct hwt_pt_period *period = &d->period;

	if (!sync->valid) {
		hwt_walker_gap(period->walker, HWT_GAP_BAD_PACKET, 0,
			       hwt_cursor_left(&sync->reader.packets));
		return HWT_OK;
	}
	HWT_TRY(follow(d, sync->time_at, sync->ip));
	for (;;) {
		struct hwt_pt_step step = hwt_pt_next_step(&period->reader);

		if (step.kind == HWT_PT_STEP_END)
			return HWT_OK;
		HWT_TRY(search(d, &step));
	}
}

/* Takes the bytes from the PSB at the cursor up to the next. */
static struct hwt_cursor take_period(struct hwt_cursor *bytes)
{
	struct hwt_cursor after = *bytes;

	if (!hwt_cursor_skip(&after, HWT_PT_PSB_SIZE))
		return hwt_cursor_split(bytes, hwt_cursor_left(bytes));
	return hwt_cursor_split(bytes, HWT_PT_PSB_SIZE + hwt_pt_find_psb(after));
}

/* Hardware may send a few timing packets before its first PSB; anything more is lost flow. */
static void skip_to_first_sync(struct hwt_walker *walker, struct hwt_cursor *bytes)
{
	struct hwt_pt_reader reader = { .packets =
						hwt_cursor_split(bytes, hwt_pt_find_psb(*bytes)) };
	size_t size = hwt_cursor_left(&reader.packets);

	if (hwt_pt_next_step(&reader).kind != HWT_PT_STEP_END)
		hwt_walker_unsynced(walker, size);
}

static enum hwt_status decode(struct hwt_walker *walker, const struct hwt_segment *segment,
			      enum hwt_engine engine, struct hwt_error *err)
{
	struct decoder d = { .period.walker = walker, .engine = engine, .err = err };
	const uint8_t *own_end = segment->bytes.at + segment->own_size;
	uint64_t *bytes_by = walker->yield->totals.bytes;
	struct hwt_cursor ahead = segment->bytes;

	if (segment->is_first)
		skip_to_first_sync(walker, &ahead);

	struct hwt_cursor here = ahead;
	for (d.period.next = hwt_pt_read_sync(take_period(&ahead)); hwt_cursor_left(&here);) {
		struct hwt_pt_sync sync = d.period.next;

		arrive(&d.period, &sync, here);
		if (here.at >= own_end)
			break;
		here = ahead;
		d.period.next = hwt_pt_read_sync(take_period(&ahead));
		HWT_TRY(decode_period(&d, &sync));
	}
	if (engine == HWT_ENGINE_REFERENCE)
		bytes_by[HWT_ENGINE_REFERENCE] = segment->own_size;
	bytes_by[HWT_ENGINE_FAST] = segment->own_size - bytes_by[HWT_ENGINE_REFERENCE];
	return HWT_OK;
}

static size_t overlap(struct hwt_cursor bytes, const struct hwt_stream *stream)
{
	struct hwt_cursor period = take_period(&bytes);
	struct hwt_pt_sync sync = hwt_pt_read_sync(period);
	bool read_to_the_edge = sync.needed == bytes.end;

	(void)stream;
	return sync.valid && !read_to_the_edge ? (size_t)(sync.needed - period.at) : 0;
}

const struct hwt_protocol_ops hwt_intel_pt_ops = {
	.find_sync = hwt_pt_find_psb,
	.overlap = overlap,
	.decode = decode,
};
