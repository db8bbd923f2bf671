/* The packets that Intel's specification updates describe, with the flow that really ran. */
#include "tests/support/pt_case.h"

#define FLOW "-F flags,ip,addr --cpu-model "
#define BROADWELL "6/61/4"
#define SKYLAKE "6/94/3"
#define APOLLO_LAKE "6/92/9"
#define ALDER_LAKE "6/151"
#define SAPPHIRE_RAPIDS "6/143/8"

// clang-format off

#define LOOP "lost: 90  dec: ff c9  jnz: 75 <dec  last: 90  end: f4"

TEST(bdm64_a_branch_before_an_abort_may_be_wrong)
{
	pt_expect((struct pt_case){
		.code = "first: 90  jz: 74 <wrong  right: 90  end: f4  wrong: ff e0  fallback: 0f 05",
		.packets = PT_START "pge=first tsx=1 fup=jz tnt=T tsx=2 fup=right tip=fallback pgd",
		.flow = "first jz fallback",
		.cpu = BROADWELL });
	fixture_expect(FLOW BROADWELL, "tr strt 0 => 1000\njcc (x) 1001 => 1005\n"
				       "tx abrt 1003 => 1007\ntr end syscall 1007 => 0\n");
	fixture_run("report --strict --cpu-model " SKYLAKE);
	assert_int_equal(fixture.status, 1);
}

TEST(bdm70_a_psb_may_have_a_fup_before_tracing_starts)
{
	struct pt_case c = {
		.code = LOOP,
		.packets = "psb mode=64 fup=lost psbend mode=64 pge=last fup=end pgd",
		.flow = "last" };

	pt_expect(c);
	c.cpu = BROADWELL;
	pt_expect(c);
}

TEST(skd007_an_overflow_may_cut_a_cyc_short)
{
	/* 07 is the first byte of a longer CYC. The padding lets the path cache get that far. */
	pt_expect((struct pt_case){
		.code = LOOP,
		.packets = PT_START "pge=dec tnt=T raw=07 ovf fup=last fup=end pgd raw=0000000000000000",
		.flow = "dec jnz [overflow] last",
		.cpu = SKYLAKE });
}

TEST(skd007_may_also_end_a_psb)
{
	pt_expect((struct pt_case){
		.code = LOOP,
		.packets = "psb mode=64 fup=lost raw=07 ovf fup=dec tnt=N fup=end pgd",
		.flow = "[overflow] dec jnz last",
		.cpu = SKYLAKE });
}

TEST(skd010_an_overflow_may_lack_its_fup)
{
	pt_expect((struct pt_case){
		.code = LOOP,
		.packets = PT_START "pge=lost ovf tnt=T tip=last fup=end pgd "
			   "pge=lost ovf tsx=1 fup=dec tnt=N fup=end pgd",
		.flow = "[overflow] last [overflow] dec jnz last",
		.cpu = SKYLAKE });
}

TEST(skd022_a_vm_entry_may_look_like_an_interrupt)
{
	static const char *const cpus[] = { SKYLAKE, SAPPHIRE_RAPIDS, "18/3", "19/1" };
	struct pt_case c = {
		.code = "load: 48 8b 00  vmresume: 0f 01 c3",
		.packets = PT_START "pge=load fup=vmresume pgd",
		.flow = "load vmresume" };

	for (size_t i = 0; i < HWT_COUNT(cpus); i++) {
		c.cpu = cpus[i];
		pt_expect(c);
	}
	fixture_expect(FLOW SKYLAKE, "tr strt 0 => 1000\ntr end iret 1003 => 0\n");
	fixture_expect(FLOW BROADWELL, "tr strt 0 => 1000\ntr end async 1003 => 0\n");
}

TEST(skl014_a_jump_out_of_a_filter_may_not_name_its_target)
{
	pt_expect((struct pt_case){
		.code = "inside: eb <jump  jump: e9 <<outside  outside: 0f 05",
		.packets = PT_START "pge=inside pgd",
		.flow = "inside jump",
		.filter = "filter 0x1000/7",
		.cpu = SKYLAKE });
}

TEST(skz84_a_guests_tma_may_be_corrupt_and_have_a_stray_byte)
{
	/* The stray byte is also a TNT. */
	pt_expect((struct pt_case){
		.code = LOOP,
		.packets = "psb mode=64 fup=dec tsc=5000 raw=0273112233445506 psbend tnt=T "
			   "psb tsc=6000 raw=0273112200440306 mode=64 fup=dec psbend tnt=N fup=end pgd",
		.flow = "dec jnz dec jnz last",
		.cpu = SAPPHIRE_RAPIDS });
	assert_contains(fixture_run("dump"), "corrupt (erratum SKZ84)");
}

TEST(apl11_an_overflow_may_have_a_tip_pgd_after_it)
{
	pt_expect((struct pt_case){
		.code = LOOP,
		.packets = PT_START "pge=lost ovf pgd=dec pge=last fup=end pgd",
		.flow = "[overflow] last",
		.cpu = ALDER_LAKE });
}

TEST(apl12_an_overflow_may_have_a_fup_though_tracing_is_off)
{
	pt_expect((struct pt_case){
		.code = LOOP,
		.packets = PT_START "pge=lost ovf fup=lost exstop.ip fup=jnz pge=last fup=end pgd "
			   "pge=lost ovf fup=lost " PT_START "pge=last fup=end pgd",
		.flow = "[overflow] last [overflow] last",
		.cpu = APOLLO_LAKE });
}

TEST(the_fup_of_an_int_may_name_the_next_instruction)
{
	pt_expect((struct pt_case){
		.code = "first: 90  int: cd 80  last: 90  end: f4",
		.packets = PT_START "pge=first fup=last pgd pge=last fup=end pgd",
		.flow = "first last",
		.libipt_flow = "first [library_defect] last",
		.cpu = APOLLO_LAKE });
}

// clang-format on
