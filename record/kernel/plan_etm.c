/*
 * CoreSight's defaults, sinks and per-CPU metadata. The kernel accepts almost any settings and
 * fails later without a reason, so they are checked here against each CPU's ID registers.
 */
#include "base/text.h"
#include "record/kernel/planner.h"

/* A default sink of 4 MiB fills in about 16 ms at 2 GHz and one bit for each instruction. */
#define DEFAULT_FLUSH_INTERVAL_MS 10

#define DEVARCH_MASK 0xffff
#define DEVARCH_ETE 0x5a13

static struct hwt_host_file unit_file(const struct hwt_host *host, int cpu, const char *name)
{
	return hwt_host_read(host, HWT_PMUS "cs_etm/cpu%d/%s", cpu, name);
}

static uint32_t unit_register(const struct hwt_host *host, int cpu, const char *name)
{
	return (uint32_t)hwt_host_number(unit_file(host, cpu, name), 16, 0);
}

/* False if the CPU has no trace unit. */
static bool read_unit(const struct hwt_host *host, int cpu, struct hwt_etm_cpu *unit)
{
	*unit = (struct hwt_etm_cpu){
		.cpu = cpu,
		.trace_id = hwt_legacy_trace_id(cpu),
		.timestamp_source =
			(int)hwt_host_number(unit_file(host, cpu, "ts_source"), 10, HWT_NONE),
	};
	if (!unit_file(host, cpu, "trcidr/trcidr0").exists) {
		unit->kind = HWT_ETM_V3;
		unit->idr0 = unit_register(host, cpu, "mgmt/etmccer");
		unit->idr1 = unit_register(host, cpu, "mgmt/etmidr");
		return unit_file(host, cpu, "mgmt/etmccer").exists;
	}

	uint32_t devarch = unit_register(host, cpu, "mgmt/trcdevarch");
	unit->kind = (devarch & DEVARCH_MASK) == DEVARCH_ETE ? HWT_ETM_ETE : HWT_ETM_V4;
	unit->devarch = unit->kind == HWT_ETM_ETE ? devarch : 0;
	unit->idr0 = unit_register(host, cpu, "trcidr/trcidr0");
	unit->idr1 = unit_register(host, cpu, "trcidr/trcidr1");
	unit->idr2 = unit_register(host, cpu, "trcidr/trcidr2");
	unit->idr8 = unit_register(host, cpu, "trcidr/trcidr8");
	unit->auth_status = unit_register(host, cpu, "mgmt/trcauthstatus");
	return true;
}

/* TRCAUTHSTATUS.NSNID: implemented, and off. */
static bool is_locked_out(const struct hwt_etm_cpu *unit)
{
	return hwt_field(unit->auth_status, 2, 2) == 2;
}

static enum hwt_status read_units(struct hwt_planner *p, struct hwt_trace_draft *trace)
{
	static const char advice[] = "is the driver loaded (modprobe coresight-etm4x), and does "
				     "the firmware or device tree describe it?";
	struct hwt_etm_metadata *etm = &p->plan->metadata.etm;
	struct hwt_etm_cpu unit;

	hwt_idset_each(cpu, &p->cpus) {
		if (read_unit(p->host, (int)cpu, &unit)) {
			HWT_TRY(hwt_vec_add(&etm->cpus, unit, p->err));
			HWT_TRY(hwt_idset_add(trace->cpus, unit.cpu, p->err));
		} else if (p->options->cpus.ranges.count) {
			return hwt_fail(p->err, HWT_ERR_SYSTEM, "CPU %d has no trace unit: %s",
					unit.cpu, advice);
		} else {
			hwt_note(p->notes, HWT_NOTE_WARNING,
				 "CPU %d has no trace unit, so what runs there is not traced",
				 unit.cpu);
		}
		if (is_locked_out(&unit))
			hwt_note(p->notes, HWT_NOTE_WARNING,
				 "firmware or a fuse has turned tracing off (TRCAUTHSTATUS is "
				 "%#x), so expect no trace",
				 unit.auth_status);
	}
	return etm->cpus.count
		       ? HWT_OK
		       : hwt_fail(p->err, HWT_ERR_SYSTEM, "no CPU has a trace unit: %s", advice);
}

/* The options that a unit has, as bits of the event's config. */
static uint64_t abilities(const struct hwt_etm_cpu *unit)
{
	bool has_vmid = hwt_field(unit->idr2, 29, 2) && hwt_field(unit->idr2, 10, 5) >= 4;

	if (unit->kind == HWT_ETM_V3)
		return HWT_ETM_CONFIG_CYCACC |
		       (unit->idr0 & HWT_BIT(22) ? HWT_ETM_CONFIG_TIMESTAMP : 0) |
		       (unit->idr0 & HWT_BIT(23) ? HWT_ETM_CONFIG_RETSTACK : 0);
	return (unit->idr0 & HWT_BIT(5) ? HWT_ETM_CONFIG_BRANCH_BROADCAST : 0) |
	       (unit->idr0 & HWT_BIT(7) ? HWT_ETM_CONFIG_CYCACC : 0) |
	       (unit->idr0 & HWT_BIT(9) ? HWT_ETM_CONFIG_RETSTACK : 0) |
	       (hwt_field(unit->idr0, 24, 5) ? HWT_ETM_CONFIG_TIMESTAMP : 0) |
	       (hwt_field(unit->idr2, 5, 5) == 4 ? HWT_ETM_CONFIG_CONTEXTID1 : 0) |
	       (has_vmid ? HWT_ETM_CONFIG_CONTEXTID2 : 0);
}

/* The options asked for, in the same terms. Newer kernels keep `timestamp` in other bits. */
static uint64_t wishes(const struct hwt_config *config)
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

static void set_defaults(const struct hwt_planner *p, struct hwt_config *config)
{
	const uint64_t context_bits = HWT_ETM_CONFIG_CONTEXTID1 | HWT_ETM_CONFIG_CONTEXTID2;
	uint64_t common = UINT64_MAX;

	hwt_vec_each(unit, &p->plan->metadata.etm.cpus)
		common &= abilities(unit);
	if ((p->has_times || p->options->wants_finest_timing) &&
	    (common & HWT_ETM_CONFIG_TIMESTAMP))
		hwt_config_default(config, "timestamp", 1);
	if (!p->is_per_thread && !(config->given[0] & context_bits))
		config->words[0] |= thread_id_bit(config) & common;

	/* The old bit still works, and perf up to 6.12 looks at no other. */
	config->words[0] = wishes(config);
}

static enum hwt_status check_unit(const struct hwt_config *config, const struct hwt_etm_cpu *unit,
				  struct hwt_error *err)
{
	static const struct {
		uint64_t bit;
		const char *term;
	} options[] = {
		{ HWT_ETM_CONFIG_BRANCH_BROADCAST, "branch_broadcast" },
		{ HWT_ETM_CONFIG_CYCACC, "cycacc" },
		{ HWT_ETM_CONFIG_CONTEXTID1, "contextid1" },
		{ HWT_ETM_CONFIG_CONTEXTID2, "contextid2" },
		{ HWT_ETM_CONFIG_TIMESTAMP, "timestamp" },
		{ HWT_ETM_CONFIG_RETSTACK, "retstack" },
	};
	uint64_t lacking = config->words[0] & ~abilities(unit);

	for (size_t i = 0; i < HWT_COUNT(options); i++) {
		if (lacking & options[i].bit)
			return hwt_fail(err, HWT_ERR_USAGE,
					"the %s of CPU %d does not support %s; leave that out, or "
					"choose other CPUs with -C",
					hwt_etm_kind_name(unit), unit->cpu, options[i].term);
	}
	return HWT_OK;
}

static enum hwt_status choose_sink(struct hwt_planner *p, struct hwt_trace_draft *trace)
{
	struct hwt_buffer sinks HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	const char *name = trace->spec->sink;
	bool is_trbe = true;

	hwt_host_list(p->host, &sinks, HWT_PMUS "cs_etm/sinks");
	if (name && !hwt_config_hex(&trace->config, "sinks", name))
		return hwt_fail(p->err, HWT_ERR_USAGE, "there is no sink @%s; this machine has %s",
				name, sinks.size ? hwt_buffer_string(&sinks) : "none");
	if (!sinks.size)
		return hwt_fail(p->err, HWT_ERR_SYSTEM,
				"CoreSight has no sink to write trace to; load its driver with "
				"`sudo modprobe coresight-tmc` or `coresight-trbe`");

	/* Left to itself, the kernel takes a CPU's TRBE if it has one. */
	hwt_vec_each(unit, &p->plan->metadata.etm.cpus)
		is_trbe &= unit->kind == HWT_ETM_ETE;
	p->plan->sink_delivers_on_stop =
		name ? !hwt_starts_with(name, "trbe")
		     : !is_trbe || !strstr(hwt_buffer_string(&sinks), "trbe");
	if (p->plan->sink_delivers_on_stop && p->plan->aux_mode == HWT_AUX_FULL)
		p->plan->flush_interval_ms = p->options->has_flush_interval
						     ? p->options->flush_interval_ms
						     : DEFAULT_FLUSH_INTERVAL_MS;
	return name ? hwt_config_set(&trace->config, "sinkid",
				     hwt_config_hex(&trace->config, "sinks", name), p->err)
		    : HWT_OK;
}

enum hwt_status hwt_plan_cs_etm(struct hwt_planner *p, struct hwt_trace_draft *trace)
{
	struct hwt_etm_metadata *etm = &p->plan->metadata.etm;
	struct hwt_config *config = &trace->config;

	/* Version 1, because perf 6.1 refuses version 2. */
	*etm = (struct hwt_etm_metadata){ .version = 1,
					  .pmu_type = config->type,
					  .snapshot = p->plan->aux_mode == HWT_AUX_SNAPSHOT };
	HWT_TRY(read_units(p, trace));
	HWT_TRY(choose_sink(p, trace));
	set_defaults(p, config);
	hwt_vec_each(unit, &etm->cpus) {
		HWT_TRY(check_unit(config, unit, p->err));
		unit->config = unit->kind == HWT_ETM_V3 ? (uint32_t)config->words[0]
							: hwt_etm_config_register(config->words[0]);
	}
	if ((config->words[0] & HWT_ETM_CONFIG_CONTEXTID2) &&
	    thread_id_bit(config) != HWT_ETM_CONFIG_CONTEXTID2)
		return hwt_fail(p->err, HWT_ERR_USAGE,
				"contextid2 needs a kernel that runs at EL2; use contextid");

	/* Even per thread: it says whose registers decode a raw buffer, and whose a trace ID is. */
	trace->attr->sample_type |= PERF_SAMPLE_CPU;
	return HWT_OK;
}
