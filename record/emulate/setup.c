#include "record/emulate/setup.h"

#include "base/causes.h"
#include "record/emulate/encoder.h"
#include "record/emulate/etm_writer.h"
#include "record/sync_points.h"

#define DEFAULT_CPU_COUNT 4
#define DEFAULT_SNAPSHOT_SIZE HWT_MIB(4)
#define PMU_TYPE 8

struct term {
	const char *name;
	uint64_t mask;
	uint64_t fallback;
};

static const struct term pt_terms[] = {
	{ "pt", HWT_PT_CONFIG_PT, 1 },
	{ "branch", HWT_PT_CONFIG_BRANCH, 1 },
	{ "tsc", HWT_PT_CONFIG_TSC, 1 },
	{ "mtc", HWT_PT_CONFIG_MTC, 1 },
	{ "mtc_period", HWT_PT_CONFIG_MTC_PERIOD, 3 },
	{ "cyc", HWT_PT_CONFIG_CYC, 0 },
	{ "psb_period", HWT_PT_CONFIG_PSB_PERIOD, 3 },
	{ "noretcomp", HWT_PT_CONFIG_NORETCOMP, 0 },
	{ 0 },
};

static const struct term etm_terms[] = {
	{ "timestamp", HWT_ETM_CONFIG_TIMESTAMP, 1 },
	{ "contextid", HWT_ETM_CONFIG_CONTEXTID1, 1 },
	{ "contextid1", HWT_ETM_CONFIG_CONTEXTID1, 1 },
	{ "contextid2", HWT_ETM_CONFIG_CONTEXTID2, 0 },
	{ "cycacc", HWT_ETM_CONFIG_CYCACC, 0 },
	{ "retstack", HWT_ETM_CONFIG_RETSTACK, 0 },
	{ "branch_broadcast", HWT_ETM_CONFIG_BRANCH_BROADCAST, 0 },
	{ 0 },
};

static bool is_pt(const struct hwt_emu_setup *setup)
{
	return setup->arch->protocol == HWT_PROTOCOL_INTEL_PT;
}

static void set_term(struct hwt_emu_setup *setup, const struct term *term, uint64_t value)
{
	setup->config = (setup->config & ~term->mask) | value << __builtin_ctzll(term->mask);
}

static enum hwt_status apply_term(struct hwt_emu_setup *setup, const struct term *terms,
				  const struct hwt_term *given, struct hwt_error *err)
{
	struct hwt_buffer known HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	for (const struct term *term = terms; term->name; term++) {
		uint64_t most = term->mask >> __builtin_ctzll(term->mask);

		hwt_buffer_item(&known, term->name);
		if (strcmp(term->name, given->name) != 0)
			continue;
		if (given->value > most)
			return hwt_fail(err, HWT_ERR_USAGE, "the term %s takes 0 to %" PRIu64,
					term->name, most);
		set_term(setup, term, given->value);
		return HWT_OK;
	}
	return hwt_fail(err, HWT_ERR_USAGE, "the emulated %s has no term '%s'; it has %s",
			hwt_protocol_name(setup->arch->protocol), given->name,
			hwt_buffer_string(&known));
}

static enum hwt_status apply_sink(struct hwt_emu_setup *setup, const char *sink,
				  struct hwt_error *err)
{
	setup->is_raw = strncmp(sink, "trbe", 4) == 0;
	if (is_pt(setup))
		return hwt_fail(err, HWT_ERR_USAGE, "intel_pt has no sinks, so @%s means nothing",
				sink);
	if (!setup->is_raw && strncmp(sink, "tmc_et", 6) != 0)
		return hwt_fail(
			err, HWT_ERR_USAGE,
			"there is no sink @%s; the emulator has @tmc_etr0 (ETMv4) and @trbe0 (ETE)",
			sink);
	return HWT_OK;
}

static enum hwt_status apply_event(struct hwt_emu_setup *setup,
				   const struct hwt_emu_program *program, const struct term *terms,
				   const struct hwt_event_spec *event, struct hwt_error *err)
{
	const char *pmu = hwt_protocol_name(setup->arch->protocol);

	if (strcmp(event->name, pmu) != 0)
		return hwt_fail_for(
			err, HWT_ERR_USAGE, HWT_CAUSE_EVENT_FOR_OTHER_ARCH,
			"the event is %s, but %s is an %s program, which is emulated with %s",
			event->name, program->path, is_pt(setup) ? "x86-64" : "AArch64", pmu);
	if (event->kernel && !event->user)
		return hwt_fail(err, HWT_ERR_USAGE,
				"the emulator runs no kernel, so /k would trace nothing; use /u");
	if (event->aux_action)
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_NO_EMULATED_AUX_ACTION,
				    "the emulator has no aux-action");
	hwt_vec_each(term, &event->terms)
		HWT_TRY(apply_term(setup, terms, term, err));
	if (is_pt(setup) && !(setup->config & HWT_PT_CONFIG_BRANCH))
		return hwt_fail(err, HWT_ERR_USAGE,
				"with branch=0 the emulator would trace nothing");
	return event->sink ? apply_sink(setup, event->sink, err) : HWT_OK;
}

static enum hwt_status choose_cpus(struct hwt_emu_setup *setup, const struct hwt_idset *cpus,
				   struct hwt_error *err)
{
	hwt_vec_each(range, &cpus->ranges) {
		if (range->last >= HWT_EMU_MOST_CPUS)
			return hwt_fail(err, HWT_ERR_USAGE,
					"the emulator's CPUs are numbered 0 to %d",
					HWT_EMU_MOST_CPUS - 1);
	}
	for (int cpu = 0; cpu < HWT_EMU_MOST_CPUS; cpu++) {
		if (cpus->ranges.count ? hwt_idset_has(cpus, cpu) : cpu < DEFAULT_CPU_COUNT)
			HWT_TRY(hwt_vec_add(&setup->cpus, cpu, err));
	}
	return HWT_OK;
}

static size_t snapshot_size_of(const struct hwt_record_options *options)
{
	uint64_t size = options->snapshot_size ? options->snapshot_size : options->aux_size;

	return !options->snapshot ? 0 : size ? size : DEFAULT_SNAPSHOT_SIZE;
}

enum hwt_status hwt_emu_setup_init(struct hwt_emu_setup *setup,
				   const struct hwt_emu_program *program,
				   const struct hwt_record_options *options, struct hwt_error *err)
{
	const struct hwt_event_spec *event = hwt_events_trace(&options->events);

	setup->arch = program->arch;
	setup->per_thread = options->per_thread;
	setup->snapshot_size = snapshot_size_of(options);

	const struct term *terms = is_pt(setup) ? pt_terms : etm_terms;
	for (const struct term *term = terms; term->name; term++)
		set_term(setup, term, term->fallback);
	if (event)
		HWT_TRY(apply_event(setup, program, terms, event, err));
	return choose_cpus(setup, &options->cpus, err);
}

enum hwt_status hwt_emu_setup_init_guest(struct hwt_emu_setup *setup, enum hwt_arm_profile profile,
					 int cpu_count, const struct hwt_record_options *options,
					 struct hwt_error *err)
{
	*setup = (struct hwt_emu_setup){
		.arch = hwt_emu_arch_for(HWT_PROTOCOL_CS_ETM),
		.config = HWT_ETM_CONFIG_TIMESTAMP | HWT_ETM_CONFIG_CONTEXTID1,
		.is_raw = true,
		.snapshot_size = snapshot_size_of(options),
		.is_guest = true,
		.profile = profile,
	};
	hwt_vec_each(range, &options->cpus.ranges) {
		if (range->last >= cpu_count)
			return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_NO_SUCH_GUEST_CPU,
					    "CPU %d is to be recorded, but the guest has %d CPU%s",
					    range->last, cpu_count,
					    hwt_plural((uint64_t)cpu_count));
	}
	for (int cpu = 0; cpu < cpu_count; cpu++) {
		if (hwt_idset_admits(&options->cpus, cpu))
			HWT_TRY(hwt_vec_add(&setup->cpus, cpu, err));
	}
	return HWT_OK;
}

void hwt_emu_check_snapshot_size(const struct hwt_emu_setup *setup, struct hwt_notes *notes)
{
	const struct hwt_pt_metadata pt = { .config = setup->config };
	size_t period = is_pt(setup)
				? hwt_pt_psb_distance(hwt_pt_setting(&pt, HWT_PT_CONFIG_PSB_PERIOD))
				: HWT_ETM_SYNC_PERIOD;

	if (setup->snapshot_size)
		hwt_check_room_for_sync_point(notes, setup->arch->protocol, setup->snapshot_size,
					      period);
}

bool hwt_emu_has_timestamps(const struct hwt_emu_setup *setup)
{
	return setup->config & (is_pt(setup) ? HWT_PT_CONFIG_TSC : HWT_ETM_CONFIG_TIMESTAMP);
}

static size_t ids_per_event(const struct hwt_emu_setup *setup)
{
	return setup->per_thread ? 1 : setup->cpus.count;
}

uint64_t hwt_emu_event_id(const struct hwt_emu_setup *setup, size_t event, size_t cpu_index)
{
	return 1 + event * ids_per_event(setup) + (setup->per_thread ? 0 : cpu_index);
}

static void describe_events(struct hwt_emu_setup *setup)
{
	struct hwt_perf_event *trace = &setup->events[HWT_EMU_TRACE_EVENT];
	struct hwt_perf_event *tracking = &setup->events[HWT_EMU_TRACKING_EVENT];

	/* The CPU is there even per thread: without it, a raw buffer's registers are a guess. */
	trace->attr = (struct perf_event_attr){
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
		.read_format = PERF_FORMAT_ID,
		.disabled = 1,
		.inherit = !setup->per_thread && !setup->is_guest,
		.exclude_kernel = !setup->is_guest,
		.exclude_hv = !setup->is_guest,
		.enable_on_exec = !setup->is_guest,
		.sample_id_all = 1,
	};
	tracking->attr = trace->attr;

	trace->name = is_pt(setup)	? "intel_pt//u"
		      : setup->is_guest ? "cs_etm//"
		      : setup->is_raw	? "cs_etm/@trbe0/u"
					: "cs_etm//u";
	trace->attr.type = PMU_TYPE;
	trace->attr.config = setup->config;

	tracking->name = "dummy:u";
	tracking->attr.type = PERF_TYPE_SOFTWARE;
	tracking->attr.config = PERF_COUNT_SW_DUMMY;
	tracking->attr.mmap = tracking->attr.mmap2 = tracking->attr.comm =
		tracking->attr.comm_exec = 1;
	tracking->attr.task = tracking->attr.context_switch = !setup->is_guest;
}

static enum hwt_status describe_ids(struct hwt_emu_setup *setup, int pid, struct hwt_error *err)
{
	for (size_t event = 0; event < HWT_EMU_EVENTS; event++) {
		for (size_t i = 0; i < ids_per_event(setup); i++) {
			int cpu = setup->per_thread ? HWT_NONE : setup->cpus.items[i];

			/* perf 6.12 crashes on CoreSight buffers whose idx is not their CPU. */
			struct hwt_id_entry entry = { hwt_emu_event_id(setup, event, i),
						      setup->per_thread ? 0 : cpu, cpu, pid };

			HWT_TRY(hwt_vec_add(&setup->events[event].ids, entry.id, err));
			HWT_TRY(hwt_vec_add(&setup->metadata.id_index.entries, entry, err));
		}
	}
	return HWT_OK;
}

/*
 * A 64-bit A-profile unit with 32-bit IDs, 64-bit timestamps and a return stack,
 * and no speculation.
 */
static struct hwt_etm_cpu describe_trace_unit(const struct hwt_emu_setup *setup, int cpu)
{
	bool is_ete = setup->is_raw && !setup->is_guest;

	return (struct hwt_etm_cpu){
		.cpu = cpu,
		.kind = is_ete ? HWT_ETM_ETE : HWT_ETM_V4,
		.config = hwt_etm_config_register(setup->config) |
			  (setup->is_guest ? HWT_TRCCONFIGR_VMID : 0),
		.idr0 = 0x28000ea1,
		.idr1 = is_ete ? 0x4100fff0 : 0x4100f440,
		.idr2 = 0x20001088,
		.auth_status = 0xcc,
		.devarch = is_ete ? 0x47705a13 : 0,
		.trace_id = hwt_legacy_trace_id(cpu),
		.timestamp_source = 1,
	};
}

enum hwt_status hwt_emu_setup_describe(struct hwt_emu_setup *setup, int pid, struct hwt_error *err)
{
	struct hwt_metadata *metadata = &setup->metadata;

	describe_events(setup);
	metadata->protocol = setup->arch->protocol;
	metadata->conv = (struct hwt_time_conv){ .valid = true,
						 .shift = 31,
						 .mult = HWT_BIT(31) / HWT_EMU_TICKS_PER_NS };
	metadata->pt = (struct hwt_pt_metadata){
		.pmu_type = PMU_TYPE,
		.conv = metadata->conv,
		.switches = setup->per_thread ? HWT_PT_SWITCHES_NONE : HWT_PT_SWITCHES_PER_TASK,
		.snapshot = setup->snapshot_size,
		.per_cpu = !setup->per_thread,
		.tsc_numerator = HWT_EMU_TICKS_PER_CRYSTAL,
		.tsc_denominator = 1,
		.tsc_bus_ratio = HWT_EMU_BUS_RATIO,
	};

	/* Version 1, because perf 6.1 refuses version 2. */
	metadata->etm = (struct hwt_etm_metadata){ .version = 1,
						   .pmu_type = PMU_TYPE,
						   .snapshot = setup->snapshot_size };
	hwt_vec_each(cpu, &setup->cpus)
		HWT_TRY(hwt_vec_add(&metadata->etm.cpus, describe_trace_unit(setup, *cpu), err));
	return describe_ids(setup, pid, err);
}

void hwt_emu_setup_fini(struct hwt_emu_setup *setup)
{
	for (size_t event = 0; event < HWT_EMU_EVENTS; event++)
		hwt_vec_fini(&setup->events[event].ids);
	hwt_metadata_fini(&setup->metadata);
	hwt_vec_fini(&setup->cpus);
}
