/*
 * Plans for machines that exist only as a tree of files. Expected bits are from the kernel's ABI.
 */

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/advice.h"
#include "record/kernel/planner.h"
#include "tests/support/fixture.h"

#define CPUS "/sys/devices/system/cpu/"
#define ETM HWT_PMUS "cs_etm/"
#define DEVICES "/sys/bus/coresight/devices/"
#define PT HWT_PMUS "intel_pt/"

static char root[32];
static struct hwt_host host;
static struct hwt_record_options options;
static struct hwt_record_plan plan;
static struct hwt_notes notes;
static struct hwt_buffer summary;
static int thread_count;

/* `files` is "name=text name=text ...", under a folder. */
static void add_files(const char *folder, const char *files)
{
	char *copy = strdup(files), *rest = copy, path[512];

	for (char *entry; (entry = strsep(&rest, " "));) {
		snprintf(path, sizeof(path), "%s%s%s", root, folder, strsep(&entry, "="));
		for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
			*slash = '\0';
			mkdir(path, 0700);
		}

		FILE *file = fopen(path, "w");
		assert_non_null(file);
		fprintf(file, "%s\n", entry);
		fclose(file);
	}
	free(copy);
}

static void add_units(int first, int last, const char *files)
{
	char folder[128];

	for (int cpu = first; cpu <= last; cpu++) {
		snprintf(folder, sizeof(folder), ETM "cpu%d/", cpu);
		add_files(folder, files);
	}
}

/* Links an output port of the device in `folder` to another device. */
static void add_connection(const char *folder, int port, const char *to)
{
	char path[512], target[128];

	add_files(folder, "connections/nr_links=1");
	snprintf(path, sizeof(path), "%s%sconnections/out:%d", root, folder, port);
	snprintf(target, sizeof(target), "../../../%s", to);
	assert_int_equal(symlink(target, path), 0);
}

#define ETMV4 "trcidr/trcidr0=0x28000ea1 trcidr/trcidr1=0x4100f403 trcidr/trcidr2=0x488"
#define ETE ETMV4 " mgmt/trcdevarch=0x47705a13 ts_source=1"

static void add_coresight(const char *cpus)
{
	add_files(CPUS, cpus);
	add_files(ETM, "type=9 nr_addr_filters=8 sinks/tmc_etr0=0x9a4c11e0");
	add_files(ETM "format/", "contextid=config:14 contextid1=config:14 contextid2=config:15 "
				 "timestamp=config:28 retstack=config:29 sinkid=config2:0-31");
}

static void add_intel_pt(const char *cpus)
{
	add_files(CPUS, cpus);
	add_files(PT, "type=8 nr_addr_filters=2");
	add_files(PT "format/", "pt=config:0 cyc=config:1 mtc=config:9 tsc=config:10 ptw=config:12 "
				"branch=config:13 mtc_period=config:14-17 psb_period=config:24-27");
	add_files(PT "caps/", "mtc=1 mtc_periods=249 psb_cyc=1 psb_periods=3f");
}

static void forget_plan(void)
{
	hwt_record_plan_fini(&plan);
	hwt_notes_fini(&notes);
	hwt_host_fini(&host);
	plan = (struct hwt_record_plan){ 0 };
}

static void forget_options(void)
{
	hwt_record_options_fini(&options);
	options = (struct hwt_record_options){ 0 };
}

/* For each event: its config, its CPUs, and how many times it opens. */
static void summarize(void)
{
	for (size_t i = 0; i < plan.events.count; i++) {
		const struct perf_event_attr *attr = &plan.events.items[i].attr;
		size_t opens = 0;

		hwt_vec_each(instance, &plan.instances)
			opens += instance->event == i;
		hwt_buffer_printf(&summary, "%s%#llx [", i ? "; " : "", attr->config);
		hwt_idset_print(&plan.event_plans.items[i].cpus, &summary);
		hwt_buffer_printf(&summary, "] x%zu%s", opens, attr->inherit ? " inherit" : "");
	}
}

/* Plans with `options` too, and gives the summary or the error. `target` is CPUs, or "pid". */
static const char *plan_for(const char *events, const char *target)
{
	struct hwt_id_range tids = { 100, 100 + thread_count - 1 };
	const struct hwt_idset threads = { .ranges = { &tids, 1, 1 } };
	struct hwt_error problem;

	forget_plan();
	hwt_events_fini(&options.events);
	options.cpus.ranges.count = options.pids.ranges.count = 0;
	assert_ok(hwt_host_describe(&host, root, err));
	assert_ok(hwt_events_parse(&options.events, events, err));
	fixture_keep_seed("events", NULL, events, strlen(events));
	if (strcmp(target, "pid") == 0)
		assert_ok(hwt_idset_add(&options.pids, 100, err));
	else if (*target)
		assert_ok(hwt_idset_parse(&options.cpus, target, "CPUs", err));

	summary.size = 0;
	if (hwt_record_plan_make(&plan, &options, &host, &threads, &notes, &problem) == HWT_OK)
		summarize();
	else
		cli_put_explained(&summary, problem.message, &problem.cause);
	return hwt_buffer_string(&summary);
}

struct row {
	const char *events, *target, *expected;
};

#define CHECK(...) check((const struct row[]){ __VA_ARGS__, { 0 } })

/* A row that starts with 0 is the whole summary; any other is part of the error. */
static void check(const struct row *rows)
{
	for (; rows->events; rows++) {
		const char *result = plan_for(rows->events, rows->target);

		if (*rows->expected == '0')
			assert_string_equal(result, rows->expected);
		else
			assert_contains(result, rows->expected);
	}
}

static int make_root(void **state)
{
	(void)state;
	snprintf(root, sizeof(root), "machine.XXXXXX");
	assert_non_null(mkdtemp(root));
	thread_count = 3;
	add_files("/proc/self/", "status=CapEff:000001ffffffffff");
	return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	(void)status, (void)kind, (void)walk;
	return remove(path);
}

static int remove_root(void **state)
{
	(void)state;
	forget_plan();
	forget_options();
	hwt_buffer_fini(&summary);
	return nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

#define ON_A_NEW_MACHINE(name) TEST_BETWEEN(name, make_root, remove_root)

ON_A_NEW_MACHINE(two_hundred_and_fifty_six_cpus)
{
	add_coresight("online=0-255");
	add_units(0, 255, ETMV4);
	for (int cpu = 0; cpu < 256; cpu++) {
		char trbe[32];

		snprintf(trbe, sizeof(trbe), "sinks/trbe%d=0x7be", cpu);
		add_files(ETM, trbe);
	}
	CHECK({ "cs_etm//", "", "0x10004000 [0-255] x256; 0x9 [0-255] x256" },
	      { "cs_etm//", "pid", "0x10004000 [0-255] x768 inherit; 0x9 [0-255] x768 inherit" },
	      { "cs_etm//,cs", "200,7,7",
		"0x10004000 [7,200] x2; 0x3 [7,200] x2; 0x9 [0-255] x256" });
	assert_int_equal(plan.metadata.etm.cpus.count, 2);
	assert_int_equal(plan.rings.count, 256);
	hwt_vec_each(ring, &plan.rings) {
		assert_int_equal(ring->idx, ring->cpu);
		assert_int_equal(ring->has_aux, ring->cpu == 7 || ring->cpu == 200);
	}

	options.per_thread = true;
	CHECK({ "cs_etm/timestamp/", "pid", "0x10000000 [] x3; 0x9 [] x3" });
	assert_int_equal(plan.rings.count, 3);
	assert_int_equal(plan.metadata.etm.cpus.count, 256);
	assert_true(plan.events.items[0].attr.sample_type & PERF_SAMPLE_CPU);
}

ON_A_NEW_MACHINE(offline_cpus_and_cpus_without_a_unit)
{
	add_coresight("online=1-2,5-6 possible=0-7");
	add_units(0, 5, ETMV4);
	CHECK({ "cs_etm//", "0", "CPU 0 is offline; choose among 1-2,5-6" },
	      { "cs_etm//", "2-5", "CPU 3 is offline" }, { "cs_etm//", "8", "there is no CPU 8" },
	      { "cs_etm//", "6", "CPU 6 has no trace unit" },
	      { "cs_etm//", "5", "0x10004000 [5] x1; 0x9 [1-2,5-6] x4" },
	      { "cs_etm//", "", "0x10004000 [1-2,5] x3; 0x9 [1-2,5-6] x4" });
	assert_contains(notes.list.items[0].text, "CPU 6 has no trace unit");
}

ON_A_NEW_MACHINE(each_cpu_is_described_and_checked_by_its_own_registers)
{
	add_coresight("online=0-3");
	add_units(0, 0, ETE);
	add_units(1, 1, ETMV4);
	add_units(2, 2, "trcidr/trcidr0=0x00000ca1 trcidr/trcidr2=0x488");
	add_units(3, 3, "mgmt/etmccer=0x34c01ac2 mgmt/etmidr=0x411cf312");
	CHECK({ "cs_etm/retstack/", "0-1", "0x30004000 [0-1] x2; 0x9 [0-3] x4" },
	      { "cs_etm/retstack/", "", "the ETMv4 of CPU 2 does not support retstack" },
	      { "cs_etm/timestamp/", "2", "does not support timestamp" },
	      { "cs_etm/contextid/", "3", "the PTM of CPU 3 does not support contextid1" },
	      { "cs_etm/contextid2/", "0", "does not support contextid2" },
	      { "cs_etm//", "2", "0x4000 [2] x1; 0x9 [0-3] x4" },
	      { "cs_etm//", "0-1,3", "0x10000000 [0-1,3] x3; 0x9 [0-3] x4" });

	const struct hwt_etm_cpu *cpus = plan.metadata.etm.cpus.items;
	assert_int_equal(cpus[0].kind, HWT_ETM_ETE);
	assert_int_equal(cpus[0].timestamp_source, 1);
	assert_int_equal(cpus[1].kind, HWT_ETM_V4);
	assert_int_equal(cpus[1].timestamp_source, -1);
	assert_int_equal(cpus[1].config, 0x800);
	assert_int_equal(cpus[2].kind, HWT_ETM_V3);
	assert_int_equal(cpus[2].config, 0x10000000);
	assert_int_equal(cpus[2].idr1, 0x411cf312);
}

ON_A_NEW_MACHINE(only_sinks_without_an_interrupt_are_flushed)
{
	add_coresight("online=0-1");
	add_units(0, 0, ETE);
	add_units(1, 1, ETMV4);
	add_files(ETM, "sinks/trbe0=0x7be0");
	plan_for("cs_etm//", "0");
	assert_int_equal(plan.flush_interval_ms, 0);
	plan_for("cs_etm//", "0-1");
	assert_int_equal(plan.flush_interval_ms, 10);
	plan_for("cs_etm/@tmc_etr0/", "0");
	assert_int_equal(plan.flush_interval_ms, 10);
	assert_int_equal(plan.events.items[0].attr.config2, 0x9a4c11e0);
	options.snapshot = true;
	plan_for("cs_etm/@tmc_etr0/", "0");
	assert_int_equal(plan.flush_interval_ms, 0);
}

static const char *sink_of(int cpu)
{
	const struct hwt_trace_path *path = hwt_record_plan_path(&plan, cpu);

	return path ? plan.sinks.items[path->sink].name : "none";
}

/* CPU 0 has an ETF that leads on to an ETR and a TPIU; CPU 1 only an ETF; CPU 2 leads nowhere. */
static void add_clusters(void)
{
	add_coresight("online=0-2");
	add_units(0, 2, ETMV4);
	add_files(ETM "sinks/", "tmc_etf0=0xe0 tmc_etf1=0xe1 tpiu0=0x70");
	add_files(DEVICES, "tmc_etf1/buffer_size=0xc000");
	add_connection(ETM "cpu0/", 0, "tmc_etf0");
	add_connection(DEVICES "tmc_etf0/", 0, "replicator0");
	add_connection(DEVICES "replicator0/", 0, "tpiu0");
	add_connection(DEVICES "replicator0/", 1, "tmc_etr0");
	add_connection(ETM "cpu1/", 0, "funnel0");
	add_connection(DEVICES "funnel0/", 0, "tmc_etf1");
	add_files(ETM "cpu2/", "connections/nr_links=0");
}

ON_A_NEW_MACHINE(each_cpu_gets_the_sink_that_the_kernel_would_choose)
{
	add_clusters();
	CHECK({ "cs_etm//", "2", "CPU 2 has no path to any sink" },
	      { "cs_etm/@tmc_etr0/", "1", "CPU 1 has no path to the sink @tmc_etr0" },
	      { "cs_etm/@trbe0/", "0", "there is no sink @trbe0" },
	      { "cs_etm/@tpiu0/", "0", "sends trace off the chip" },
	      { "cs_etm/@tmc_etf0/", "", "0x10004000 [0] x1; 0x9 [0-2] x3" },
	      { "cs_etm//", "", "0x10004000 [0-1] x2; 0x9 [0-2] x3" });
	assert_contains(notes.list.items[0].text, "CPU 2 has no path to any sink");
	assert_string_equal(sink_of(0), "tmc_etr0");
	assert_string_equal(sink_of(1), "tmc_etf1");
	assert_int_equal(plan.sinks.items[1].size, 48 * 1024);

	options.snapshot = true;
	plan_for("cs_etm//", "1");
	assert_contains(notes.list.items[0].text, "only the last 48K of trace, as tmc_etf1");
}

ON_A_NEW_MACHINE(an_ete_without_its_trbe_is_flushed)
{
	add_coresight("online=0-1");
	add_units(0, 1, ETE);
	add_files(ETM, "sinks/trbe0=0x7be0");
	plan_for("cs_etm//", "0-1");
	assert_string_equal(sink_of(0), "trbe0");
	assert_string_equal(sink_of(1), "tmc_etr0");
	assert_int_equal(plan.flush_interval_ms, 10);
}

ON_A_NEW_MACHINE(per_thread_is_kept_only_where_the_kernel_can_do_it)
{
	add_coresight("online=0-1");
	add_units(0, 1, ETE);
	options.per_thread = true;
	CHECK({ "cs_etm//", "pid", "0x10004000 [0-1] x6; 0x9 [0-1] x6" });
	assert_contains(notes.list.items[0].text, "tmc_etr0 cannot keep apart threads");

	thread_count = 1;
	CHECK({ "cs_etm//", "pid", "0 [] x1; 0x9 [] x1" });
	add_files(ETM, "sinks/trbe0=0x7be0");
	CHECK({ "cs_etm/@trbe0/", "pid", "0 [] x1; 0x9 [] x1" });
	assert_contains(notes.list.items[0].text, "CPU 1 has no path to the sink @trbe0");
	CHECK({ "cs_etm//", "pid", "0x10004000 [0-1] x2; 0x9 [0-1] x2" });
	assert_contains(notes.list.items[0].text, "CPU 0 has trbe0 and CPU 1 has tmc_etr0");
}

ON_A_NEW_MACHINE(a_cpu_that_is_offline_is_planned_for_and_described_later)
{
	struct hwt_error problem;

	add_coresight("online=0,3 present=0-3 possible=0-7");
	add_units(0, 0, ETMV4);
	add_units(3, 3, ETMV4);
	CHECK({ "cs_etm//", "0", "0x10004000 [0] x1; 0x9 [0-3] x4" },
	      { "cs_etm/retstack/", "", "0x30004000 [0-3] x4; 0x9 [0-3] x4" });
	assert_int_equal(notes.list.count, 0);
	assert_int_equal(plan.metadata.spare_units, 2);
	assert_string_equal(sink_of(1), "none");

	add_units(1, 1, ETE);
	add_units(2, 2, "trcidr/trcidr0=0x28000ca1 trcidr/trcidr2=0x488");
	assert_ok(hwt_record_plan_add_unit(&plan, &options, &host, 1, err));
	assert_int_equal(plan.metadata.etm.cpus.items[1].kind, HWT_ETM_ETE);
	assert_int_equal(plan.metadata.etm.cpus.items[1].config, 0x1840);
	assert_string_equal(sink_of(1), "tmc_etr0");
	assert_int_not_equal(hwt_record_plan_add_unit(&plan, &options, &host, 2, &problem), HWT_OK);
	assert_contains(problem.message, "does not support retstack");
	assert_string_equal(sink_of(2), "none");
}

ON_A_NEW_MACHINE(timestamps_need_a_counter_and_a_resource_selector)
{
	add_coresight("online=0-2");
	add_units(0, 2, ETMV4 " nr_cntr=0x2 nr_resource=0x8");
	add_units(1, 1, "nr_cntr=0x0");
	add_units(2, 2, "nr_resource=0x1");
	CHECK({ "cs_etm//", "0", "0x10004000 [0] x1; 0x9 [0-2] x3" },
	      { "cs_etm/timestamp/", "1", "the ETMv4 of CPU 1 has no counter" },
	      { "cs_etm/timestamp/", "2", "the ETMv4 of CPU 2 has no counter" },
	      { "cs_etm//", "0-1", "0x4000 [0-1] x2; 0x9 [0-2] x3" });
	assert_contains(notes.list.items[0].text, "without timestamps");

	add_files(ETM "format/", "timestamp=config:4-7");
	CHECK({ "cs_etm//", "0-1", "0x100040f0 [0-1] x2; 0x9 [0-2] x3" },
	      { "cs_etm/timestamp=14/", "1", "has no counter" });
}

ON_A_NEW_MACHINE(terms_go_where_the_kernel_says)
{
	add_coresight("online=0");
	add_units(0, 0, ETMV4 " trcidr/trcidr2=0x40001088");
	add_files(ETM "format/", "timestamp=config:4-7 contextid=config:15 split=config:0,40-41");
	CHECK({ "cs_etm//", "0", "0x10008010 [0] x1; 0x9 [0] x1" },
	      { "cs_etm/timestamp=15,contextid=0/", "0", "0x100000f0 [0] x1; 0x9 [0] x1" },
	      { "cs_etm/timestamp=0,split=5/", "0", "0x20000008001 [0] x1; 0x9 [0] x1" },
	      { "cs_etm/timestamp=16/", "0", "takes 0 to 15" });
	plan_for("cs_etm//", "0");
	assert_int_equal(plan.metadata.etm.cpus.items[0].config, 0x8880);
}

ON_A_NEW_MACHINE(intel_pt_defaults_follow_its_capabilities)
{
	add_intel_pt("online=0-1");
	CHECK({ "intel_pt//u", "1", "0x300e601 [1] x1; 0x9 [0-1] x2" },
	      { "intel_pt//u", "pid",
		"0x300e601 [0-1] x6 inherit; 0x9 [0-1] x2; 0x9 [0-1] x6 inherit" },
	      { "intel_pt/pt=0,branch=0,tsc=0/u", "1", "0x300c201 [1] x1; 0x9 [0-1] x2" },
	      { "intel_pt/mtc_period=4/", "1", "it takes 0,3,6,9" },
	      { "intel_pt/ptw/", "1", "caps/ptwrite" });
	options.wants_finest_timing = true;
	CHECK({ "intel_pt//u", "1", "0x3002603 [1] x1; 0x9 [0-1] x2" });
	add_files(PT "caps/", "mtc=0 mtc_periods=0 psb_cyc=0 psb_periods=0");
	CHECK({ "intel_pt//u", "1", "0x2401 [1] x1; 0x9 [0-1] x2" },
	      { "intel_pt/cyc/", "1", "caps/psb_cyc" });
}

ON_A_NEW_MACHINE(a_user_without_privileges)
{
	add_intel_pt("online=0-1");
	add_files("/proc/", "self/status=CapEff:0 sys/kernel/perf_event_paranoid=2");
	CHECK({ "intel_pt//", "pid", "0x300e601 [0-1] x6 inherit; 0x9 [0-1] x6 inherit" });
	assert_true(plan.events.items[0].attr.exclude_kernel);
	assert_true(plan.events.items[1].attr.context_switch &&
		    !plan.events.items[1].attr.disabled);
	assert_int_equal(plan.metadata.pt.switches, 2);
	assert_int_equal(plan.data_size + plan.aux_size, 384 * 1024);
	assert_contains(notes.list.items[0].text, "only user space");
}

static size_t aux_size_with_ulimit(const char *limit)
{
	char path[128];

	snprintf(path, sizeof(path), "%s/proc/self/limits", root);

	FILE *file = fopen(path, "w");
	assert_non_null(file);
	fprintf(file,
		"Max open files  1024  4096  files\nMax locked memory  %s  unlimited  bytes\n",
		limit);
	fclose(file);
	plan_for("intel_pt//u", "pid");
	return plan.aux_size;
}

/* Each of four CPUs may lock 516 KiB, of which its records take 260. */
ON_A_NEW_MACHINE(a_user_gets_the_largest_area_that_can_be_locked)
{
	add_intel_pt("online=0-3");
	add_files("/proc/", "self/status=CapEff:0 sys/kernel/perf_event_mlock_kb=516");
	assert_int_equal(aux_size_with_ulimit("0"), 256 * 1024);
	assert_int_equal(aux_size_with_ulimit("7340031"), 1024 * 1024);
	assert_int_equal(aux_size_with_ulimit("7340032"), 2048 * 1024);
	assert_int_equal(aux_size_with_ulimit("unlimited"), 4096 * 1024);
}

ON_A_NEW_MACHINE(two_kinds_of_core)
{
	add_intel_pt("online=0-5");
	add_files(HWT_PMUS, "cpu_core/type=4 cpu_core/cpus=0-3 cpu_atom/type=10 cpu_atom/cpus=4-5 "
			    "cpu_atom/format/event=config:0-7");
	CHECK({ "cycles", "", "0xa00000000 [4-5] x2; 0x400000000 [0-3] x4; 0x9 [0-5] x6" },
	      { "instructions", "1", "0x400000001 [1] x1; 0x9 [0-5] x6" },
	      { "cpu_atom/event=0x3c/", "1", "none of the chosen CPUs" },
	      { "cs,{intel_pt//u,cycles}", "3-4",
		"0x300e601 [3-4] x2; 0xa00000000 [4] x1; 0x400000000 [3] x1; 0x3 [3-4] x2; 0x9 "
		"[0-5] x6" });

	static const size_t group_by_cpu[] = { 0, 2, 0, 1 };
	for (size_t i = 0; i < HWT_COUNT(group_by_cpu); i++)
		assert_int_equal(plan.instances.items[i].event, group_by_cpu[i]);
}

static const char *filter_for(const char *event, const char *filter)
{
	struct hwt_error problem;

	plan_for(event, "pid");
	hwt_record_plan_fini(&plan);
	plan = (struct hwt_record_plan){ 0 };
	options.events.specs.items->filter = filter;
	if (hwt_record_plan_make(&plan, &options, &host, &options.pids, &notes, &problem) == HWT_OK)
		return plan.filter;
	summary.size = 0;
	cli_put_explained(&summary, problem.message, &problem.cause);
	return hwt_buffer_string(&summary);
}

ON_A_NEW_MACHINE(filters_must_fit_the_comparators_of_every_unit)
{
	add_coresight("online=0-1");
	add_units(0, 1, ETMV4 " nr_addr_cmp=0x4");
	add_units(1, 1, "nr_addr_cmp=0x1");
	assert_string_equal(filter_for("cs_etm//", "filter 1/1"), "filter 0x1/0x1");
	assert_string_equal(filter_for("cs_etm//", "start 1, stop 2"), "start 0x1,stop 0x2");
	assert_contains(filter_for("cs_etm//", "filter 1/1, filter 2/1"), "CPU 1 has 2");
	assert_contains(filter_for("cs_etm//", "start 1, stop 2, stop 3"), "needs 3 address");

	add_files(CPUS, "online=2");
	add_units(2, 2, "mgmt/etmccer=0x34c01ac2 mgmt/etmidr=0x411cf312");
	assert_contains(filter_for("cs_etm//", "filter 1/1"), "would ignore --filter");
}

ON_A_NEW_MACHINE(filters_are_put_in_the_kernels_syntax)
{
	add_coresight("online=0");
	add_intel_pt("online=0");
	add_units(0, 0, ETMV4);
	assert_string_equal(
		filter_for("intel_pt//", "filter 0x10 / 32 @ /dev/null tracestop 0xff00/0x8"),
		"filter 0x10/0x20@/dev/null,stop 0xff00/0x8");
	assert_string_equal(filter_for("cs_etm//", "start 1, stop 2"), "start 0x1,stop 0x2");
	assert_contains(filter_for("cs_etm//", "start 1, filter 2/3"), "either filter ranges");
	assert_contains(filter_for("intel_pt//", "start 1"), "only by ranges");
	assert_contains(filter_for("intel_pt//", "filter 1/1 filter 2/1 filter 3/1"), "at most 2");
	assert_contains(filter_for("intel_pt//", "filter 1"), "is empty");
	assert_contains(filter_for("intel_pt//", "keep 1/2"), "--filter takes");
	assert_contains(filter_for("intel_pt//u", "filter main"), "needs @FILE");
	assert_contains(filter_for("intel_pt//u", "filter absent @ /proc/self/exe"),
			"no function absent");
	assert_contains(filter_for("intel_pt//u", "filter main #2 @ /proc/self/exe"), "#1 to #1");
	assert_contains(filter_for("intel_pt//u", "filter * @ /proc/self/exe"), "filter 0x0/0x");
}
