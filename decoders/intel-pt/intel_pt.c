/* Splits a segment into PSB periods, runs an engine on each, and resynchronises after a gap. */
#include "decoders/intel-pt/intel_pt.h"

#include "decoders/intel-pt/errata.h"

bool hwt_intel_pt_has_library(void)
{
	return HWT_HAVE_LIBIPT;
}

struct decoder {
	struct hwt_pt_period period;
	struct hwt_cursor ahead;       /* from the PSB after `period.next` on */
	struct hwt_pt_sync next_hosts; /* the next with the host's time; stale once it is passed */
	bool has_no_guest;	       /* the rest of the period is known to show none */
	enum hwt_engine engine;
	struct hwt_error *err;
};

/* Follows the flow from `ip`, if hwt_pt_enter() found code there. */
static enum hwt_status follow(struct decoder *d, uint64_t ip)
{
	if (!d->period.walker->running)
		return HWT_OK;
#if HWT_HAVE_LIBIPT
	if (d->engine == HWT_ENGINE_REFERENCE)
		return hwt_pt_follow_libipt(&d->period, ip, d->err);
#endif
	hwt_pt_follow_fast(&d->period, ip);
	return HWT_OK;
}

/*
 * Passes over the rest of the period. `unknown` is the packet to blame, if it is not just damaged.
 */
static void skip_period(struct hwt_pt_period *period, const uint8_t *from, const uint8_t *unknown)
{
	struct hwt_cursor *rest = &period->reader.packets;
	uint64_t lost = (uint64_t)(rest->end - from);

	if (unknown)
		hwt_walker_unknown_packet(period->walker,
					  hwt_cursor_over(unknown, (size_t)(rest->end - unknown)),
					  lost);
	else
		hwt_walker_gap(period->walker, HWT_GAP_BAD_PACKET, 0, lost);
	hwt_cursor_skip(rest, hwt_cursor_left(rest));
}

/* A VM entry or exit may be among the packets that were lost. */
static void take_overflow(struct decoder *d, const struct hwt_pt_step *step)
{
	struct hwt_pt_period *period = &d->period;

	hwt_pt_set_time(period, step->at);
	hwt_walker_gap(period->walker, HWT_GAP_OVERFLOW, 0, 0);
	hwt_pt_cycles_restart(&period->cycles, period->reader.packets.at);
	if (!d->has_no_guest && hwt_pt_shows_guest(period->reader, &period->next))
		period->reader.vmx = HWT_PT_IN_EITHER;
	else
		d->has_no_guest = true;
	if (hwt_pt_is_stray_resumption(period, step))
		period->reader.tracing = false;
}

/*
 * Whether the flow is known again from the step's address on. It is not from a TIP that may have
 * been deferred: bits that were skipped may belong after it, and going on without them would give
 * branches that never ran.
 */
static bool can_resume_at(const struct hwt_pt_reader *reader, const struct hwt_pt_step *step)
{
	return step->has_to && reader->tracing &&
	       !(step->kind == HWT_PT_STEP_TARGET && reader->defers_tips);
}

/*
 * Handles a step that comes while the IP is unknown or tracing is off, and restarts the engine if
 * the step gives an address.
 */
static enum hwt_status resync(struct decoder *d, const struct hwt_pt_step *step)
{
	struct hwt_pt_period *period = &d->period;
	struct hwt_walker *walker = period->walker;
	bool shows_flow = hwt_pt_shows_flow(&walker->metadata->pt);

	if (step->kind == HWT_PT_STEP_BAD) {
		hwt_pt_set_time(period, step->at);
		skip_period(period, step->at, step->is_unknown ? step->at : NULL);
	} else if (step->kind == HWT_PT_STEP_OVERFLOW) {
		take_overflow(d, step);
	} else if (step->kind <= HWT_PT_STEP_TARGET && shows_flow &&
		   walker->sink.result->closing.kind != HWT_IN_GAP) {
		/* There are branches, though tracing is off. */
		hwt_walker_gap(walker, HWT_GAP_BAD_PACKET, 0, 0);
	}
	if (!shows_flow || !can_resume_at(&period->reader, step))
		return HWT_OK;
	hwt_pt_enter(period, step->at, step->to);
	return follow(d, step->to);
}

/* The first PSB+ from `sync` on that has the host's time, or else an invalid one. */
static struct hwt_pt_sync find_hosts_sync(struct hwt_pt_sync sync, struct hwt_cursor ahead,
					  const struct hwt_metadata *metadata)
{
	while (sync.valid && !hwt_pt_sync_is_hosts(&sync))
		sync = hwt_pt_take_sync(&ahead, metadata);
	return sync;
}

/*
 * Starts the clock for a fragment's first PSB+, and settles whose code runs there, as far as the
 * trace tells. `ahead` starts after the `next` one.
 */
static void start_fragment(struct hwt_pt_clock *clock, struct hwt_pt_sync *sync,
			   const struct hwt_pt_sync *next, struct hwt_cursor ahead,
			   const struct hwt_metadata *metadata)
{
	if (sync->reader.vmx == HWT_PT_IN_EITHER && !hwt_pt_shows_guest(sync->reader, next))
		sync->reader.vmx = HWT_PT_IN_HOST;
	if (sync->reader.vmx != HWT_PT_IN_HOST) {
		struct hwt_pt_sync hosts = find_hosts_sync(*next, ahead, metadata);

		hwt_pt_clock_start_in_guest(clock, hwt_pt_sync_time(&hosts));
	}
}

static void start_clock(struct hwt_pt_clock *clock, const struct hwt_metadata *metadata,
			const struct hwt_segment *segment, const uint8_t *psb)
{
	hwt_pt_clock_start(clock, &metadata->pt, segment->fragment->reference,
			   hwt_cursor_over(psb, (size_t)(segment->bytes.end - psb)));
}

/* Segments are cut only at a whole PSB+ of the host's. Any other has the period before to go by. */
static void carry_state(struct decoder *d, struct hwt_pt_sync *sync, bool is_first)
{
	struct hwt_pt_period *period = &d->period;
	const struct hwt_walker *walker = period->walker;

	if (!is_first && sync->overflows && !sync->has_mode)
		sync->reader.mode = period->reader.mode;
	if (!is_first && (sync->reader.vmx == HWT_PT_IN_EITHER || !sync->valid))
		sync->reader.vmx = period->reader.vmx;
	if (!is_first && sync->reader.vmx != HWT_PT_IN_HOST) {
		hwt_pt_clock_continue_in_guest(&period->clock, sync->psb);
		return;
	}
	start_clock(&period->clock, walker->metadata, walker->segment, sync->psb);
	period->clock.looks_ahead = walker->wants_times;
	if (is_first)
		start_fragment(&period->clock, sync, &period->next, d->ahead, walker->metadata);
}

static void begin_period(struct hwt_pt_period *period, const struct hwt_pt_sync *sync)
{
	struct hwt_walker *walker = period->walker;
	const uint8_t *end = walker->segment->bytes.end;

	period->reader = sync->reader;
	hwt_pt_cycles_restart(&period->cycles, sync->time_at);
	hwt_walker_forget_cycles(walker);
	period->hw_events.packets = hwt_cursor_over(end, 0);
	period->change = (struct hwt_pt_change){ 0, end };
	if (sync->valid && sync->reader.tracing && hwt_pt_shows_flow(&walker->metadata->pt))
		hwt_pt_enter(period, sync->time_at, sync->ip);
	else if (sync->valid)
		hwt_pt_locate(period, sync->time_at, 0);
	walker->muted = false;
}

/*
 * The last cycles of a period go to the next PSB's address, as no later packet need be in the
 * segment.
 */
static void charge_last_cycles(struct hwt_pt_period *period)
{
	if (!period->next.valid)
		return;
	hwt_pt_cycles_catch_up(&period->cycles, period->next.time_at);
	hwt_walker_charge_cycles(period->walker, period->next.ip, false);
}

static enum hwt_status decode_period(struct decoder *d, const struct hwt_pt_sync *sync)
{
	struct hwt_pt_period *period = &d->period;
	const struct hwt_metadata *metadata = period->walker->metadata;

	if (!sync->valid) {
		skip_period(period, sync->reader.packets.at, sync->unknown);
		return HWT_OK;
	}
	if (!d->next_hosts.psb || d->next_hosts.psb <= sync->psb)
		d->next_hosts = find_hosts_sync(period->next, d->ahead, metadata);
	hwt_pt_clock_limit(&period->clock, hwt_pt_sync_time(&d->next_hosts));
	d->has_no_guest = metadata->user_only;
	hwt_pt_hw_events_start(
		&period->hw_events,
		(struct hwt_cursor){ .at = sync->psb, .end = period->reader.packets.end });
	hwt_pt_hw_events_report(&period->hw_events, period->reader.packets.at);
	HWT_TRY(follow(d, sync->ip));
	for (struct hwt_pt_step step;
	     (step = hwt_pt_next_step(&period->reader)).kind != HWT_PT_STEP_END;)
		HWT_TRY(resync(d, &step));
	hwt_pt_hw_events_report(&period->hw_events, period->reader.packets.end);
	charge_last_cycles(period);
	return HWT_OK;
}

/* Hardware may send a few timing packets before its first PSB; anything more is lost flow. */
static void skip_to_first_sync(struct hwt_walker *walker, struct hwt_cursor *bytes)
{
	struct hwt_pt_reader reader = { .packets = hwt_cursor_split(bytes, hwt_pt_find_psb(*bytes)),
					.parser.errata = walker->metadata->pt.errata };
	size_t size = hwt_cursor_left(&reader.packets);

	if (hwt_pt_next_step(&reader).kind != HWT_PT_STEP_END)
		hwt_walker_unsynced(walker, size);
}

static void decoder_fini(struct decoder *d)
{
	hwt_pt_cycles_finish(&d->period.cycles);
}

static enum hwt_status decode(struct hwt_walker *walker, const struct hwt_segment *segment,
			      enum hwt_engine engine, struct hwt_error *err)
{
	struct decoder d HWT_CLEANUP(decoder_fini) = { .period.walker = walker,
						       .period.cycles.walker = walker,
						       .ahead = segment->bytes,
						       .engine = engine,
						       .err = err };
	struct hwt_pt_period *period = &d.period;
	const uint8_t *own_end = segment->bytes.at + segment->own_size;

	period->hw_events = (struct hwt_pt_hw_events){ .walker = walker,
						       .clock = &period->clock,
						       .reader = &period->reader };
	if (segment->is_first)
		skip_to_first_sync(walker, &d.ahead);
	period->next = hwt_pt_take_sync(&d.ahead, walker->metadata);
	for (bool is_first = true; period->next.psb < segment->bytes.end; is_first = false) {
		struct hwt_pt_sync sync = period->next;

		period->next = hwt_pt_take_sync(&d.ahead, walker->metadata);
		carry_state(&d, &sync, is_first);
		begin_period(period, &sync);
		if (sync.psb >= own_end)
			break;
		HWT_TRY(decode_period(&d, &sync));
	}
	walker->sink.result->totals.bytes[engine == HWT_ENGINE_AUTO ? HWT_ENGINE_FAST : engine] =
		segment->own_size;
	return HWT_OK;
}

static size_t overlap(struct hwt_cursor bytes, const struct hwt_stream *stream)
{
	struct hwt_pt_sync sync = hwt_pt_take_sync(&bytes, stream->metadata);
	bool read_to_the_edge = sync.needed == bytes.end;

	if (!hwt_pt_sync_is_hosts(&sync) || sync.overflows || read_to_the_edge)
		return 0;
	return (size_t)(sync.needed - sync.psb);
}

static uint64_t first_ticks(const struct hwt_metadata *metadata, const struct hwt_segment *segment)
{
	struct hwt_cursor bytes = segment->bytes;
	struct hwt_pt_clock clock;

	hwt_cursor_skip(&bytes, hwt_pt_find_psb(bytes));

	struct hwt_pt_sync sync = hwt_pt_take_sync(&bytes, metadata);
	struct hwt_pt_sync next = hwt_pt_take_sync(&bytes, metadata);
	start_clock(&clock, metadata, segment, sync.psb);
	start_fragment(&clock, &sync, &next, bytes, metadata);
	return hwt_pt_clock_at(&clock, sync.time_at);
}

const struct hwt_protocol_ops hwt_intel_pt_ops = {
	.find_sync = hwt_pt_find_psb,
	.overlap = overlap,
	.first_ticks = first_ticks,
	.decode = decode,
};
