/* The cases, and the counts that follow from the code in workloads/exercise.c. */
#include <sched.h>
#include <stdio.h>

#include "base/causes.h"
#include "record/kernel/etm_units.h"
#include "record/kernel/sinks.h"
#include "selftest/checks.h"

#define FEWEST_SAMPLES 10 /* of the hundreds that are due */

static const struct hwt_known_flow pure_loop = { "pure_loop", .conditionals = { 3 + 4, -1 },
						 .returns = { 0, 1 },
						 .instructions = { 4 * 4 + 1, 1 } };
static const struct hwt_known_flow unrolled_loop = { "unrolled_loop", .conditionals = { 4, -1 },
						     .returns = { 0, 1 },
						     .instructions = { 4 * 502, 1 } };

/* Each return from it comes only after the whole of a memcpy has been followed. */
static const struct hwt_known_flow copy_block = { "copy_block", .returns = { 4, 0 } };

/*
 * Under emulation, threads are made to move between CPUs as they might on a busy machine. If the
 * kernel loses their trace by its own race, they run again on one CPU, where it cannot.
 */
static enum hwt_status check_flow(struct hwt_trial *trial, const struct hwt_known_flow *known,
				  struct hwt_error *err)
{
	HWT_TRY(hwt_trial_record(trial, trial->is_emulated ? "--switch-every 3001" : "", "", err));
	if (trial->has_met_sink_race) {
		char cpu[16];

		snprintf(cpu, sizeof(cpu), "%d", sched_getcpu());
		HWT_TRY(hwt_trial_record(trial, "", cpu, err));
	}
	return hwt_check_flow(trial, known, err);
}

static enum hwt_status test_loop(struct hwt_trial *trial, struct hwt_error *err)
{
	return check_flow(trial, &pure_loop, err);
}

static enum hwt_status test_unrolled(struct hwt_trial *trial, struct hwt_error *err)
{
	return check_flow(trial, &unrolled_loop, err);
}

static enum hwt_status test_memcpy(struct hwt_trial *trial, struct hwt_error *err)
{
	return check_flow(trial, &copy_block, err);
}

/* Counts the lines of the workload's first thread, under its own name, that have the rest too. */
static enum hwt_status count_own_lines(const struct hwt_trial *trial, const char *first,
				       const char *second, const char *third, uint64_t *count,
				       struct hwt_error *err)
{
	char who[64];

	snprintf(who, sizeof(who), "\"tid\":%d,\"comm\":\"%.15s\"", trial->threads.items->tid,
		 basename(trial->workload));
	return hwt_count_lines(trial, (const char *const[]){ who, first, second, third, NULL },
			       count, err);
}

/* ---- Synthesized samples ---- */

static enum hwt_status check_branch_samples(const struct hwt_trial *trial, struct hwt_error *err)
{
	uint64_t seen,
		known = hwt_formula_value(pure_loop.conditionals, trial->threads.items->rounds);

	HWT_TRY(count_own_lines(trial, "\"jcc\"", "\"sym\":\"pure_loop\"", NULL, &seen, err));
	if (seen != known)
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"%" PRIu64
				" branch samples name the workload and pure_loop, not %" PRIu64,
				seen, known);
	return HWT_OK;
}

static enum hwt_status fail_in(const char *kind, const char *variant, struct hwt_error *err)
{
	hwt_error_prefix(err, "with %s%s: ", kind, variant);
	return HWT_ERR_CORRUPT;
}

/* On a CPU that reaches it. None reaches a TPIU, or a sink that serves only other sources. */
static enum hwt_status check_sink(struct hwt_trial *trial, const char *sink, struct hwt_error *err)
{
	char event[300], argument[16];
	bool is_reached = false;

	snprintf(event, sizeof(event), "cs_etm/@%s/u", sink);
	hwt_idset_each(cpu, &trial->host.online) {
		if (!hwt_etm_unit_exists(&trial->host, (int)cpu) ||
		    !hwt_cs_sink_for(&trial->host, (int)cpu, sink).kind)
			continue;
		is_reached = true;
		snprintf(argument, sizeof(argument), "%d", (int)cpu);
		if (hwt_trial_record_event(trial, event, "--per-thread", argument, err) == HWT_OK &&
		    check_branch_samples(trial, err) == HWT_OK)
			return HWT_OK;
	}
	return is_reached ? fail_in("the sink ", sink, err) : HWT_OK;
}

static enum hwt_status check_hardware_modes(struct hwt_trial *trial, struct hwt_error *err)
{
	struct hwt_buffer sinks HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	char sink[256];

	hwt_host_list(&trial->host, &sinks, HWT_PMUS "%s/sinks",
		      hwt_protocol_name(trial->test->protocol));
	for (struct hwt_cursor rest = hwt_cursor_of(&sinks); hwt_host_next_name(&rest, sink);)
		HWT_TRY(check_sink(trial, sink, err));
	if (hwt_host_permits(&trial->host, HWT_MAY_WATCH_CPUS) &&
	    (hwt_trial_record(trial, "-a", "", err) != HWT_OK ||
	     hwt_check_flow(trial, &pure_loop, err) != HWT_OK)) {
		struct hwt_error why = *err;

		return hwt_fail_for(err, HWT_ERR_CORRUPT, HWT_CAUSE_TEST_OF_ALL_CPUS,
				    "on all CPUs: %s", why.message);
	}
	return HWT_OK;
}

static enum hwt_status test_samples(struct hwt_trial *trial, struct hwt_error *err)
{
	HWT_TRY(hwt_trial_record(trial, "", "", err));
	HWT_TRY(check_branch_samples(trial, err));
	if (hwt_trial_record(trial, "-Se", "", err) != HWT_OK ||
	    check_branch_samples(trial, err) != HWT_OK)
		return fail_in("", "a snapshot", err);
	return trial->is_emulated ? HWT_OK : check_hardware_modes(trial, err);
}

/* ---- Ordinary samples ---- */

static enum hwt_status expect_samples(const struct hwt_trial *trial, const char *second,
				      const char *third, const char *what, struct hwt_error *err)
{
	uint64_t count;

	HWT_TRY(count_own_lines(trial, "\"sym\":\"spin_inner\"", second, third, &count, err));
	if (count < FEWEST_SAMPLES)
		return hwt_fail(err, HWT_ERR_CORRUPT, "only %" PRIu64 " samples have %s", count,
				what);
	return HWT_OK;
}

static enum hwt_status test_names(struct hwt_trial *trial, struct hwt_error *err)
{
	HWT_TRY(hwt_trial_record(trial, "", "", err));
	return expect_samples(trial, NULL, NULL, "the workload's name and function", err);
}

static enum hwt_status test_migration(struct hwt_trial *trial, struct hwt_error *err)
{
	char options[32], arguments[32];
	int cpus[2], count = 0;
	cpu_set_t allowed;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (int cpu = 0; cpu < CPU_SETSIZE && count < 2; cpu++) {
		if (CPU_ISSET(cpu, &allowed))
			cpus[count++] = cpu;
	}
	if (count < 2)
		return hwt_fail(err, HWT_ERR_UNSUPPORTED, "it needs two CPUs");
	snprintf(options, sizeof(options), "-C %d", cpus[0]);
	snprintf(arguments, sizeof(arguments), "%d %d", cpus[1], cpus[0]);
	HWT_TRY(hwt_trial_record(trial, options, arguments, err));
	return expect_samples(trial, NULL, NULL, "the name and function that it got on another CPU",
			      err);
}

static enum hwt_status check_stack(struct hwt_trial *trial, const char *options,
				   struct hwt_error *err)
{
	HWT_TRY(hwt_trial_record(trial, options, "", err));
	return expect_samples(trial, "\"sym\":\"spin_outer\"", "\"sym\":\"main\"",
			      "the stack down to main", err);
}

static enum hwt_status test_frame_pointers(struct hwt_trial *trial, struct hwt_error *err)
{
	return check_stack(trial, "-g", err);
}

static enum hwt_status test_dwarf(struct hwt_trial *trial, struct hwt_error *err)
{
	return check_stack(trial, "--call-graph dwarf -F 1000", err);
}

#define ETM "coresight", HWT_PROTOCOL_CS_ETM
#define PT "intel-pt", HWT_PROTOCOL_INTEL_PT
#define CLOCK "record", HWT_PROTOCOL_NONE, "cpu-clock:u", "spin 1"

const struct hwt_test_case hwt_test_cases[] = {
	{ "ASM Pure Loop", ETM, "cs_etm//u", "loop 1", test_loop },
	{ "Memcpy 16k 10 Threads", ETM, "cs_etm//u", "memcpy 10", test_memcpy },
	{ "Thread Loop 10 Threads - Check TID", ETM, "cs_etm//u", "loop 10", test_loop },
	{ "Thread Loop 2 Threads - Check TID", ETM, "cs_etm//u", "loop 2", test_loop },
	{ "Unroll Loop Thread 10", ETM, "cs_etm//u", "unrolled 10", test_unrolled },
	{ "Trace recording with synthesized samples", ETM, "cs_etm//u", "loop 1", test_samples },

	{ "ASM Pure Loop", PT, "intel_pt//u", "loop 1", test_loop },
	{ "Memcpy 16k 10 Threads", PT, "intel_pt//u", "memcpy 10", test_memcpy },
	{ "Memcpy without return compression", PT, "intel_pt/noretcomp/u", "memcpy 2",
	  test_memcpy },
	{ "Thread Loop 10 Threads - Check TID", PT, "intel_pt//u", "loop 10", test_loop },
	{ "Unroll Loop Thread 10", PT, "intel_pt//u", "unrolled 10", test_unrolled },
	{ "Trace recording with synthesized samples", PT, "intel_pt//u", "loop 1", test_samples },

	{ "Samples name their thread and function", CLOCK, test_names },
	{ "Tracking on all CPUs", CLOCK, test_migration },
	{ "Call graph by frame pointers", CLOCK, test_frame_pointers },
	{ "Call graph by DWARF", CLOCK, test_dwarf },
	{ 0 },
};
