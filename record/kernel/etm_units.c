#include "record/kernel/etm_units.h"

#include "base/causes.h"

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

/* If the kernel does not give the count, it is assumed to be enough. */
static int64_t resource_count(const struct hwt_host *host, int cpu, const char *name)
{
	return hwt_host_number(unit_file(host, cpu, name), 16, INT32_MAX);
}

bool hwt_etm_unit_exists(const struct hwt_host *host, int cpu)
{
	return hwt_host_inode(host, HWT_PMUS "cs_etm/cpu%d", cpu);
}

bool hwt_etm_unit_read(const struct hwt_host *host, int cpu, struct hwt_etm_cpu *unit)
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

uint64_t hwt_etm_unit_features(const struct hwt_etm_cpu *unit)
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

/* The counter is wired up through a resource selector, and the first pair of those is fixed. */
bool hwt_etm_unit_has_counter(const struct hwt_host *host, const struct hwt_etm_cpu *unit)
{
	return unit->kind == HWT_ETM_V3 || (resource_count(host, unit->cpu, "nr_cntr") >= 1 &&
					    resource_count(host, unit->cpu, "nr_resource") >= 2);
}

static enum hwt_status check_options(const struct hwt_etm_cpu *unit, uint64_t config,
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
	uint64_t lacking = config & ~hwt_etm_unit_features(unit);

	for (size_t i = 0; i < HWT_COUNT(options); i++) {
		if (lacking & options[i].bit)
			return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_TRY_OTHER_CPUS,
					    "the %s of CPU %d does not support %s; leave that out",
					    hwt_etm_kind_name(unit), unit->cpu, options[i].term);
	}
	return HWT_OK;
}

enum hwt_status hwt_etm_unit_check(const struct hwt_host *host, const struct hwt_etm_cpu *unit,
				   const struct hwt_etm_needs *needs, struct hwt_error *err)
{
	const char *kind = hwt_etm_kind_name(unit);
	int64_t pairs = resource_count(host, unit->cpu, "nr_addr_cmp");

	HWT_TRY(check_options(unit, needs->config, err));
	if (needs->counter && !hwt_etm_unit_has_counter(host, unit))
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_TRY_OTHER_CPUS,
				    "the %s of CPU %d has no counter, which the kernel needs for "
				    "timestamp; leave that out",
				    kind, unit->cpu);
	if (needs->comparators && unit->kind == HWT_ETM_V3)
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_FILTER_IGNORED,
				    "the kernel would ignore the filter on the %s of CPU %d", kind,
				    unit->cpu);
	if (needs->comparators > 2 * pairs)
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_FILTER_TOO_LARGE,
				    "the filter needs %u address comparators (two for a range, one "
				    "for a start or a stop), and the %s of CPU %d has %" PRId64,
				    needs->comparators, kind, unit->cpu, 2 * pairs);
	return HWT_OK;
}
