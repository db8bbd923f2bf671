#include "record/kernel/races.h"

#define HASHED_BYTES HWT_KIB(4) /* enough to hold a timestamp */

void hwt_races_fini(struct hwt_races *races)
{
	hwt_vec_fini(&races->waiting);
	hwt_vec_fini(&races->sinks);
}

static uint64_t hash_start(const struct hwt_ring *ring, const struct hwt_aux_record *aux)
{
	uint8_t bytes[HASHED_BYTES];
	size_t size = hwt_min(aux->size, sizeof(bytes));

	for (size_t i = 0; i < size; i++)
		bytes[i] = ring->aux[(aux->offset + i) & (ring->aux_size - 1)];
	return hwt_hash_bytes(bytes, size);
}

enum hwt_status hwt_races_add(struct hwt_races *races, const struct hwt_record_plan *plan,
			      struct hwt_live_ring *ring, const struct hwt_record *record,
			      struct hwt_error *err)
{
	struct hwt_sink_event event = { .time = record->sample.time,
					.cpu = ring->plan->cpu,
					.sink = ring->sink };

	if (!hwt_live_shared_sink(plan, ring) || plan->aux_mode != HWT_AUX_FULL ||
	    ring->plan->cpu == HWT_NONE || ring->plan->tid == HWT_NONE)
		return HWT_OK;
	if (record->type == PERF_RECORD_SWITCH) {
		ring->left_at = record->misc & PERF_RECORD_MISC_SWITCH_OUT ? event.time : 0;
		if (ring->left_at)
			return HWT_OK;
	} else if (record->aux.size) {
		event.offset = record->aux.offset;
		event.size = record->aux.size;
		event.hash = hash_start(&ring->buffers, &record->aux);
		event.stopping_since = ring->is_busy ? 0 : ring->left_at;
	} else {
		return HWT_OK;
	}
	while (races->sinks.count <= ring->sink)
		HWT_TRY(hwt_vec_add(&races->sinks, (struct hwt_sink_history){ 0 }, err));
	races->newest = hwt_max(races->newest, event.time);
	return hwt_vec_add(&races->waiting, event, err);
}

static enum hwt_status mark(struct hwt_recorder *recorder, const struct hwt_sink_event *piece,
			    enum hwt_record_type type, struct hwt_error *err)
{
	struct hwt_record record = hwt_own_record(type, piece->offset, NULL);

	record.sample.cpu = piece->cpu;
	return hwt_perf_write_record(&recorder->writer, 0, &record, err);
}

static uint64_t bit_of(int cpu)
{
	return HWT_BIT(cpu % 64);
}

/* One task that does the same twice may give equal pieces, if its timestamps stand still. */
static bool is_repeat(const struct hwt_sink_history *sink, const struct hwt_sink_event *piece)
{
	bool has_met_others = piece->cpu != sink->last_piece.cpu ||
			      ((sink->cpus | sink->cpus_before) & ~bit_of(piece->cpu));

	return has_met_others && piece->size == sink->last_piece.size &&
	       piece->hash == sink->last_piece.hash;
}

static enum hwt_status check_piece(struct hwt_sink_history *sink,
				   const struct hwt_sink_event *piece,
				   struct hwt_recorder *recorder, struct hwt_error *err)
{
	bool repeats = is_repeat(sink, piece);
	bool halts = piece->stopping_since && sink->switched_in_at > piece->stopping_since;

	recorder->result.sink_races += halts + (repeats && !sink->is_halted);
	sink->is_halted = halts;
	sink->last_piece = *piece;
	sink->cpus_before = sink->cpus;
	sink->cpus = 0;
	if (repeats)
		return mark(recorder, piece, HWT_RECORD_STALE_PIECE, err);
	return halts ? mark(recorder, piece, HWT_RECORD_SINK_HALTED, err) : HWT_OK;
}

static int by_time(const void *a, const void *b)
{
	return hwt_compare(((const struct hwt_sink_event *)a)->time,
			   ((const struct hwt_sink_event *)b)->time);
}

/* Whatever is older than the newest record of the pass before has been read by now. */
enum hwt_status hwt_races_check(struct hwt_races *races, struct hwt_recorder *recorder,
				struct hwt_error *err)
{
	hwt_vec_sort(&races->waiting, by_time);

	size_t ready = hwt_vec_rank(&races->waiting, time, races->read_until);
	races->read_until = races->newest;
	if (!ready)
		return HWT_OK;
	for (size_t i = 0; i < ready; i++) {
		const struct hwt_sink_event *event = &races->waiting.items[i];
		struct hwt_sink_history *sink = &races->sinks.items[event->sink];

		if (event->size) {
			HWT_TRY(check_piece(sink, event, recorder, err));
			continue;
		}
		sink->switched_in_at = event->time;
		sink->cpus |= bit_of(event->cpu);
	}
	races->waiting.count -= ready;
	memmove(races->waiting.items, races->waiting.items + ready,
		races->waiting.count * sizeof(*races->waiting.items));
	return HWT_OK;
}
