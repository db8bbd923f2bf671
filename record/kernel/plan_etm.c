/* CoreSight's defaults, sinks and per-CPU metadata. */
#include "base/causes.h"
#include "base/text.h"
#include "record/kernel/planner.h"

/* A default sink of 4 MiB fills in about 16 ms at 2 GHz and one bit for each instruction. */
#define DEFAULT_FLUSH_INTERVAL_MS 10

/* Where `timestamp` takes a level, the highest asks for them only at sync points. */
#define TIMESTAMPS_WITHOUT_COUNTER 15

/* ---- Sinks ---- */

static enum hwt_status check_sink(const struct hwt_planner *p, const char *name)
{
	struct hwt_buffer sinks HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	hwt_host_list(p->host, &sinks, HWT_PMUS "cs_etm/sinks");
	if (name && !hwt_cs_sink_named(p->host, name).kind)
		return hwt_fail(p->err, HWT_ERR_USAGE, "there is no sink @%s; this machine has %s",
				name, sinks.size ? hwt_buffer_string(&sinks) : "none");
	if (name && hwt_cs_sink_named(p->host, name).kind == HWT_CS_SINK_PORT)
		return hwt_fail(p->err, HWT_ERR_USAGE,
				"@%s sends trace off the chip, so it cannot be recorded here; name "
				"another of %s",
				name, hwt_buffer_string(&sinks));
	if (!sinks.size)
		return hwt_fail(p->err, HWT_ERR_SYSTEM,
				"CoreSight has no sink to write trace to; load its driver with "
				"`sudo modprobe coresight-tmc` or `coresight-trbe`");
	return HWT_OK;
}

/* Notes that a CPU's trace goes to a sink. The first shared one turns flushing on. */
static enum hwt_status add_path(struct hwt_record_plan *plan,
				const struct hwt_record_options *options, int cpu,
				const struct hwt_cs_sink *sink, struct hwt_error *err)
{
	struct hwt_trace_path path = { cpu, 0 };

	while (path.sink < plan->sinks.count &&
	       strcmp(plan->sinks.items[path.sink].name, sink->name) != 0)
		path.sink++;
	if (path.sink == plan->sinks.count)
		HWT_TRY(hwt_vec_add(&plan->sinks, *sink, err));
	if (hwt_cs_sink_is_shared(sink) && plan->aux_mode == HWT_AUX_FULL)
		plan->flush_interval_ms = options->has_flush_interval ? options->flush_interval_ms
								      : DEFAULT_FLUSH_INTERVAL_MS;
	return hwt_vec_add(&plan->paths, path, err);
}

/*
 * A thread's event has one buffer, made for one kind of sink. The kernel skips CPUs with another
 * kind, and Linux 6.12 may hand the buffer to the wrong driver. And a shared sink lets in all the
 * threads that run at once, though it writes to the buffer of only one.
 */
bool hwt_plan_cs_etm_allows_per_thread(const struct hwt_planner *p,
				       const struct hwt_event_spec *spec)
{
	struct hwt_cs_sink first = { .kind = HWT_CS_SINK_NONE };
	int first_cpu = HWT_NONE;

	hwt_idset_each(cpu, &p->host->present) {
		struct hwt_cs_sink sink = hwt_cs_sink_for(p->host, (int)cpu, spec->sink);

		if (!hwt_etm_unit_exists(p->host, (int)cpu) || (spec->sink && !sink.kind))
			continue;
		if (first_cpu == HWT_NONE) {
			first = sink;
			first_cpu = (int)cpu;
		} else if (!hwt_cs_sinks_are_alike(&first, &sink)) {
			hwt_note_for(p->notes, HWT_NOTE_NOTICE, HWT_CAUSE_PER_CPU_INSTEAD,
				     "recording into a buffer for each CPU, not for each thread, "
				     "as CPU %d has %s and CPU %d has %s",
				     first_cpu, first.kind ? first.name : "no sink", (int)cpu,
				     sink.kind ? sink.name : "no sink");
			return false;
		}
	}
	if (!hwt_cs_sink_is_shared(&first) || hwt_idset_count(p->threads) < 2)
		return true;
	hwt_note_for(p->notes, HWT_NOTE_NOTICE, HWT_CAUSE_PER_CPU_INSTEAD,
		     "recording into a buffer for each CPU, not for each thread, as %s cannot keep "
		     "apart threads that run at once",
		     first.name);
	return false;
}

static void note_small_sinks(const struct hwt_planner *p)
{
	hwt_vec_each(sink, &p->plan->sinks) {
		if (p->plan->aux_mode == HWT_AUX_SNAPSHOT && sink->size &&
		    sink->size < p->plan->snapshot_size)
			hwt_note(p->notes, HWT_NOTE_NOTICE,
				 "a snapshot may have only the last %" PRIu64
				 "K of trace, as %s holds no more",
				 sink->size >> 10, sink->name);
	}
}

/* ---- Units ---- */

/* TRCAUTHSTATUS.NSNID: implemented, and off. */
static bool is_locked_out(const struct hwt_etm_cpu *unit)
{
	return hwt_field(unit->auth_status, 2, 2) == 2;
}

/* Fails, saying why, if an online CPU cannot be traced. */
static enum hwt_status find_unit(const struct hwt_host *host, int cpu, const char *sink_name,
				 struct hwt_etm_cpu *unit, struct hwt_cs_sink *sink,
				 struct hwt_error *err)
{
	if (!hwt_etm_unit_read(host, cpu, unit))
		return hwt_fail(err, HWT_ERR_SYSTEM, "CPU %d has no trace unit", cpu);
	*sink = hwt_cs_sink_for(host, cpu, sink_name);
	if (!sink->kind)
		return hwt_fail(err, HWT_ERR_SYSTEM, "CPU %d has no path to %s%s", cpu,
				sink_name ? "the sink @" : "any sink", sink_name ? sink_name : "");
	return HWT_OK;
}

/* Fails with `why` a CPU cannot be traced, and what to check. */
static enum hwt_status refuse(const struct hwt_planner *p, const char *why, bool has_unit,
			      const char *sink_name)
{
	if (!has_unit)
		return hwt_fail(p->err, HWT_ERR_SYSTEM,
				"%s: is the driver loaded (modprobe coresight-etm4x), and does the "
				"firmware or device tree describe it?",
				why);
	if (sink_name)
		return hwt_fail_for(p->err, HWT_ERR_SYSTEM, HWT_CAUSE_TRY_OTHER_CPUS,
				    "%s: name another sink or none", why);
	return hwt_fail(p->err, HWT_ERR_SYSTEM,
			"%s: are the drivers loaded (modprobe -a coresight-funnel "
			"coresight-replicator coresight-tmc coresight-trbe)?",
			why);
}

static enum hwt_status add_online_cpu(struct hwt_planner *p, struct hwt_trace_event_plan *trace,
				      int cpu)
{
	const char *sink_name = trace->spec->sink;
	struct hwt_etm_cpu unit;
	struct hwt_cs_sink sink;
	struct hwt_error cause;

	if (find_unit(p->host, cpu, sink_name, &unit, &sink, &cause) != HWT_OK) {
		if (p->options->cpus.ranges.count)
			return refuse(p, cause.message, hwt_etm_unit_exists(p->host, cpu),
				      sink_name);
		hwt_note(p->notes, HWT_NOTE_WARNING, "%s, so what runs there is not traced",
			 cause.message);
		return HWT_OK;
	}
	if (is_locked_out(&unit))
		hwt_note(p->notes, HWT_NOTE_WARNING,
			 "firmware or a fuse has turned tracing off (TRCAUTHSTATUS is %#x), so "
			 "expect no trace",
			 unit.auth_status);
	HWT_TRY(hwt_vec_add(&p->plan->metadata.etm.cpus, unit, p->err));
	HWT_TRY(add_path(p->plan, p->options, cpu, &sink, p->err));
	return hwt_idset_add(trace->cpus, cpu, p->err);
}

/* Its registers can be read only when it comes online, so the file keeps room for them. */
static enum hwt_status add_offline_cpu(struct hwt_planner *p, struct hwt_trace_event_plan *trace,
				       int cpu)
{
	struct hwt_cs_sink sink = hwt_cs_sink_for(p->host, cpu, trace->spec->sink);

	p->plan->metadata.spare_units++;
	if (hwt_etm_unit_exists(p->host, cpu) && sink.kind)
		HWT_TRY(add_path(p->plan, p->options, cpu, &sink, p->err));
	return hwt_idset_add(trace->cpus, cpu, p->err);
}

static enum hwt_status add_cpus(struct hwt_planner *p, struct hwt_trace_event_plan *trace)
{
	bool has_unit = false;

	hwt_idset_each(cpu, &p->cpus) {
		bool is_online = hwt_idset_has(&p->host->online, (int)cpu);

		HWT_TRY((is_online ? add_online_cpu : add_offline_cpu)(p, trace, (int)cpu));
		has_unit |= hwt_etm_unit_exists(p->host, (int)cpu);
	}
	if (p->plan->metadata.etm.cpus.count)
		return HWT_OK;
	return refuse(p, has_unit ? "no CPU has a path to the sink" : "no CPU has a trace unit",
		      has_unit, trace->spec->sink);
}

static enum hwt_status configure(const struct hwt_record_plan *plan, const struct hwt_host *host,
				 struct hwt_etm_cpu *unit, struct hwt_error *err)
{
	uint64_t config = plan->etm_needs.config;

	unit->config =
		unit->kind == HWT_ETM_V3 ? (uint32_t)config : hwt_etm_config_register(config);
	return hwt_etm_unit_check(host, unit, &plan->etm_needs, err);
}

enum hwt_status hwt_record_plan_add_unit(struct hwt_record_plan *plan,
					 const struct hwt_record_options *options,
					 const struct hwt_host *host, int cpu,
					 struct hwt_error *err)
{
	struct hwt_etm_metadata *etm = &plan->metadata.etm;
	size_t position = hwt_vec_rank(&etm->cpus, cpu, cpu);
	struct hwt_etm_cpu unit;
	struct hwt_cs_sink sink;

	if (hwt_etm_find_cpu(etm, cpu))
		return HWT_OK;
	HWT_TRY(find_unit(host, cpu, hwt_events_trace(&options->events)->sink, &unit, &sink, err));
	HWT_TRY(configure(plan, host, &unit, err));
	if (!hwt_record_plan_path(plan, cpu) && plan->rings.items->cpu == HWT_NONE)
		return hwt_fail_for(err, HWT_ERR_SYSTEM, HWT_CAUSE_PER_THREAD_NEW_CPU,
				    "with a buffer for each thread, the kernel uses only the trace "
				    "units that it knew at the start");
	if (!hwt_record_plan_path(plan, cpu))
		HWT_TRY(add_path(plan, options, cpu, &sink, err));
	return hwt_vec_insert(&etm->cpus, position, unit) ? HWT_OK : hwt_no_memory(err);
}

/* ---- Terms ---- */

/* The requested options, as HWT_ETM_CONFIG_ bits. Newer kernels keep `timestamp` in other bits. */
static uint64_t requested_options(const struct hwt_config *config)
{
	return config->words[0] |
	       (hwt_config_get(config, "timestamp") ? HWT_ETM_CONFIG_TIMESTAMP : 0);
}

/* "contextid" names the bit that suits the kernel's exception level. */
static uint64_t thread_id_bit(const struct hwt_config *config)
{
	struct hwt_config probe = { .host = config->host, .pmu = "cs_etm" };

	hwt_config_default(&probe, "contextid", 1);
	return probe.words[0];
}

static void default_to_timestamps(const struct hwt_planner *p, struct hwt_config *config)
{
	const struct hwt_etm_cpu *lacking = NULL;
	struct hwt_config requested = *config;

	hwt_vec_each(unit, &p->plan->metadata.etm.cpus) {
		if (!lacking && !hwt_etm_unit_has_counter(p->host, unit))
			lacking = unit;
	}
	hwt_config_default(&requested, "timestamp", lacking ? TIMESTAMPS_WITHOUT_COUNTER : 1);
	if (!lacking || hwt_config_get(&requested, "timestamp") == TIMESTAMPS_WITHOUT_COUNTER)
		*config = requested;
	else if (requested.words[0] != config->words[0])
		hwt_note(p->notes, HWT_NOTE_NOTICE,
			 "recording without timestamps, as the %s of CPU %d has no counter, which "
			 "the kernel needs for them",
			 hwt_etm_kind_name(lacking), lacking->cpu);
}

static void set_defaults(const struct hwt_planner *p, struct hwt_config *config)
{
	const uint64_t context_bits = HWT_ETM_CONFIG_CONTEXTID1 | HWT_ETM_CONFIG_CONTEXTID2;
	uint64_t common = UINT64_MAX;

	hwt_vec_each(unit, &p->plan->metadata.etm.cpus)
		common &= hwt_etm_unit_features(unit);
	if ((p->has_times || p->options->wants_finest_timing) &&
	    (common & HWT_ETM_CONFIG_TIMESTAMP))
		default_to_timestamps(p, config);
	if (!p->is_per_thread && !(config->given[0] & context_bits))
		config->words[0] |= thread_id_bit(config) & common;

	/* The old bit still works, and perf up to 6.12 looks at no other. */
	config->words[0] = requested_options(config);
}

enum hwt_status hwt_plan_cs_etm(struct hwt_planner *p, struct hwt_trace_event_plan *trace)
{
	struct hwt_etm_metadata *etm = &p->plan->metadata.etm;
	struct hwt_config *config = &trace->config;
	const char *sink = trace->spec->sink;

	/* Version 1, because perf 6.1 refuses version 2. */
	*etm = (struct hwt_etm_metadata){ .version = 1,
					  .pmu_type = config->type,
					  .snapshot = p->plan->aux_mode == HWT_AUX_SNAPSHOT };
	HWT_TRY(check_sink(p, sink));
	if (sink)
		HWT_TRY(hwt_config_set(config, "sinkid", hwt_config_hex(config, "sinks", sink),
				       p->err));
	HWT_TRY(add_cpus(p, trace));
	note_small_sinks(p);
	set_defaults(p, config);
	p->plan->etm_needs = (struct hwt_etm_needs){
		.config = config->words[0],
		.counter = (config->words[0] & HWT_ETM_CONFIG_TIMESTAMP) &&
			   hwt_config_get(config, "timestamp") != TIMESTAMPS_WITHOUT_COUNTER,
		.comparators = trace->filter_addresses,
	};
	hwt_vec_each(unit, &etm->cpus)
		HWT_TRY(configure(p->plan, p->host, unit, p->err));
	if ((config->words[0] & HWT_ETM_CONFIG_CONTEXTID2) &&
	    thread_id_bit(config) != HWT_ETM_CONFIG_CONTEXTID2)
		return hwt_fail(p->err, HWT_ERR_USAGE,
				"contextid2 needs a kernel that runs at EL2; use contextid");

	/*
	 * The CPU is needed even per thread: it says whose registers decode a raw buffer, and which
	 * CPU a trace ID belongs to.
	 */
	trace->attr->sample_type |= PERF_SAMPLE_CPU;
	return HWT_OK;
}
