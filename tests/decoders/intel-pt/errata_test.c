/* The packets that Intel's specification updates describe, with the flow that really ran. */
#include "tests/support/pt_words.h"

#define FLOW "-F flags,ip,addr --cpu-model "
#define BROADWELL "6/61/4"
#define SKYLAKE "6/94/3"
#define APOLLO_LAKE "6/92/9"

// clang-format off
static const uint8_t code[] = {
	0x90,                         /* 1000 nop */
	0x74, 0x03,                   /* 1001 je 1006 */
	0x90,                         /* 1003 nop */
	0x0f, 0x05,                   /* 1004 syscall */
	0xff, 0xe0,                   /* 1006 jmp *%rax */
	0x90, 0x0f, 0x01, 0xc3,       /* 1008 nop; vmresume */
	0xe9, 0x00, 0x00, 0x00, 0x00, /* 100c jmp 1011 */
	0x0f, 0x05,                   /* 1011 syscall */
};
// clang-format on

static void record(const char *filter, const char *text)
{
	fixture_new(HWT_PROTOCOL_INTEL_PT, 0);
	fixture.metadata.pt.filter = filter;
	fixture_begin(code, sizeof(code));
	pt_add_trace(text, (struct fixture_trace){ .per_thread = true });
}

TEST(bdm64_a_branch_before_an_abort_may_be_wrong)
{
	record(NULL, PT_START "pge=1000 tsx=1 fup=1001 tnt=T tsx=2 fup=1003 tip=1011 pgd");
	fixture_expect(FLOW BROADWELL, "tr strt 0 => 1000\njcc (x) 1001 => 1006\n"
				       "tx abrt 1003 => 1011\ntr end syscall 1011 => 0\n");
	fixture_run("report --strict --cpu-model " SKYLAKE);
	assert_int_equal(fixture.status, 1);
}

TEST(bdm70_a_psb_may_have_a_fup_before_tracing_starts)
{
	record(NULL, "psb mode=64 fup=1000 psbend mode=64 pge=1011 pgd");
	fixture_expect(FLOW BROADWELL, "tr strt 0 => 1011\ntr end syscall 1011 => 0\n");
}

TEST(skd007_an_overflow_may_cut_a_cyc_short)
{
	const uint8_t first_of_long_cyc = 0x07;
	uint8_t bytes[128];
	size_t size = pt_assemble(PT_START "pge=1000 tnt=N", bytes, sizeof(bytes));

	bytes[size++] = first_of_long_cyc;
	size += pt_assemble("ovf fup=1011 pgd", bytes + size, sizeof(bytes) - size);
	fixture_new(HWT_PROTOCOL_INTEL_PT, 0);
	fixture_begin(code, sizeof(code));
	fixture_trace((struct fixture_trace){ bytes, size, .per_thread = true });
	fixture_expect(FLOW SKYLAKE,
		       "tr strt 0 => 1000\ngap 7\ntr strt 0 => 1011\ntr end syscall 1011 => 0\n");
}

TEST(skd010_an_overflow_may_lack_its_fup)
{
	record(NULL, PT_START "pge=1000 ovf tnt=T tip=1011 pgd");
	fixture_expect(FLOW SKYLAKE,
		       "tr strt 0 => 1000\ngap 7\ntr strt 0 => 1011\ntr end syscall 1011 => 0\n");
}

TEST(skd022_a_vm_entry_may_look_like_an_interrupt)
{
	record(NULL, PT_START "pge=1008 fup=1009 pgd");
	fixture_expect(FLOW SKYLAKE, "tr strt 0 => 1008\ntr end iret 1009 => 0\n");
	fixture_expect(FLOW BROADWELL, "tr strt 0 => 1008\ntr end async 1009 => 0\n");
}

TEST(skl014_a_jump_out_of_a_filter_may_not_name_its_target)
{
	record("filter 0x1000/0x11", PT_START "pge=100c pgd");
	fixture_expect(FLOW SKYLAKE, "tr strt 0 => 100c\ntr end 100c => 0\n");
}

TEST(apl12_an_overflow_may_have_a_fup_though_tracing_is_off)
{
	record(NULL, PT_START "pge=1000 ovf fup=1003 pge=1011 pgd");
	fixture_expect(FLOW APOLLO_LAKE,
		       "tr strt 0 => 1000\ngap 7\ntr strt 0 => 1011\ntr end syscall 1011 => 0\n");
}
