/* Cycle counts: which instruction, function and call each one goes to. */
#include <stdio.h>

#include "tests/support/etm_bytes.h"
#include "tests/support/pt_words.h"

#define FIELDS "-F flags,ip,ipc "

static const char names[] = "1000 10 caller\n1010 10 callee\n";

static const uint8_t x86[] = {
	0x90,			      /* 1000: nop */
	0xe8,	       0x0a, 0, 0, 0, /* 1001: call callee */
	0x75,	       0xf8,	      /* 1006: jne 1000 */
	0x0f,	       0x05,	      /* 1008: syscall */
	[0x10] = 0x90,		      /* 1010: nop */
	0xc3,			      /* 1011: ret */
};

static void record_pt(uint64_t config, const char *words)
{
	fixture_new(HWT_PROTOCOL_INTEL_PT, config);
	fixture_begin(x86, sizeof(x86));
	fixture_file("perf-100.map", names, strlen(names));
	pt_add_trace(words, (struct fixture_trace){ .cpu = 0 });
}

static void expect_in_report(const char *arguments, const char *part)
{
	static const char *const ways[] = { "--engine reference", "--engine fast",
					    "--segment-size 1 -j2" };

	for (size_t i = 0; i < HWT_COUNT(ways); i++) {
		char command[256];

		snprintf(command, sizeof(command), "report --format json %s %s", ways[i],
			 arguments);
		assert_contains(fixture_run(command), part);
	}
}

/* The first call takes 10 cycles and the second 40. 900 pass before tracing starts. */
#define TWO_CALLS \
	PT_START "cyc=900 pge=1000 cyc=10 tnt=T cyc=2 tnt=T cyc=40 tnt=T cyc=3 tnt=N cyc=5 pgd"

TEST(a_cyc_belongs_to_the_first_branch_of_the_next_packet)
{
	record_pt(HWT_PT_CONFIG_CYC, TWO_CALLS);
	fixture_expect(FIELDS, "tr strt 0\ncall 1001\n"
			       "return 1011 \t IPC: 0.40 (4/10)\n"
			       "jcc 1006 \t IPC: 0.50 (1/2)\ncall 1001\n"
			       "return 1011 \t IPC: 0.10 (4/40)\n"
			       "tr end syscall 1008 \t IPC: 0.25 (2/8)\n");
	assert_contains(fixture_run("decode --insn -F ip,ipc"), "jnz 0x1000 \t IPC: 0.33 (1/3)");
	assert_contains(fixture_run("decode --itrace=i5i -F ip,ipc"), "1006 \t IPC: 0.41 (5/12)");
}

TEST(samples_of_cycles_add_up_to_the_whole)
{
	record_pt(HWT_PT_CONFIG_CYC, TWO_CALLS);
	fixture_expect("--itrace=y0 -F period,event,ip",
		       "10 cycles:u: 1011\n2 cycles:u: 1006\n40 cycles:u: 1011\n3 cycles:u: "
		       "1006\n5 cycles:u: 1008\n");
	fixture_expect("--itrace=y5i -F period,ip", "12 1006\n43 1006\n");
	fixture_run("inject --itrace=y5i --strip -o injected");
	fixture_expect_of("auto", "-i injected -F period,event,ip",
			  "12 cycles:u: 1006\n43 cycles:u: 1006\n");
}

TEST(functions_and_calls_get_their_cycles)
{
	record_pt(HWT_PT_CONFIG_CYC, TWO_CALLS);
	expect_in_report("", "\"cycles\": 60, \"ipc\": 0.18, \"cycle_counts\": 5");
	expect_in_report("", "\"instructions\": 4, \"calls\": 2, \"cycles\": 50, \"ipc\": 0.08");
	expect_in_report("--function callee --sort cycles", "\"unit\": \"cycles\"");
	assert_true(strstr(fixture.out, "\"instructions\": 2, \"cycles\": 10,") >
		    strstr(fixture.out, "\"instructions\": 2, \"cycles\": 40,"));
	assert_contains(fixture.out, "\"instructions\": 2, \"cycles\": 40,");
}

/* So many rounds that the path cache takes over, with counts of one, two and three bytes. */
TEST(cached_paths_count_the_same)
{
	struct hwt_buffer words HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	hwt_buffer_text(&words, PT_START "pge=1000");
	for (int round = 0; round < 40; round++)
		hwt_buffer_text(&words, " cyc=10 pad tnt=T cyc=100 mtc=1 cyc=1 tnt=TT tnt=T "
					"cyc=5000 tip=1006 cyc=3 tnt=T");
	hwt_buffer_text(&words, " tnt=TN pgd");
	record_pt(HWT_PT_CONFIG_CYC, hwt_buffer_string(&words));
	expect_in_report("", "\"calls\": 121, \"cycles\": 200400,");
	expect_in_report("", "\"cycles\": 4160, \"ipc\": 0.08");
	assert_contains(fixture_run("annotate callee --format json"),
			"\"cycles\": 200400, \"ipc\": 0.00");
	assert_contains(fixture_run("annotate caller --format json"),
			"\"cycles\": 4160, \"ipc\": 0.01");
}

TEST(cycles_before_a_psb_are_kept_and_those_in_a_gap_are_not)
{
	record_pt(HWT_PT_CONFIG_CYC,
		  PT_START "pge=1000 cyc=10 tnt=T cyc=7 psb mode=64 fup=1006 psbend cyc=2 tnt=T "
			   "cyc=500 ovf cyc=300 fup=1008 cyc=5 pgd");
	expect_in_report("", "\"cycles\": 24,");
	assert_contains(fixture_run("decode " FIELDS), "1006 \t IPC: 0.11 (1/9)");
	assert_contains(fixture.out, "1008 \t IPC: 0.20 (1/5)");
}

TEST(trace_without_counts_refuses_what_needs_them)
{
	static const char *const commands[] = { "decode -F +ipc", "decode --itrace=y",
						"report --function callee --sort cycles" };

	record_pt(0, PT_START "pge=1000 tnt=TN pgd");
	for (size_t i = 0; i < HWT_COUNT(commands); i++) {
		fixture_run(commands[i]);
		assert_int_equal(fixture.status, 2);
		assert_contains(fixture.err, "no cycle counts");
	}
	assert_null(strstr(fixture_run("report"), "cycles"));
}

/* A Trace Info with counting on and a threshold of 4; and Cycle Count's format 1. */
#define SYNC_COUNTING 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80, 0x01, 0x09, 0x01, 4
#define CYCLES(n) 0x0e, (n)-4
#define UNKNOWN_CYCLES 0x0f
#define EE 0xdb

TEST(an_etm_count_belongs_to_the_last_atom_before_it)
{
	static const uint32_t code[] = {
		A64_NOP, A64_BL(12), A64_B(-8), A64_NOP, A64_NOP, A64_RET
	};

	fixture_new(HWT_PROTOCOL_CS_ETM, HWT_ETM_CONFIG_CYCACC);
	fixture_add_cpu(0);
	fixture_begin(code, sizeof(code));
	fixture_file("perf-100.map", names, strlen(names));
	fixture_trace((struct fixture_trace){
		BYTES(SYNC_COUNTING, TRACE_ON, AT(0x1000), E, UNKNOWN_CYCLES, E, ADDRESS(0x1008),
		      CYCLES(20), EE, CYCLES(6),
		      /* This count includes the time in which tracing was off. */
		      TRACE_ON, AT(0x1008), E, CYCLES(99), E, CYCLES(8)),
		.flags = HWT_AUX_FLAG_RAW });
	fixture_expect("--itrace=y0 -F period,ip,ipc",
		       "20 1014 \t IPC: 0.10 (2/20)\n6 1004 \t IPC: 0.50 (3/6)\n8 1004 \t IPC: "
		       "0.25 (2/8)\n");
	assert_contains(fixture_run("decode " FIELDS), "1014 \t IPC: 0.10 (2/20)");
	expect_in_report("", "\"cycles\": 34,");
	expect_in_report("--function callee", "\"instructions\": 2, \"cycles\": 20,");
}
