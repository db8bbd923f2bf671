/* Splits a segment into PSB periods, runs an engine on each, and resynchronises after a gap. */
#include "decoders/intel-pt/intel_pt.h"

#include "base/causes.h"
#include "decoders/intel-pt/period.h"

bool hwt_intel_pt_has_library(void)
{
	return HWT_HAVE_LIBIPT;
}

struct decoder {
	struct hwt_pt_period period;
	enum hwt_engine engine;
	struct hwt_error *err;
};

static enum hwt_status follow_with_library(struct decoder *d, uint64_t ip, const uint8_t *resume_at)
{
	const uint8_t *from = resume_at ? resume_at : d->period.reader.packets.at;
	enum hwt_pt_outcome outcome = HWT_PT_UNSUPPORTED;

#if HWT_HAVE_LIBIPT
	outcome = hwt_pt_follow_libipt(&d->period, ip, resume_at);
#endif
	d->period.walker->muted = false;
	if (outcome == HWT_PT_UNSUPPORTED) {
		struct hwt_cursor *rest = &d->period.reader.packets;

		hwt_walker_gap(d->period.walker, HWT_GAP_UNSUPPORTED, ip,
			       (uint64_t)(rest->end - from));
		hwt_cursor_skip(rest, hwt_cursor_left(rest));
	} else if (d->period.reader.packets.at > from) {
		d->period.walker->sink.result->totals.bytes[HWT_ENGINE_REFERENCE] +=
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
		return hwt_fail_for(d->err, HWT_ERR_UNSUPPORTED, HWT_CAUSE_NEEDS_REFERENCE_ENGINE,
				    "the trace runs 32-bit or 16-bit code, which the fast engine "
				    "cannot follow");

	/* libipt must build its own return stack, so it decodes the same packets again, muted. */
	const uint8_t *resume_at = period->reader.packets.at;
	*period = start;
	period->walker->muted = true;
	hwt_pt_enter(period, at, ip);
	return follow_with_library(d, ip, resume_at);
}

/* Erratum APL12: a FUP may follow an overflow even though tracing is off. */
static bool is_stray_resumption(const struct hwt_pt_period *period, const struct hwt_pt_step *step)
{
	struct hwt_pt_reader ahead = period->reader;

	if (step->kind != HWT_PT_STEP_OVERFLOW || !(ahead.errata & HWT_PT_APL12))
		return false;

	enum hwt_pt_step_kind next = hwt_pt_next_step(&ahead).kind;
	return next == HWT_PT_STEP_ENABLE ||
	       (next == HWT_PT_STEP_END && period->next.valid && !period->next.tracing);
}

/*
 * CPUs that send long TNTs defer TIPs until the TNT is full. Bits that were skipped may then belong
 * after the TIP, and resuming without them would give branches that never ran.
 */
static bool may_be_deferred(const struct hwt_pt_period *period, const struct hwt_pt_step *step)
{
	return step->kind == HWT_PT_STEP_TARGET && period->reader.saw_long_tnt;
}

/*
 * Handles a step that comes while the IP is unknown or tracing is off, and restarts the engine if
 * the step gives an address.
 */
static enum hwt_status resync(struct decoder *d, const struct hwt_pt_step *step)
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
	} else if (step->kind <= HWT_PT_STEP_TARGET && hwt_pt_shows_flow(&walker->metadata->pt) &&
		   walker->sink.result->closing.kind != HWT_IN_GAP) {
		/* There are branches, though tracing is off. */
		hwt_walker_gap(walker, HWT_GAP_BAD_PACKET, 0, 0);
	}
	if (!step->has_to || step->stops || !hwt_pt_shows_flow(&walker->metadata->pt) ||
	    is_stray_resumption(period, step) || may_be_deferred(period, step))
		return HWT_OK;
	hwt_pt_enter(period, step->at, step->to);
	return follow(d, step->at, step->to);
}

/* `bytes` reach from the period's PSB to the end of the segment. */
static void begin_period(struct hwt_pt_period *period, const struct hwt_pt_sync *sync,
			 struct hwt_cursor bytes)
{
	struct hwt_walker *walker = period->walker;

	period->reader = sync->reader;
	hwt_pt_clock_start(&period->clock, &walker->metadata->pt,
			   walker->segment->fragment->reference, bytes);
	period->hw_events.packets = (struct hwt_cursor){ .at = bytes.end, .end = bytes.end };
	period->change = (struct hwt_pt_change){ 0, bytes.end };
	if (sync->valid && sync->tracing && hwt_pt_shows_flow(&walker->metadata->pt))
		hwt_pt_enter(period, sync->time_at, sync->ip);
	else if (sync->valid)
		hwt_pt_locate(period, sync->time_at, 0);
	walker->muted = false;
}

static enum hwt_status decode_period(struct decoder *d, const struct hwt_pt_sync *sync,
				     const uint8_t *psb)
{
	struct hwt_pt_period *period = &d->period;

	if (!sync->valid) {
		hwt_walker_gap(period->walker, HWT_GAP_BAD_PACKET, 0,
			       hwt_cursor_left(&sync->reader.packets));
		return HWT_OK;
	}
	if (period->next.valid)
		hwt_pt_clock_limit(&period->clock,
				   (struct hwt_cursor){ .at = period->next.time_at,
							.end = period->next.needed });
	hwt_pt_hw_events_start(&period->hw_events,
			       (struct hwt_cursor){ .at = psb, .end = period->reader.packets.end });
	hwt_pt_hw_events_report(&period->hw_events, period->reader.packets.at);
	HWT_TRY(follow(d, sync->time_at, sync->ip));
	for (struct hwt_pt_step step;
	     (step = hwt_pt_next_step(&period->reader)).kind != HWT_PT_STEP_END;)
		HWT_TRY(resync(d, &step));
	hwt_pt_hw_events_report(&period->hw_events, period->reader.packets.end);
	return HWT_OK;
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
	uint64_t *bytes_by = walker->sink.result->totals.bytes;
	struct hwt_cursor ahead = segment->bytes;
	unsigned errata = walker->metadata->pt.errata;

	d.period.hw_events = (struct hwt_pt_hw_events){ .walker = walker,
							.clock = &d.period.clock,
							.reader = &d.period.reader };
	if (segment->is_first)
		skip_to_first_sync(walker, &ahead);

	struct hwt_cursor here = ahead;
	for (d.period.next = hwt_pt_read_sync(take_period(&ahead), errata);
	     hwt_cursor_left(&here);) {
		struct hwt_pt_sync sync = d.period.next;
		const uint8_t *psb = here.at;

		begin_period(&d.period, &sync, here);
		if (here.at >= own_end)
			break;
		here = ahead;
		d.period.next = hwt_pt_read_sync(take_period(&ahead), errata);
		HWT_TRY(decode_period(&d, &sync, psb));
	}
	if (engine == HWT_ENGINE_REFERENCE)
		bytes_by[HWT_ENGINE_REFERENCE] = segment->own_size;
	bytes_by[HWT_ENGINE_FAST] = segment->own_size - bytes_by[HWT_ENGINE_REFERENCE];
	return HWT_OK;
}

static size_t overlap(struct hwt_cursor bytes, const struct hwt_stream *stream)
{
	struct hwt_cursor period = take_period(&bytes);
	struct hwt_pt_sync sync =
		hwt_pt_read_sync(period, HWT_PT_BDM70); /* the only erratum that reads ahead */
	bool read_to_the_edge = sync.needed == bytes.end;

	(void)stream;
	return sync.valid && !read_to_the_edge ? (size_t)(sync.needed - period.at) : 0;
}

static uint64_t first_ticks(const struct hwt_metadata *metadata, const struct hwt_segment *segment)
{
	struct hwt_cursor bytes = segment->bytes;
	struct hwt_pt_clock clock;

	hwt_cursor_skip(&bytes, hwt_pt_find_psb(bytes));
	hwt_pt_clock_start(&clock, &metadata->pt, segment->fragment->reference, bytes);
	return hwt_pt_clock_at(&clock, hwt_pt_read_sync(bytes, 0).time_at);
}

const struct hwt_protocol_ops hwt_intel_pt_ops = {
	.find_sync = hwt_pt_find_psb,
	.overlap = overlap,
	.first_ticks = first_ticks,
	.decode = decode,
};
