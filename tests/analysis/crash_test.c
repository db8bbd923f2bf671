/*
 * Crashes as perf records them on hardware, where only the trace says what happened. The packets
 * are those that the SDM and Arm's specification give for each fault.
 */
#include <signal.h>

#include "perfdata/termination.h"
#include "tests/support/etm_bytes.h"
#include "tests/support/pt_words.h"

// clang-format off
static const uint8_t x86[] = {
	0x90,                         /* 1000 nop */
	0x89, 0x07,                   /* 1001 mov %eax,(%rdi) */
	0xff, 0xd0,                   /* 1003 call *%rax */
	0x06,                         /* 1005 no instruction */
	0xb8, 0xe7, 0x00, 0x00, 0x00, /* 1006 mov $231,%eax: exit_group */
	0x0f, 0x05,                   /* 100b syscall */
};
static const uint32_t a64[] = { A64_NOP, 0xb9000001 /* str w1, [x0] */, A64_BLR };
// clang-format on

#define NO_CRASH "\"crash\": null"
#define CRASH_IN(tid) "\"crash\": {\"signal\": null, \"pid\": 100, \"tid\": " #tid ","

static void end_thread(int tid)
{
	fixture_record((struct hwt_record){ .type = PERF_RECORD_EXIT, .parent = { 1, 1 } }, 0, tid);
}

/* The fast engine's report stays in `fixture.out`. */
static void expect_report(const char *part)
{
	assert_contains(fixture_run("report --format json --engine reference"), part);
	assert_contains(fixture_run("report --format json --engine fast"), part);
}

static void record_pt(const char *packets, bool traces_kernel)
{
	fixture_new(HWT_PROTOCOL_INTEL_PT, 0);
	fixture.events[FIXTURE_TRACE_EVENT].attr.exclude_kernel = !traces_kernel;
	fixture_begin(x86, sizeof(x86));
	pt_add_trace(packets, (struct fixture_trace){ .per_thread = true });
}

TEST(a_page_fault_that_never_returns_may_be_a_crash)
{
	record_pt(PT_START "pge=1000 fup=1001 pgd", false);
	end_thread(FIXTURE_PID);
	expect_report(CRASH_IN(100));
	assert_contains(fixture.out, "\"ip\": \"0x1001\"");
	assert_contains(fixture.out, "\"inferred\": true, \"from_outside\": null");
	assert_contains(fixture_run("decode --last 1"),
			"a signal from outside would look the same");
}

TEST(a_trace_that_just_stops_is_no_crash)
{
	record_pt(PT_START "pge=1000 fup=1001 pgd", false);
	expect_report(NO_CRASH); /* the process lives on */

	record_pt(PT_START "pge=1000 fup=1000 pgd", false);
	end_thread(FIXTURE_PID);
	expect_report(NO_CRASH); /* a NOP cannot fault */

	record_pt(PT_START "pge=1000 fup=1001 pgd ovf", false);
	end_thread(FIXTURE_PID);
	expect_report(NO_CRASH);

	record_pt(PT_START "pge=1000 fup=1001 pgd pge=1006 pgd", false);
	end_thread(FIXTURE_PID);
	expect_report(NO_CRASH);
}

TEST(a_call_completes_before_its_target_faults)
{
	record_pt(PT_START "pge=1000 tip=414141414141 fup=414141414141 pgd", false);
	end_thread(FIXTURE_PID);
	expect_report("\"target\": \"0x414141414141\"");
	assert_contains(fixture.out, "\"ip\": \"0x1003\"");
	assert_contains(fixture.out, "\"gaps\": 0");
}

static void add_signal(int signal)
{
	const struct hwt_termination end = { FIXTURE_PID, HWT_NONE, HWT_PROCESS_SIGNALLED, signal,
					     .flags = HWT_TERMINATION_OF_COMMAND };
	struct hwt_buffer data HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	fixture_record(hwt_termination_encode(&end, &data), 0, FIXTURE_PID);
}

TEST(with_the_signal_known_an_invalid_instruction_is_found)
{
	record_pt(PT_START "pge=1000 tip=1005 fup=1005 pgd", false);
	add_signal(SIGILL);
	expect_report("\"signal\": \"SIGILL\", \"pid\": 100, \"tid\": 100,");
	assert_contains(fixture.out, "\"ip\": \"0x1005\"");
}

TEST(the_kernels_trace_after_the_fault_is_passed_over)
{
	record_pt(PT_START "pge=1000 fup=1001 tip=ffffffff81000000 pgd", true);
	add_signal(SIGSEGV);
	expect_report("\"ip\": \"0x1001\"");
}

static void switch_thread(int cpu, int tid, uint64_t time, bool is_out)
{
	fixture.time = time;
	fixture_record((struct hwt_record){ .type = PERF_RECORD_SWITCH,
					    .misc = is_out ? PERF_RECORD_MISC_SWITCH_OUT : 0 },
		       cpu, tid);
}

/* Any of them can have faulted, even the one that lost its CPU early. */
TEST(intel_pt_cannot_choose_among_busy_threads)
{
	static const char *const traces[] = {
		"psb tsc=1000 psbend mode=64 pge=1000 tsc=2000 fup=1001 pgd",
		"psb tsc=1000 psbend mode=64 pge=1000 tsc=900000 fup=1001 pgd",
		"psb tsc=1000 psbend mode=64 pge=1000 tsc=905000 fup=1001 pgd",
	};

	fixture_new(HWT_PROTOCOL_INTEL_PT, HWT_PT_CONFIG_TSC);
	fixture.metadata.pt.per_cpu = true;
	fixture_begin(x86, sizeof(x86));
	for (int cpu = 0; cpu < 3; cpu++) {
		if (cpu)
			fixture_record(
				(struct hwt_record){ .type = PERF_RECORD_FORK,
						     .parent = { FIXTURE_PID, FIXTURE_PID } },
				cpu, FIXTURE_PID + cpu);
		switch_thread(cpu, FIXTURE_PID + cpu, fixture.time, false);
	}
	switch_thread(0, FIXTURE_PID, 3000, true);
	switch_thread(0, FIXTURE_PID, 950000, false);
	for (int cpu = 0; cpu < 3; cpu++) {
		pt_add_trace(traces[cpu], (struct fixture_trace){ .cpu = cpu, .idx = cpu });
		end_thread(FIXTURE_PID + cpu);
	}
	expect_report(CRASH_IN(null));
	assert_contains(fixture.out, "\"suspects\": [102, 101, 100]");
}

static void record_etm(struct fixture_trace trace)
{
	fixture_new(HWT_PROTOCOL_CS_ETM, 0);
	fixture_add_cpu(0);
	fixture_begin(a64, sizeof(a64));
	trace.flags = HWT_AUX_FLAG_RAW;
	fixture_trace(trace);
	end_thread(FIXTURE_PID);
}

TEST(an_etm_tells_a_fault_from_an_interrupt)
{
	record_etm(
		(struct fixture_trace){ BYTES(START(0x1000), EXCEPTION(0x0c), ADDRESS(0x1004)) });
	expect_report(CRASH_IN(100));
	assert_contains(fixture.out, "\"ip\": \"0x1004\"");

	record_etm((struct fixture_trace){ BYTES(START(0x1000), IRQ(0x1004)) });
	expect_report(NO_CRASH);
}

/* The second form of the exception packet says that its address is also the branch's target. */
TEST(an_etm_gives_a_bad_target_in_either_form)
{
	record_etm((struct fixture_trace){
		BYTES(START(0x1000), E, ADDRESS(0x4140), EXCEPTION(0x0b), ADDRESS(0x4140)) });
	expect_report("\"target\": \"0x4140\"");

	record_etm((struct fixture_trace){
		BYTES(START(0x1000), E, 0x06, 0x40 | 0x0b << 1, ADDRESS(0x4140)) });
	expect_report("\"target\": \"0x4140\"");
	assert_contains(fixture.out, "\"ip\": \"0x1008\"");
}
