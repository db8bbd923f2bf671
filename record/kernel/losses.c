#include "record/kernel/losses.h"

#include <stdio.h>

#define GROWTH 4 /* of the AUX area, in a remedy */

/*
 * A sink that has wrapped delivers all its memory, whose size is known or a power of two. A piece
 * that was cut to fit the AUX area is not, as one byte of the area always stays free.
 */
static bool is_whole_sink(const struct hwt_cs_sink *sink, uint64_t size, size_t aux_size)
{
	return size < aux_size && (size == sink->size || __builtin_popcountll(size) == 1);
}

static void count_truncation(struct hwt_record_result *result, const struct hwt_live_ring *ring,
			     const struct hwt_record_plan *plan, const struct hwt_aux_record *aux)
{
	struct hwt_cs_sink *sink = hwt_live_shared_sink(plan, ring);
	bool is_formatted = sink && !(aux->flags & HWT_AUX_FLAG_RAW);

	if (is_formatted && !aux->size && ring->was_cut_to_fit)
		return; /* the area had no room left after the piece before: one loss, not two */

	/* A shared sink always has something to hand over, and an unused area cannot be full. */
	if (!aux->size && (is_formatted || !aux->offset)) {
		result->failed_starts++;
	} else if (is_formatted && is_whole_sink(sink, aux->size, plan->aux_size)) {
		result->sink_overflows++;
		sink->size = aux->size;
		sink->has_overflowed = true;
	} else {
		result->truncations++;
	}
}

void hwt_losses_count(struct hwt_record_result *result, struct hwt_live_ring *ring,
		      const struct hwt_record_plan *plan, const struct hwt_aux_record *aux)
{
	uint64_t truncations = result->truncations;

	if (aux->flags & PERF_AUX_FLAG_TRUNCATED)
		count_truncation(result, ring, plan, aux);
	else if (aux->flags & PERF_AUX_FLAG_COLLISION)
		result->truncations++;
	if (aux->flags & PERF_AUX_FLAG_PARTIAL)
		result->vmx_losses++;
	ring->was_cut_to_fit = aux->size && result->truncations > truncations;
}

/* ---- Remedies ---- */

static void describe_area(struct hwt_buffer_limits *limits, const struct hwt_record_plan *plan,
			  const struct hwt_host *host)
{
	size_t larger = GROWTH * plan->aux_size;
	uint64_t needed = 0;

	limits->area_size = plan->aux_size;
	limits->larger_area_size = larger;
	limits->traces_kernel = plan->traces_kernel;
	hwt_vec_each(ring, &plan->rings)
		needed += host->page_size + plan->data_size + (ring->has_aux ? larger : 0);
	if (!host->may_lock_memory && needed > host->lockable_by_user + host->lockable_by_process)
		limits->memlock_needed = needed - host->lockable_by_user;
}

static void describe_sink(struct hwt_buffer_limits *limits, const struct hwt_cs_sink *sink,
			  const struct hwt_record_plan *plan, const struct hwt_host *host)
{
	struct hwt_cs_sink better = { .kind = HWT_CS_SINK_NONE };

	snprintf(limits->sink, sizeof(limits->sink), "%s", sink->name);
	limits->sink_size = sink->size;
	limits->sink_is_etr = sink->kind == HWT_CS_SINK_ETR;
	hwt_vec_each(path, &plan->paths) {
		if (&plan->sinks.items[path->sink] == sink && better.kind <= sink->kind)
			better = hwt_cs_sink_for(host, path->cpu, NULL);
	}
	if (better.kind > sink->kind)
		snprintf(limits->better_sink, sizeof(limits->better_sink), "%s", better.name);
}

/* The sink that holds the recording back: one that has overflowed, or is smaller than the area. */
static const struct hwt_cs_sink *limiting_sink(const struct hwt_record_plan *plan)
{
	const struct hwt_cs_sink *found = NULL;

	hwt_vec_each(sink, &plan->sinks) {
		if (sink->has_overflowed || (!found && sink->size && sink->size < plan->aux_size))
			found = sink;
	}
	return found;
}

enum hwt_status hwt_losses_explain(struct hwt_recorder *recorder,
				   const struct hwt_record_plan *plan, const struct hwt_host *host,
				   struct hwt_error *err)
{
	struct hwt_buffer cpus HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_record_result *result = &recorder->result;
	const struct hwt_cs_sink *sink = limiting_sink(plan);

	describe_area(&result->limits, plan, host);
	if (sink)
		describe_sink(&result->limits, sink, plan, host);
	hwt_vec_each(each, &plan->sinks)
		result->has_shared_sink |= hwt_cs_sink_is_shared(each);
	if (!result->untraced_cpus.ranges.count)
		return HWT_OK;
	hwt_idset_print(&result->untraced_cpus, &cpus);
	return hwt_recorder_warn(recorder, err, "some or all of what ran on CPU %s was not traced",
				 hwt_buffer_string(&cpus));
}
