#include "record/kernel/drain.h"

#include <unistd.h>

#include "base/clock.h"
#include "record/kernel/losses.h"
#include "record/kernel/tasks.h"

#define FIRST_RETRY_NS HWT_NS_PER_MS
#define SLOWEST_RETRY_NS HWT_NS_PER_SECOND

/* What the records of one pass over one ring have said. */
struct ring_status {
	bool is_truncated, has_lost_records;
};

void hwt_drain_fini(struct hwt_drain *drain)
{
	hwt_buffer_fini(&drain->records);
	hwt_races_fini(&drain->races);
}

/* The event instance that owns the ring. If the ring has an AUX area, it is the trace event. */
static const struct hwt_event_instance *owner_of(const struct hwt_drain *drain,
						 const struct hwt_live_ring *ring)
{
	return &drain->live->plan->instances.items[*ring->instances.items];
}

static void note_trace(struct hwt_drain *drain, struct hwt_live_ring *ring,
		       const struct hwt_record *record, struct ring_status *found)
{
	bool is_truncated = record->aux.flags & PERF_AUX_FLAG_TRUNCATED;

	drain->last_trace_time = hwt_max(drain->last_trace_time, record->sample.time);
	drain->has_traced_since_pause |= record->aux.size > 0;
	found->is_truncated |= is_truncated;
	if (record->aux.size)
		ring->retry_delay = 0;
	ring->delivered += record->aux.size;
	ring->was_truncated |= is_truncated && record->aux.size;
	hwt_losses_count(&drain->recorder->result, ring, drain->live->plan, &record->aux);
	if (is_truncated && !record->aux.size) {
		ring->retry_at = hwt_now() + ring->retry_delay;
		ring->retry_delay =
			hwt_min(hwt_max(2 * ring->retry_delay, FIRST_RETRY_NS), SLOWEST_RETRY_NS);
	}
}

/* A task that is to be traced has run on this CPU. */
static enum hwt_status note_task_on_cpu(struct hwt_drain *drain, const struct hwt_live_ring *ring,
					int cpu, struct hwt_error *err)
{
	const struct hwt_record_plan *plan = drain->live->plan;
	bool is_traced = cpu == ring->plan->cpu
				 ? ring->buffers.aux != NULL
				 : !plan->sinks.count || hwt_record_plan_path(plan, cpu);

	if (is_traced || !plan->metadata.protocol || ring->plan->tid == HWT_NONE)
		return HWT_OK;
	return hwt_recorder_note_untraced(drain->recorder, cpu, err);
}

/* Follows whether a recorded task is running. A whole CPU counts as idle while it runs us. */
static enum hwt_status note_schedule(struct hwt_drain *drain, struct hwt_live_ring *ring,
				     const struct hwt_record *record, struct hwt_error *err)
{
	bool is_out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
	bool follows_tasks = ring->plan->tid != HWT_NONE;

	if (record->type == PERF_RECORD_SWITCH_CPU_WIDE) {
		if (is_out && !follows_tasks)
			ring->is_busy = record->tid != 0 && record->tid != getpid();
		return HWT_OK;
	}
	if (record->type == PERF_RECORD_ITRACE_START) {
		ring->is_busy = follows_tasks || (record->tid != 0 && record->tid != getpid());
		return note_task_on_cpu(drain, ring, record->sample.cpu, err);
	}
	if (follows_tasks)
		ring->is_busy = record->type == PERF_RECORD_SWITCH && !is_out;
	ring->has_run |= ring->is_busy;
	return note_task_on_cpu(drain, ring, ring->plan->cpu, err);
}

static enum hwt_status inspect(struct hwt_drain *drain, struct hwt_live_ring *ring,
			       struct hwt_record *record, struct hwt_cursor body,
			       struct ring_status *found, struct hwt_error *err)
{
	struct hwt_record_plan *plan = drain->live->plan;
	struct hwt_record_result *result = &drain->recorder->result;
	uint64_t trailer =
		hwt_perf_event_trailer(&plan->events.items[owner_of(drain, ring)->event]);

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		result->samples++;
		return HWT_OK;
	case PERF_RECORD_LOST:
		if (!hwt_record_parse(record, body, 0))
			return HWT_OK;
		found->has_lost_records |= record->lost > ring->lost_before_trace;
		ring->lost_before_trace -= hwt_min(record->lost, ring->lost_before_trace);
		result->lost_records += record->lost;
		ring->is_busy = true; /* a switch may be among them */
		return HWT_OK;
	case PERF_RECORD_ITRACE_START:
		return hwt_record_parse(record, body, trailer)
			       ? note_schedule(drain, ring, record, err)
			       : HWT_OK;
	case PERF_RECORD_SWITCH:
		/* On a CPU's ring, where races can be, all events have the same trailer. */
		if (ring->plan->cpu != HWT_NONE && hwt_record_parse(record, body, trailer))
			HWT_TRY(hwt_races_add(&drain->races, plan, ring, record, err));
		return note_schedule(drain, ring, record, err);
	case PERF_RECORD_SWITCH_CPU_WIDE:
	case PERF_RECORD_EXIT:
		drain->task_count -= record->type == PERF_RECORD_EXIT;
		return hwt_record_parse(record, body, 0) ? note_schedule(drain, ring, record, err)
							 : HWT_OK;
	case PERF_RECORD_AUX:
		if (!hwt_record_parse(record, body, trailer))
			return HWT_OK;
		note_trace(drain, ring, record, found);
		return hwt_races_add(&drain->races, plan, ring, record, err);
	case PERF_RECORD_FORK:
		drain->task_count++;
		return HWT_OK;
	case HWT_RECORD_HW_ID:
		return hwt_record_parse(record, body, trailer)
			       ? hwt_metadata_add_record(&plan->metadata, record, err)
			       : HWT_OK;
	case PERF_RECORD_MMAP2:
		return hwt_record_parse(record, body, 0)
			       ? hwt_tasks_note_file(drain->recorder, record, err)
			       : HWT_OK;
	default:
		return HWT_OK;
	}
}

/* Every event has IDENTIFIER, which is the first word of a sample and the last of other records. */
static void rename_event(struct hwt_drain *drain, const struct hwt_live_ring *ring,
			 const struct hwt_record *record, struct hwt_cursor body)
{
	if (record->type != PERF_RECORD_SAMPLE)
		body = hwt_cursor_split_tail(&body, sizeof(uint64_t));

	const uint8_t *id_at = body.at;
	uint64_t id = hwt_cursor_u64(&body);

	hwt_vec_each(alias, &ring->aliases) {
		if (id == alias->actual)
			memcpy(drain->records.bytes + (id_at - drain->records.bytes),
			       &alias->listed, sizeof(alias->listed));
	}
}

static enum hwt_status drain_records(struct hwt_drain *drain, struct hwt_live_ring *ring,
				     struct ring_status *found, struct hwt_error *err)
{
	struct hwt_record record;

	hwt_ring_take_records(&ring->buffers, &drain->records);
	HWT_TRY(hwt_buffer_check(&drain->records, err));
	for (struct hwt_cursor rest = hwt_cursor_of(&drain->records), body;
	     hwt_record_split(&rest, &record, &body);) {
		rename_event(drain, ring, &record, body);
		HWT_TRY(inspect(drain, ring, &record, body, found, err));
	}
	return hwt_perf_write_verbatim(&drain->recorder->writer, hwt_cursor_of(&drain->records),
				       err);
}

/*
 * Intel PT's timestamps lack their top byte, which this supplies. perf needs each value
 * to be unique.
 */
static uint64_t next_reference(struct hwt_drain *drain)
{
#ifdef __x86_64__
	uint64_t now = __builtin_ia32_rdtsc();
#else
	uint64_t now = hwt_now();
#endif

	return drain->last_reference = hwt_max(now, drain->last_reference + 1);
}

static enum hwt_status save_trace(struct hwt_drain *drain, const struct hwt_live_ring *ring,
				  const struct hwt_ring_span *span, struct hwt_error *err)
{
	if (span->start == span->end)
		return HWT_OK;

	struct hwt_auxtrace_record header = { .offset = span->start,
					      .reference = next_reference(drain),
					      .idx = ring->plan->idx,
					      .cpu = ring->plan->cpu };
	drain->recorder->result.trace_bytes += span->end - span->start;
	return hwt_perf_write_trace(&drain->recorder->writer, header, ring->plan->tid, span->parts,
				    err);
}

/* For a stall that the kernel did not report, or whose report may have been lost. */
static enum hwt_status report_truncation(struct hwt_drain *drain, const struct hwt_live_ring *ring,
					 struct hwt_error *err)
{
	size_t event = owner_of(drain, ring)->event;
	struct hwt_record record = {
		.type = PERF_RECORD_AUX,
		.aux = { .offset = ring->buffers.aux_taken, .flags = PERF_AUX_FLAG_TRUNCATED },
		.sample = { ring->plan->tid, ring->plan->tid, ring->plan->cpu,
			    drain->last_trace_time,
			    *drain->live->plan->events.items[event].ids.items },
	};

	drain->recorder->result.truncations++;
	return hwt_perf_write_record(&drain->recorder->writer, event, &record, err);
}

/* The records come first: the kernel writes an AUX record before it publishes those bytes. */
static enum hwt_status drain_ring(struct hwt_drain *drain, struct hwt_live_ring *ring,
				  struct hwt_error *err)
{
	struct ring_status found = { 0 };
	bool was_full = false;

	HWT_TRY(drain_records(drain, ring, &found, err));
	if (ring->buffers.aux && drain->live->plan->aux_mode == HWT_AUX_FULL) {
		struct hwt_ring_span span = hwt_ring_peek_trace(&ring->buffers);

		HWT_TRY(save_trace(drain, ring, &span, err));
		was_full = hwt_ring_release_trace(&ring->buffers, &span) || found.has_lost_records;
	}
	ring->has_stalled |= was_full || found.is_truncated;
	ring->has_reported_stall |= found.is_truncated;
	return HWT_OK;
}

enum hwt_status hwt_drain_all(struct hwt_drain *drain, struct hwt_error *err)
{
	uint64_t before = hwt_perf_writer_position(&drain->recorder->writer);

	hwt_vec_each(ring, &drain->live->rings) {
		if (ring->buffers.control)
			HWT_TRY(drain_ring(drain, ring, err));
	}
	HWT_TRY(hwt_races_check(&drain->races, drain->recorder, err));
	return hwt_perf_writer_position(&drain->recorder->writer) > before
		       ? hwt_recorder_end_round(drain->recorder, err)
		       : HWT_OK;
}

void hwt_drain_discard(struct hwt_drain *drain)
{
	hwt_vec_each(ring, &drain->live->rings) {
		if (ring->buffers.control)
			hwt_ring_take_records(&ring->buffers, &drain->records);
	}
}

/* The ring's trace is off and drained. */
static enum hwt_status end_stall(struct hwt_drain *drain, struct hwt_live_ring *ring,
				 struct hwt_error *err)
{
	bool is_unreported = ring->has_stalled && !ring->has_reported_stall;

	ring->has_stalled = ring->has_reported_stall = false;
	return is_unreported ? report_truncation(drain, ring, err) : HWT_OK;
}

/*
 * Some kernels leave a truncated event marked as on, so that enabling it alone would do nothing. A
 * shared sink's truncation flag reports a loss before its bytes, so the pause after them needs a
 * record of its own.
 */
static enum hwt_status restart_ring(struct hwt_drain *drain, struct hwt_live_ring *ring,
				    struct hwt_error *err)
{
	uint64_t start = hwt_now();

	hwt_live_switch_trace(drain->live, ring, false);
	HWT_TRY(drain_ring(drain, ring, err));
	HWT_TRY(end_stall(drain, ring, err));
	hwt_live_switch_trace(drain->live, ring, true);
	if (!hwt_live_shared_sink(drain->live->plan, ring) || !drain->has_traced_since_pause)
		return HWT_OK;
	drain->recorder->result.paused_ns += hwt_now() - start;
	return hwt_drain_mark_pause(drain, err);
}

enum hwt_status hwt_drain_restart_stalled(struct hwt_drain *drain, uint64_t *due,
					  struct hwt_error *err)
{
	hwt_vec_each(ring, &drain->live->rings) {
		if (ring->has_stalled && ring->retry_at > hwt_now())
			*due = hwt_min(*due, ring->retry_at);
		else if (ring->has_stalled)
			HWT_TRY(restart_ring(drain, ring, err));
	}
	return HWT_OK;
}

enum hwt_status hwt_drain_mark_pause(struct hwt_drain *drain, struct hwt_error *err)
{
	struct hwt_record record = hwt_own_record(HWT_RECORD_PAUSE, 0, NULL);

	/* With no trace between them, two pauses are one break. */
	if (!drain->has_traced_since_pause)
		return HWT_OK;
	drain->has_traced_since_pause = false;
	drain->recorder->result.pauses++;
	record.sample.time = drain->last_trace_time;
	return hwt_perf_write_record(&drain->recorder->writer, 0, &record, err);
}

enum hwt_status hwt_drain_resume(struct hwt_drain *drain, struct hwt_error *err)
{
	hwt_vec_each(ring, &drain->live->rings)
		HWT_TRY(end_stall(drain, ring, err));
	return hwt_drain_mark_pause(drain, err);
}

enum hwt_status hwt_drain_snapshot(struct hwt_drain *drain, struct hwt_error *err)
{
	const struct hwt_record_plan *plan = drain->live->plan;
	bool is_pt = plan->metadata.protocol == HWT_PROTOCOL_INTEL_PT;

	HWT_TRY(hwt_drain_all(drain, err));
	hwt_vec_each(ring, &drain->live->rings) {
		if (!ring->buffers.aux)
			continue;

		struct hwt_ring_span span =
			hwt_ring_snapshot(&ring->buffers, plan->snapshot_size, is_pt);
		HWT_TRY(save_trace(drain, ring, &span, err));
	}
	drain->recorder->result.snapshots++;
	return hwt_recorder_end_round(drain->recorder, err);
}

enum hwt_status hwt_drain_finish(struct hwt_drain *drain, struct hwt_error *err)
{
	struct hwt_record_result *result = &drain->recorder->result;

	HWT_TRY(hwt_drain_all(drain, err));
	HWT_TRY(hwt_races_check(&drain->races, drain->recorder, err)); /* those of that last pass */
	hwt_vec_each(ring, &drain->live->rings)
		HWT_TRY(end_stall(drain, ring, err));

	/* The kernel reports lost records only when a later one fits. */
	uint64_t lost = hwt_live_lost_records(drain->live);
	struct hwt_record unreported = { .type = PERF_RECORD_LOST,
					 .lost = lost - result->lost_records };

	if (lost <= result->lost_records)
		return HWT_OK;
	result->lost_records = lost;
	return hwt_perf_write_record(&drain->recorder->writer, 0, &unreported, err);
}
