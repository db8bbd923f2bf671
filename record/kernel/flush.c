#include "record/kernel/flush.h"

#include "base/clock.h"

#define ASSUMED_RATE 0.128 /* one bit for each instruction, and one of those each nanosecond */
#define RATE_DECAY 0.95	   /* at each measurement that is lower */
#define HEADROOM 3	   /* a sink is flushed when about a third of it is used */
#define IDLE_DIVISOR 16	   /* traced CPUs that are idle still take interrupts: a sixteenth of one */
#define SHORTEST_WAIT_NS HWT_NS_PER_MS
#define LONGEST_UNFLUSHED_NS (5 * HWT_NS_PER_SECOND)

/* An ETR may have got less memory than was asked for, and shows that only by overflowing. */
#define TRUSTED_SIZE HWT_MIB(4)

/* The rings whose trace goes through one sink. */
struct sources {
	const struct hwt_cs_sink *sink;
	size_t rings, active, busy;
	bool is_alone;		    /* no ring but `kept` can start */
	struct hwt_live_ring *kept; /* the active one that will not be paused: a busy one, if any */
	uint64_t delivered;	    /* since the last count */
	bool was_truncated;
};

void hwt_flush_fini(struct hwt_flush *flush)
{
	hwt_vec_fini(&flush->estimates);
}

void hwt_flush_start(struct hwt_flush *flush)
{
	flush->checked_at = flush->check_at = hwt_now();
	hwt_vec_each(estimate, &flush->estimates)
		*estimate = (struct hwt_sink_estimate){ estimate->rate,
							.emptied_at = flush->checked_at };
}

/* An event that follows tasks feeds its sink only while one of them runs. */
static bool is_active(const struct hwt_live *live, const struct hwt_live_ring *ring,
		      const struct hwt_cs_sink *sink)
{
	return hwt_live_shared_sink(live->plan, ring) == sink && !ring->is_offline &&
	       (ring->is_busy || ring->plan->tid == HWT_NONE);
}

static struct sources count_sources(const struct hwt_drain *drain, const struct hwt_cs_sink *sink)
{
	const struct hwt_live *live = drain->live;
	struct sources sources = { .sink = sink };

	hwt_vec_each(ring, &live->rings) {
		if (hwt_live_shared_sink(live->plan, ring) != sink)
			continue;
		sources.delivered += ring->delivered;
		sources.was_truncated |= ring->was_truncated;
		ring->delivered = 0;
		ring->was_truncated = ring->has_run = false;
		sources.rings += !ring->is_offline;
		if (!is_active(live, ring, sink))
			continue;
		sources.active++;
		sources.busy += ring->is_busy;
		if (!sources.kept || ring->is_busy)
			sources.kept = ring;
	}
	sources.is_alone =
		sources.rings == 1 || (sources.kept && sources.kept->plan->tid != HWT_NONE &&
				       sources.active == 1 && drain->task_count <= 1);
	return sources;
}

static double load_of(const struct sources *sources)
{
	return (double)sources->busy + (sources->active > sources->busy ? 1.0 / IDLE_DIVISOR : 0);
}

/* The rate follows a rise at once, and a fall slowly. */
static void note_delivery(struct hwt_sink_estimate *estimate, const struct sources *sources)
{
	estimate->filling_for = 0;
	estimate->emptied_at = hwt_now();
	estimate->sampled_bytes += sources->delivered * (sources->was_truncated ? HEADROOM : 1);
	if (estimate->sampled_time < SHORTEST_WAIT_NS)
		return;

	double measured = (double)estimate->sampled_bytes / (double)estimate->sampled_time;
	estimate->rate =
		measured > estimate->rate * RATE_DECAY ? measured : estimate->rate * RATE_DECAY;
	estimate->sampled_bytes = estimate->sampled_time = 0;
}

/* How long the sink may fill, in nanoseconds of one busy CPU. Without a pause, sooner is safer. */
static double allowed_fill_time(const struct hwt_sink_estimate *estimate,
				const struct sources *sources, size_t aux_size)
{
	uint64_t size = sources->sink->size ? hwt_min(sources->sink->size, aux_size) : aux_size;
	double rate = estimate->rate > 0 ? estimate->rate : ASSUMED_RATE;

	if (sources->is_alone) {
		size = hwt_min(size, TRUSTED_SIZE);
		rate = rate > ASSUMED_RATE ? rate : ASSUMED_RATE;
	}
	return (double)size / HEADROOM / rate;
}

static bool is_other(const struct hwt_live *live, const struct sources *sources,
		     const struct hwt_live_ring *ring)
{
	return !sources->is_alone && ring != sources->kept &&
	       hwt_live_shared_sink(live->plan, ring) == sources->sink;
}

/*
 * Idle CPUs are paused too, as a task that started during the flush would halt the
 * sink: see races.h.
 */
static void switch_others(const struct hwt_live *live, const struct sources *sources, bool on)
{
	hwt_vec_each(ring, &live->rings) {
		if (is_other(live, sources, ring))
			hwt_live_switch_trace(live, ring, on);
	}
}

static bool has_another_run(const struct hwt_live *live, const struct sources *sources)
{
	hwt_vec_each(ring, &live->rings) {
		if (is_other(live, sources, ring) && ring->has_run)
			return true;
	}
	return false;
}

static enum hwt_status empty_sink(struct hwt_drain *drain, const struct sources *sources,
				  struct hwt_error *err)
{
	struct hwt_record_result *result = &drain->recorder->result;
	const struct hwt_live *live = drain->live;
	uint64_t start = hwt_now();

	switch_others(live, sources, false);
	HWT_TRY(hwt_live_restart_trace(live, sources->kept, err));
	switch_others(live, sources, true);

	uint64_t pause = hwt_now() - start;
	HWT_TRY(hwt_drain_all(drain, err));
	if (sources->active > 1 || has_another_run(live, sources)) {
		result->paused_ns += pause;
		result->has_paused_to_flush = true;
		HWT_TRY(hwt_drain_mark_pause(drain, err));
	}

	return HWT_OK;
}

/* Lowers `*wait` to when this sink must be checked again. */
static enum hwt_status service_sink(struct hwt_flush *flush, size_t index, uint64_t elapsed,
				    uint64_t *wait, struct hwt_error *err)
{
	const struct hwt_live *live = flush->drain->live;
	struct hwt_sink_estimate *estimate = &flush->estimates.items[index];
	struct sources sources = count_sources(flush->drain, &live->plan->sinks.items[index]);
	bool is_periodic = flush->drain->recorder->options->has_flush_interval;
	double load = load_of(&sources);
	uint64_t busy_time = (uint64_t)(load * (double)elapsed);

	estimate->sampled_time += busy_time;
	if (sources.delivered)
		note_delivery(estimate, &sources);
	estimate->filling_for += busy_time;

	double allowed = allowed_fill_time(estimate, &sources, live->plan->aux_size);
	double until_full = allowed / (load > 1 ? load : 1);
	if (!is_periodic && until_full < (double)*wait)
		*wait = hwt_max((uint64_t)until_full, SHORTEST_WAIT_NS);

	bool is_due = (double)estimate->filling_for + load * (double)*wait / 2 >= allowed ||
		      hwt_now() - estimate->emptied_at >= LONGEST_UNFLUSHED_NS;
	if (!sources.kept || !(is_periodic || is_due))
		return HWT_OK;
	HWT_TRY(empty_sink(flush->drain, &sources, err));

	/* The kernel measured the room in the area at the restart, with that piece still in it. */
	if (sources.kept->delivered > live->plan->aux_size / (sources.is_alone ? HEADROOM : 2))
		HWT_TRY(empty_sink(flush->drain, &sources, err));
	sources = count_sources(flush->drain, sources.sink);
	note_delivery(estimate, &sources);
	return HWT_OK;
}

enum hwt_status hwt_flush_run(struct hwt_flush *flush, uint64_t *due, struct hwt_error *err)
{
	const struct hwt_record_plan *plan = flush->drain->live->plan;
	uint64_t now = hwt_now(), wait = plan->flush_interval_ms * HWT_NS_PER_MS;

	if (!wait)
		return HWT_OK;
	while (flush->estimates.count < plan->sinks.count)
		HWT_TRY(hwt_vec_add(&flush->estimates,
				    (struct hwt_sink_estimate){ .emptied_at = now }, err));
	if (now >= flush->check_at) {
		for (size_t i = 0; i < plan->sinks.count; i++) {
			if (hwt_cs_sink_is_shared(&plan->sinks.items[i]))
				HWT_TRY(service_sink(flush, i, now - flush->checked_at, &wait,
						     err));
		}
		flush->checked_at = now;
		flush->check_at = hwt_now() + wait;
	}
	*due = hwt_min(*due, flush->check_at);
	return HWT_OK;
}
