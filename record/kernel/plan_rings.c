/* Decides the sizes of the rings, and which event instances write to which. */
#include "base/causes.h"
#include "record/kernel/planner.h"

/* perf's defaults. The small ones fit what the kernel lets anyone lock for each CPU. */
#define DATA_SIZE HWT_KIB(512)
#define AUX_SIZE HWT_MIB(4)
#define UNPRIVILEGED_DATA_SIZE HWT_KIB(256)
#define UNPRIVILEGED_AUX_SIZE HWT_KIB(128)
#define AUX_SAMPLE_SIZE HWT_KIB(4)

static size_t ring_size(const struct hwt_planner *p, uint64_t wanted)
{
	size_t size = p->host->page_size;

	while (size < wanted)
		size *= 2;
	return size;
}

/* The largest AUX area, up to the usual one, that the kernel will let this user lock. */
static size_t lockable_aux_size(const struct hwt_planner *p)
{
	const struct hwt_host *host = p->host;
	uint64_t cpus = hwt_idset_count(&host->present);
	uint64_t rings = p->is_per_thread ? hwt_idset_count(p->threads) : cpus;
	uint64_t areas = p->is_per_thread ? rings : hwt_idset_count(&p->cpus);
	uint64_t for_trigger = p->options->trigger ? cpus * 2 * host->page_size : 0;
	uint64_t for_records = rings * (host->page_size + p->plan->data_size) + for_trigger;
	size_t size = AUX_SIZE;

	while (size > UNPRIVILEGED_AUX_SIZE &&
	       for_records + areas * size > host->lockable_by_user + host->lockable_by_process)
		size /= 2;
	return size;
}

uint64_t hwt_plan_aux_sample_size(const struct hwt_planner *p, uint64_t from_term)
{
	if (from_term || !p->options->aux_sample)
		return from_term;
	return p->options->aux_sample_size ? p->options->aux_sample_size : AUX_SAMPLE_SIZE;
}

/* The largest that any event asks for; 0 if none does. */
static uint64_t largest_aux_sample(const struct hwt_planner *p)
{
	uint64_t largest = hwt_plan_aux_sample_size(p, 0);

	hwt_vec_each(spec, &p->options->events.specs) {
		hwt_vec_each(term, &spec->terms) {
			if (strcmp(term->name, "aux-sample-size") == 0)
				largest = hwt_max(largest, term->value);
		}
	}
	return largest;
}

static enum hwt_status check_aux_sampling(const struct hwt_planner *p,
					  const struct hwt_event_spec *trace)
{
	const struct hwt_event_spec *first = p->options->events.specs.items;
	const struct hwt_event_spec *last = hwt_vec_last(&p->options->events.specs);

	if (p->options->snapshot)
		return hwt_fail_for(p->err, HWT_ERR_USAGE, HWT_CAUSE_AUX_SAMPLE_WITH_SNAPSHOT,
				    "AUX samples cannot be combined with snapshots");
	if (trace && hwt_event_protocol(trace) == HWT_PROTOCOL_CS_ETM)
		return hwt_fail_for(p->err, HWT_ERR_USAGE, HWT_CAUSE_AUX_SAMPLE_ON_ETM,
				    "the kernel has AUX samples only for intel_pt");
	if (!trace || trace != first + trace->leader || trace == last ||
	    trace[1].leader != trace->leader)
		return hwt_fail_for(p->err, HWT_ERR_USAGE, HWT_CAUSE_AUX_SAMPLE_WITHOUT_GROUP,
				    "AUX samples need a group that the trace event leads");
	return HWT_OK;
}

enum hwt_status hwt_plan_buffers(struct hwt_planner *p)
{
	const struct hwt_record_options *options = p->options;
	const struct hwt_event_spec *trace = hwt_events_trace(&options->events);
	uint64_t sample_size = largest_aux_sample(p),
		 needed = hwt_max(sample_size, options->snapshot_size);
	bool is_limited = trace && !p->host->may_lock_memory;
	struct hwt_record_plan *plan = p->plan;

	plan->data_size = ring_size(p, options->data_size ? options->data_size
				       : is_limited	  ? UNPRIVILEGED_DATA_SIZE
							  : DATA_SIZE);
	if (sample_size)
		HWT_TRY(check_aux_sampling(p, trace));
	if (!trace && (options->snapshot || options->aux_size))
		return hwt_fail_for(p->err, HWT_ERR_USAGE, HWT_CAUSE_NO_TRACE_EVENT,
				    "snapshots, triggers and an AUX area need a trace event: "
				    "intel_pt or cs_etm");
	if (!trace)
		return HWT_OK;

	plan->aux_mode = sample_size	     ? HWT_AUX_IN_SAMPLES
			 : options->snapshot ? HWT_AUX_SNAPSHOT
					     : HWT_AUX_FULL;
	plan->aux_size = ring_size(p, options->aux_size ? options->aux_size
				      : needed		? needed
				      : is_limited	? lockable_aux_size(p)
							: AUX_SIZE);

	/* TRBE needs two pages, and so does Intel PT if it is to be read while it writes. */
	if (plan->aux_mode == HWT_AUX_FULL || hwt_event_protocol(trace) == HWT_PROTOCOL_CS_ETM)
		plan->aux_size = hwt_max(plan->aux_size, 2 * p->host->page_size);
	plan->snapshot_size = needed ? needed : plan->aux_size;
	if (needed > plan->aux_size)
		return hwt_fail_for(p->err, HWT_ERR_USAGE, HWT_CAUSE_AUX_AREA_TOO_SMALL,
				    "a snapshot or sample of %" PRIu64
				    " bytes does not fit the AUX area of %zu",
				    needed, plan->aux_size);
	return HWT_OK;
}

struct ring_builder {
	struct hwt_planner *p;
	struct hwt_map ring_numbers; /* by CPU, or by thread */
	struct hwt_arena arena;
};

static void ring_builder_fini(struct ring_builder *builder)
{
	hwt_map_fini(&builder->ring_numbers);
	hwt_arena_fini(&builder->arena);
}

static enum hwt_status add_instance(struct ring_builder *builder, size_t event, int tid, int cpu)
{
	struct hwt_record_plan *plan = builder->p->plan;
	struct hwt_error *err = builder->p->err;
	size_t *number = hwt_map_obtain(&builder->ring_numbers, (uint32_t)cpu,
					cpu == HWT_NONE ? (uint32_t)tid : 0, &builder->arena,
					sizeof(*number));

	if (!number)
		return hwt_no_memory(err);
	if (!*number) {
		/* perf 6.12 crashes on CoreSight buffers whose idx is not their CPU. */
		struct hwt_ring_plan ring = { cpu == HWT_NONE ? (int)plan->rings.count : cpu, cpu,
					      tid, false };

		HWT_TRY(hwt_vec_add(&plan->rings, ring, err));
		*number = plan->rings.count;
	}
	plan->rings.items[*number - 1].has_aux |=
		plan->event_plans.items[event].role == HWT_ROLE_TRACE;
	return hwt_vec_add(&plan->instances,
			   ((struct hwt_event_instance){ event, *number - 1, tid, cpu }), err);
}

/* Opens the events `first` to `end`, one group, on one thread and CPU. */
static enum hwt_status add_group_at(struct ring_builder *builder, size_t first, size_t end, int tid,
				    int cpu)
{
	const struct hwt_record_plan *plan = builder->p->plan;

	for (size_t event = first; event < end; event++) {
		if (hwt_idset_admits(&plan->event_plans.items[event].cpus, cpu))
			HWT_TRY(add_instance(builder, event, tid, cpu));
	}
	return HWT_OK;
}

static enum hwt_status add_group(struct ring_builder *builder, size_t first, size_t end,
				 const struct hwt_idset *threads)
{
	const struct hwt_event_plan *leader = &builder->p->plan->event_plans.items[first];
	struct hwt_id_range any_id = { HWT_NONE, HWT_NONE };
	const struct hwt_idset any = { .ranges = { &any_id, 1, 1 } };
	const struct hwt_idset *cpus =
		leader->cpus.ranges.count ? &builder->p->host->present : &any;

	if (leader->is_cpu_wide)
		threads = &any;
	hwt_idset_each(cpu, cpus) {
		hwt_vec_each(range, &threads->ranges) {
			for (int64_t tid = range->first; tid <= range->last; tid++)
				HWT_TRY(add_group_at(builder, first, end, (int)tid, (int)cpu));
		}
	}
	return HWT_OK;
}

enum hwt_status hwt_plan_instances(struct hwt_planner *p)
{
	struct ring_builder builder HWT_CLEANUP(ring_builder_fini) = { .p = p };
	const struct hwt_event_plan *event_plans = p->plan->event_plans.items;

	for (size_t first = 0, end = 0; first < p->plan->event_plans.count; first = end) {
		while (end < p->plan->event_plans.count &&
		       event_plans[end].group == event_plans[first].group)
			end++;
		HWT_TRY(add_group(&builder, first, end, p->threads));
	}
	return HWT_OK;
}
