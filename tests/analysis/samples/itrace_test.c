/* The letters of --itrace, on one small program that is traced with both protocols. */
#include <stdio.h>

#include "tests/support/etm_bytes.h"
#include "tests/support/pt_words.h"

#define NOP4 0x0f, 0x1f, 0x40, 0x00

static const uint32_t a64[] = { A64_NOP, A64_NOP, A64_BL(12), A64_SVC, A64_NOP, A64_NOP, A64_RET };

// clang-format off
static const uint8_t x86[] = {
	NOP4, NOP4,
	0xe8, 0x07, 0x00, 0x00, 0x00, /* 1008 call 1014 */
	0x0f, 0x05, 0x90, NOP4,       /* 100d syscall */
	NOP4, 0xc3,                   /* 1014 nop; ret */
	0xf3, 0x48, 0x0f, 0xae, 0xe0, /* 1019 ptwrite %rax */
	0x0f, 0x05,                   /* 101e syscall */
};
// clang-format on

static void record_pt(const char *text)
{
	fixture_new(HWT_PROTOCOL_INTEL_PT, HWT_PT_CONFIG_TSC);
	fixture_begin(x86, sizeof(x86));
	pt_add_trace(text, (struct fixture_trace){ .per_thread = true });
}

static void expect_of_both(const char *arguments, const char *on_arm, const char *on_intel)
{
	fixture_new(HWT_PROTOCOL_CS_ETM, HWT_ETM_CONFIG_TIMESTAMP);
	fixture_add_cpu(0);
	fixture_begin(a64, sizeof(a64));
	fixture_trace(
		(struct fixture_trace){ BYTES(START(0x1000), E, TIMESTAMP(1000), E, ADDRESS(0x100c),
					      SYSCALL(0x1010), TIMESTAMP(3000)),
					.flags = HWT_AUX_FLAG_RAW });
	fixture_expect(arguments, on_arm);
	record_pt("psb tsc=1000 psbend mode=64 pge=1000 tsc=3000 tnt=T pgd");
	fixture_expect(arguments, on_intel);
}

TEST(a_period_may_be_shorter_than_a_range)
{
	expect_of_both("--itrace=i1i -F ip", "1000\n1004\n1008\n1014\n1018\n100c\n",
		       "1000\n1004\n1008\n1014\n1018\n100d\n");
	expect_of_both("--itrace=i2i -F period,ip", "2 1004\n2 1014\n2 100c\n",
		       "2 1004\n2 1014\n2 100d\n");
}

TEST(a_period_may_be_a_time)
{
	const char *expected = "0.000001000: 1000\n0.000003000: 1014\n";

	expect_of_both("--itrace=i1us --ns -F time,ip", expected, expected);
}

TEST(calls_returns_and_skipping)
{
	expect_of_both("--itrace=c -F flags", "call\ntr end syscall\n", "call\ntr end syscall\n");
	expect_of_both("--itrace=r -F flags", "tr strt\nreturn\n", "tr strt\nreturn\n");
	expect_of_both("--itrace=bs3 -F flags", "tr end syscall\n", "tr end syscall\n");
}

TEST(call_stacks_and_last_branches)
{
	expect_of_both("--itrace=i4ig -F ip", "\t 1014\n\t 100c\n", "\t 1014\n\t 100d\n");
	expect_of_both("--itrace=i6il -F brstack", "0x1018/0x100c/-/-/-/0 0x1008/0x1014/-/-/-/0\n",
		       "0x1018/0x100d/-/-/-/0 0x1008/0x1014/-/-/-/0\n");
}

static void record_ete_with_instrumentation(void)
{
	fixture_new(HWT_PROTOCOL_CS_ETM, 0);
	fixture_add_cpu(0)->kind = HWT_ETM_ETE;
	fixture_begin(a64, sizeof(a64));
	fixture_trace((struct fixture_trace){ BYTES(START(0x1000), E, 0x09, 0, LE32(255), LE32(0)),
					      .flags = HWT_AUX_FLAG_RAW });
}

TEST(ptwrite_on_both_protocols)
{
	record_pt(PT_START "pge=1019 ptw=255 pgd");
	fixture_expect("--itrace=w -F event,synth,ip", "ptwrite:u: IP: 0 payload: 0xff 1019\n");

	record_ete_with_instrumentation();
	fixture_expect("--itrace=w -F event,synth", "ptwrite:u: IP: 0 payload: 0xff\n");
}

/* `payloads` are bytes of the Perfetto file, in hex. */
static void expect_timelines(const char *chrome, const char *payloads)
{
	const char *engines[] = { "fast", "reference" };
	char command[512];

	for (size_t i = 0; i < HWT_COUNT(engines); i++) {
		snprintf(command, sizeof(command), "export --format chrome -o - --engine %s",
			 engines[i]);
		assert_contains(fixture_run(command), chrome);
	}
	fixture_run("export --format perfetto -o timeline");
	snprintf(command, sizeof(command), "od -An -v -tx1 timeline | tr -d '\\n' | grep -q '%s'",
		 payloads);
	assert_int_equal(fixture_shell(command), 0);
}

TEST(ptwrite_on_timelines)
{
	const char *event =
		"\"name\":\"ptwrite: 0xff\",\"s\":\"t\",\"args\":{\"payload\":\"0xff\"}}";
	const char *annotation =
		"52 07 70 61 79 6c 6f 61 64 18 ff 01"; /* name "payload", uint 255 */

	record_pt(PT_START "pge=1019 ptw=255 pgd");
	expect_timelines(event, annotation);

	fixture_new(HWT_PROTOCOL_INTEL_PT,
		    HWT_PT_CONFIG_PT | HWT_PT_CONFIG_BRANCH | HWT_PT_CONFIG_PTW);
	fixture_begin(x86, sizeof(x86));
	pt_add_trace(PT_START "pge=1019 ptw=255 pgd", (struct fixture_trace){ .per_thread = true });
	expect_timelines(event, annotation);

	record_ete_with_instrumentation();
	expect_timelines(event, annotation);
}

TEST(transactions)
{
	record_pt(PT_START "pge=1000 tsx=1 fup=1004 tsx=0 fup=1008 tsx=1 fup=1014 tsx=2 fup=1018 "
			   "tip=100d pgd");
	fixture_expect("--itrace=x -F synth,ip",
		       "begin 1004\ncommit 1008\nbegin 1014\nabort 1018\n");
}

TEST(power_events)
{
	record_pt("psb cbr=20 psbend mode=64 pge=100d pgd mwait=32 cbr=20 cbr=8");
	fixture_expect("--itrace=p -F event,synth", "psb:u: psb offs: 0\ncbr:u: cbr: 20\nmwait:u: "
						    "hints: 0x20 extensions: 0\ncbr:u: cbr: 8\n");
}

TEST(other_letters_are_refused)
{
	record_pt(PT_START "pge=100d pgd");
	fixture_run("decode --itrace=bo");
	assert_int_equal(fixture.status, 2);
	assert_contains(fixture.err, "no letter 'o'");
}
