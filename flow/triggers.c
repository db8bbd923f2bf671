#include "flow/triggers.h"

#include "base/causes.h"
#include "base/clock.h"

enum hwt_status hwt_trigger_hits_init(struct hwt_trigger_hits *hits,
				      const struct hwt_recording *recording, struct hwt_error *err)
{
	hwt_vec_each(sideband_event, &recording->sideband_events) {
		if (sideband_event->kind == HWT_SIDEBAND_TRIGGER)
			HWT_TRY(hwt_vec_add(
				&hits->list,
				((struct hwt_trigger_hit){ sideband_event, UINT64_MAX, false }),
				err));
	}
	return HWT_OK;
}

void hwt_trigger_hits_fini(struct hwt_trigger_hits *hits)
{
	hwt_vec_fini(&hits->list);
}

/* The record of a hit is written just before its snapshot. */
static bool could_show(const struct hwt_chunk *chunk, const struct hwt_sideband_event *hit)
{
	const struct hwt_extent *last = hwt_vec_last(&chunk->fragment->extents);
	const struct hwt_stream *stream = chunk->stream;

	return last && last->file_offset > hit->file_offset &&
	       (stream->cpu == HWT_NONE || stream->cpu == hit->cpu) &&
	       (stream->tid == HWT_NONE || stream->tid == hit->tid);
}

static bool is_in_shard(const struct hwt_trigger_hit *hit, const struct hwt_plan *plan,
			struct hwt_shard shard)
{
	for (size_t i = 0; i < plan->segments.count; i++) {
		if (could_show(plan->segments.items[i].chunk, hit->sideband_event))
			return i >= plan->shard_start && i < plan->shard_end;
	}
	return shard.index == 0;
}

void hwt_trigger_hits_keep_shard(struct hwt_trigger_hits *hits, const struct hwt_plan *plan,
				 struct hwt_shard shard)
{
	size_t kept = 0;

	hwt_vec_each(hit, &hits->list) {
		if (is_in_shard(hit, plan, shard))
			hits->list.items[kept++] = *hit;
	}
	hits->list.count = kept;
}

void hwt_trigger_hits_observe(struct hwt_trigger_hits *hits,
			      const struct hwt_planned_segment *planned,
			      const struct hwt_segment_result *result)
{
	hwt_vec_each(hit, &hits->list) {
		if (hit->first_time == UINT64_MAX &&
		    could_show(planned->chunk, hit->sideband_event)) {
			hit->lost_start |= result->totals.unsynced_bytes > 0;
			hit->first_time = result->first_time;
		}
	}
}

void hwt_trigger_hits_check(const struct hwt_trigger_hits *hits, struct hwt_recording *recording)
{
	bool has_times = recording->metadata.timebase.conv.valid;

	hwt_vec_each(hit, &hits->list) {
		bool is_shown = hit->first_time != UINT64_MAX &&
				(!hit->lost_start ||
				 (has_times && hit->first_time <= hit->sideband_event->time));

		if (!is_shown)
			hwt_note_for(&recording->notes, HWT_NOTE_WARNING,
				     has_times ? HWT_CAUSE_HIT_OVERWRITTEN
					       : HWT_CAUSE_HIT_PERHAPS_OVERWRITTEN,
				     "the trigger's hit at " HWT_SECONDS
				     " in thread %d %s overwritten before its snapshot was taken",
				     HWT_SECONDS_OF(hit->sideband_event->time),
				     hit->sideband_event->tid, has_times ? "was" : "may have been");
	}
}
