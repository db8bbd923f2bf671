/* Intel PT's defaults, its limits in caps/, and its metadata. */
#include "base/text.h"
#include "record/kernel/planner.h"
#include "record/sync_points.h"

#define USUAL_PERIOD 3

static uint64_t capability(const struct hwt_config *config, const char *name)
{
	return hwt_config_hex(config, "caps", name);
}

/* Of the values in a bitmap: the highest that is no more than `wanted`, or else the lowest. */
static uint64_t nearest(uint64_t allowed, unsigned wanted)
{
	uint64_t low_enough = allowed & hwt_mask(wanted + 1);

	if (low_enough)
		return 63 - (uint64_t)__builtin_clzll(low_enough);
	return allowed ? (uint64_t)__builtin_ctzll(allowed) : 0;
}

static void set_defaults(const struct hwt_planner *p, struct hwt_config *config)
{
	bool is_finest = p->options->wants_finest_timing,
	     has_cycles = capability(config, "psb_cyc");
	uint64_t mtc_periods = capability(config, "mtc") ? capability(config, "mtc_periods") : 0;

	hwt_config_default(config, "tsc", 1);
	hwt_config_default(config, "branch", 1);
	hwt_config_default(config, "mtc", mtc_periods != 0);
	hwt_config_default(config, "mtc_period",
			   nearest(mtc_periods, is_finest ? 0 : USUAL_PERIOD));
	hwt_config_default(config, "cyc", is_finest && has_cycles);
	if (has_cycles && capability(config, "mtc_periods"))
		hwt_config_default(
			config, "psb_period",
			nearest(capability(config, "psb_periods"),
				p->plan->aux_mode == HWT_AUX_IN_SAMPLES ? 0 : USUAL_PERIOD));

	/*
	 * Without this bit, the kernel takes branch=0 for the old "always on" and refuses branch=1.
	 */
	memset(config->given, 0, sizeof(config->given));
	hwt_config_default(config, "pt", 1);
}

static enum hwt_status check_value(const struct hwt_config *config, const char *term,
				   uint64_t allowed, struct hwt_error *err)
{
	struct hwt_idset values HWT_CLEANUP(hwt_idset_fini) = { 0 };
	struct hwt_buffer list HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	uint64_t value = hwt_config_get(config, term);

	if (value < 64 && (allowed & HWT_BIT(value)))
		return HWT_OK;
	for (; allowed; allowed &= allowed - 1)
		HWT_TRY(hwt_idset_add(&values, __builtin_ctzll(allowed), err));
	hwt_idset_print(&values, &list);
	return hwt_fail(err, HWT_ERR_USAGE, "this CPU does not support %s=%" PRIu64 "; it takes %s",
			term, value, hwt_buffer_string(&list));
}

static enum hwt_status check_terms(const struct hwt_config *config, struct hwt_error *err)
{
	static const struct {
		const char *term, *capability;
	} needs[] = {
		{ "cyc", "psb_cyc" },
		{ "cyc_thresh", "psb_cyc" },
		{ "psb_period", "psb_cyc" },
		{ "mtc", "mtc" },
		{ "mtc_period", "mtc" },
		{ "ptw", "ptwrite" },
		{ "pwr_evt", "power_event_trace" },
		{ "event", "event_trace" },
		{ "notnt", "tnt_disable" },
	};
	bool has_mtc = hwt_config_get(config, "mtc");

	for (size_t i = 0; i < HWT_COUNT(needs); i++) {
		if (hwt_config_get(config, needs[i].term) &&
		    !capability(config, needs[i].capability))
			return hwt_fail(err, HWT_ERR_USAGE,
					"this CPU does not support the term %s (its caps/%s is 0); "
					"leave it out",
					needs[i].term, needs[i].capability);
	}
	if (hwt_config_get(config, "fup_on_ptw") && !hwt_config_get(config, "ptw"))
		return hwt_fail(err, HWT_ERR_USAGE, "the term fup_on_ptw needs ptw");
	HWT_TRY(check_value(config, "mtc_period", capability(config, "mtc_periods") | !has_mtc,
			    err));
	HWT_TRY(check_value(config, "psb_period", capability(config, "psb_periods") | 1, err));
	return check_value(config, "cyc_thresh", capability(config, "cycle_thresholds") | 1, err);
}

/* The trace does not name its thread, so on a CPU's ring only switch records and time can. */
static enum hwt_pt_switches choose_switches(const struct hwt_planner *p,
					    const struct hwt_config *config)
{
	if (p->is_per_thread || !hwt_config_get(config, "tsc"))
		return HWT_PT_SWITCHES_NONE;
	return p->is_cpu_wide || hwt_host_permits(p->host, HWT_MAY_WATCH_CPUS)
		       ? HWT_PT_SWITCHES_CPU_WIDE
		       : HWT_PT_SWITCHES_PER_TASK;
}

static void describe(struct hwt_planner *p, const struct hwt_config *config)
{
	struct hwt_host_file ratio = hwt_host_read(p->host, HWT_PMUS "intel_pt/tsc_art_ratio");
	struct hwt_cursor text = hwt_text_of(ratio.text);
	uint64_t numerator = 0, denominator = 0;

	if (hwt_text_take_number(&text, 10, &numerator) && hwt_text_take(&text, ":"))
		hwt_text_take_number(&text, 10, &denominator);
	p->plan->metadata.pt = (struct hwt_pt_metadata){
		.pmu_type = config->type,
		.switches = choose_switches(p, config),
		.snapshot = p->plan->aux_mode == HWT_AUX_SNAPSHOT,
		.per_cpu = !p->is_per_thread,
		.tsc_numerator = (uint32_t)numerator,
		.tsc_denominator = (uint32_t)denominator,
		.tsc_bus_ratio = (uint32_t)hwt_host_number(
			hwt_host_read(p->host, HWT_PMUS "intel_pt/max_nonturbo_ratio"), 10, 0),
		.filter = p->plan->filter,
		.has_event_trace = capability(config, "event_trace"),
		.config = config->words[0],
	};
}

enum hwt_status hwt_plan_intel_pt(struct hwt_planner *p, struct hwt_trace_event_plan *trace)
{
	struct hwt_record_plan *plan = p->plan;

	set_defaults(p, &trace->config);
	HWT_TRY(check_terms(&trace->config, p->err));
	describe(p, &trace->config);

	if (plan->aux_mode != HWT_AUX_FULL)
		hwt_check_room_for_sync_point(
			p->notes, HWT_PROTOCOL_INTEL_PT, plan->snapshot_size,
			hwt_pt_psb_distance(hwt_config_get(&trace->config, "psb_period")));

	trace->attr->sample_type |= p->is_per_thread ? 0 : PERF_SAMPLE_CPU;
	trace->attr->aux_watermark =
		plan->aux_mode == HWT_AUX_FULL ? (uint32_t)(plan->aux_size / 4) : 0;
	trace->attr->exclude_guest =
		hwt_host_number(hwt_host_read(p->host, "/sys/module/kvm_intel/parameters/pt_mode"),
				10, 0) == 1;
	hwt_idset_each(cpu, &p->cpus)
		HWT_TRY(hwt_idset_add(trace->cpus, (int)cpu, p->err));
	return HWT_OK;
}
