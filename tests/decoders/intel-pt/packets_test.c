/* Each kind of packet and each rule that binds one, with the flow that the SDM gives for it. */
#include <stdio.h>

#include "tests/support/pt_case.h"

/* One field of a case to a line reads best. */
// clang-format off

#define LOOP "load: 8b 07  dec: ff c9  jnz: 75 <load  jump: ff e0  last: 90  end: f4"

/* ---- Event Trace ---- */

TEST(a_fup_after_mode_exec_only_says_where_the_interrupt_flag_changed)
{
	pt_expect((struct pt_case){
		.code = "cli: fa  call: ff d0  sti: fb  end: f4  leaf: 90  ret: c3",
		.packets = "psb psbend if.set pge=cli if.clear fup=cli tip=leaf tnt=T "
			   "if.set fup=sti fup=end pgd",
		.flow = "cli call leaf ret sti" });
}

TEST(an_interrupt_keeps_its_fup_under_event_trace)
{
	/* A page fault, which clears the interrupt flag, and its IRET. */
	pt_expect((struct pt_case){
		.code = "first: 90  load: 8b 07  end: f4  handler: 90  iret: 48 cf",
		.packets = PT_START "pge=first evd=00aa0bf00000000000 cfe=010e fup=load if.clear "
			   "tip=handler cfe=0200 if.set tip=load fup=end pgd",
		.flow = "first handler iret load" });
}

TEST(a_cfe_with_its_ip_bit_takes_the_next_fup)
{
	/* An IRET, and then a type that is still reserved. */
	pt_expect((struct pt_case){
		.code = "first: 90  iret: 48 cf  back: 90  jump: ff e0  last: 90  end: f4",
		.packets = PT_START "pge=first cfe=8200 fup=iret tip=back cfe=9f00 fup=jump tip=last "
			   "fup=end pgd",
		.flow = "first iret back jump last" });
}

TEST(events_in_code_that_is_filtered_out_do_not_start_the_flow)
{
	pt_expect((struct pt_case){
		.code = LOOP,
		.packets = "psb psbend if.clear fup=load cfe=8120 fup=dec exstop.ip fup=jnz "
			   "trig=c0010000 fup=jump ptw.ip=1 fup=jump mode=64 pge=last fup=end pgd",
		.flow = "last" });
}

/* ---- Triggers, blocks, power and maintenance ---- */

TEST(trig_leaves_the_flow_alone_in_each_of_its_forms)
{
	/* Plain; with a count that looks like packets; with a FUP. */
	pt_expect((struct pt_case){
		.code = LOOP,
		.packets = PT_START "pge=load trig=2001 tnt=T trig=40020606 tnt=N trig=c0040000 "
			   "fup=jump tip=last fup=end pgd",
		.flow = "load dec jnz load dec jnz jump last" });
}

TEST(the_items_of_a_pebs_record_are_no_tnts)
{
	/* Blocks of 8-byte and 4-byte items. The TNT after them has an item's first byte. */
	pt_expect((struct pt_case){
		.code = LOOP,
		.packets = PT_START "pge=load tnt=T bbp=04 bip=040606060606060606 "
			   "bip=0c0d0d0d0d0d0d0d0d bbp=81 bip=1406060606 bep.ip fup=dec tnt=TN "
			   "tip=last fup=end pgd",
		.flow = "load dec jnz load dec jnz load dec jnz jump last" });
}

TEST(a_block_goes_on_after_a_power_event_and_its_fup)
{
	pt_expect((struct pt_case){
		.code = LOOP,
		.packets = PT_START "pge=load bbp=84 bip=0406060606 exstop.ip fup=dec pwre=1 pwrx=1 "
			   "bip=0c06060606 bep tnt=N tip=last fup=end pgd",
		.flow = "load dec jnz jump last" });
}

TEST(an_overflow_ends_a_block)
{
	pt_expect((struct pt_case){
		.code = LOOP,
		.packets = PT_START "pge=load bbp=04 bip=040000000000000000 ovf fup=dec tnt=N tip=last "
			   "fup=end pgd",
		.flow = "[overflow] dec jnz jump last" });
}

TEST(a_core_may_sleep_while_tracing_is_on_or_off)
{
	pt_expect((struct pt_case){
		.code = "mwait: 0f 01 c9  call: ff d0  back: 90  end: f4",
		.packets = PT_START "pge=mwait mwait=32 pwre=2 exstop.ip fup=mwait pwrx=2 pgd=9000 "
			   "mwait=32 pwre=2 exstop pwrx=2 pge=back fup=end pgd",
		.flow = "mwait call back" });
}

TEST(mnt_may_come_anywhere)
{
	pt_expect((struct pt_case){
		.code = LOOP,
		.packets = "psb mnt=1 mode=64 fup=load psbend mnt=2 tnt=T ovf mnt=3 fup=last fup=end "
			   "mnt=4 pgd",
		.flow = "load dec jnz [overflow] last" });
}

TEST(each_ptw_is_one_ptwrite_even_in_a_loop_with_no_other_packets)
{
	pt_expect((struct pt_case){
		.code = "ptwrite: f3 0f ae e7  jump: eb <ptwrite",
		.packets = PT_START "pge=ptwrite ptw=1 ptw.ip=2 fup=ptwrite ptw=3 fup=jump pgd",
		.flow = "ptwrite jump ptwrite jump ptwrite" });
}

/* ---- The ways in which tracing turns off ---- */

#define FUNCTION "test: 85 ff  jz: 74 <ret  neg: f7 df  ret: c3"

TEST(a_tip_pgd_with_no_address_binds_to_a_return)
{
	struct pt_case c = {
		.code = FUNCTION,
		.packets = PT_START "pge=test tnt=N pgd pge=neg fup=ret pgd",
		.flow = "test jz neg ret neg" };

	pt_expect(c);
	c.traces_kernel = true;
	c.libipt_flow = "test jz neg [library_defect] neg";
	pt_expect(c);
}

TEST(a_tip_pgd_with_no_address_binds_to_a_conditional_branch)
{
	pt_expect((struct pt_case){
		.code = FUNCTION,
		.packets = PT_START "pge=test pgd stop",
		.flow = "test jz",
		.libipt_flow = "test [library_defect]" });
	assert_contains(fixture_run("decode -F flags"), "tr end  jcc");
}

TEST(a_tip_pgd_names_where_a_conditional_branch_went)
{
	pt_expect((struct pt_case){
		.code = FUNCTION,
		.packets = PT_START "pge=test pgd=ret pge=test pgd=neg pge=test pgd=9000",
		.flow = "test jz test jz [trace_and_code_disagree]" });
}

TEST(a_tip_pgd_passes_direct_branches_to_other_places)
{
	pt_expect((struct pt_case){
		.code = "jump: eb <call  never: f4  call: e8 <<out  syscall: 0f 05  out: eb <syscall",
		.packets = PT_START "pge=jump pgd=out pge=jump pgd",
		.flow = "jump call jump call out syscall" });
}

#define SWITCH "load: 48 8b 07  mov1: 0f 22 d8  pop: 5f  mov2: 41 0f 22 d8  sysret: 48 0f 07"

TEST(a_mov_to_cr3_ends_the_trace_unless_it_has_a_pip)
{
	pt_expect((struct pt_case){
		.code = SWITCH,
		.packets = PT_START "pge=load pgd pge=load pip pgd pge=load pip pip pgd",
		.flow = "load mov1 load mov1 pop mov2 load mov1 pop mov2 sysret",
		.libipt_flow = "load mov1 load mov1 pop [library_defect] load mov1 pop mov2 sysret",
		.traces_kernel = true });
}

TEST(a_mov_to_cr3_may_leave_an_address_filter)
{
	pt_expect((struct pt_case){
		.code = SWITCH,
		.packets = PT_START "pge=load pip pgd=pop",
		.flow = "load mov1",
		.libipt_flow = "load [library_defect]",
		.traces_kernel = true });
}

TEST(trace_of_the_kernel_alone_ends_at_the_return_to_user_space)
{
	pt_expect((struct pt_case){
		.code = SWITCH,
		.packets = PT_START "pge=load pgd",
		.flow = "load mov1 pop mov2 sysret",
		.traces_kernel = true, .excludes_user = true });
}

TEST(an_smi_or_a_wrmsr_ends_the_trace_at_its_fup)
{
	pt_expect((struct pt_case){
		.code = "first: 90  second: 90  wrmsr: 0f 30",
		.packets = PT_START "pge=first cfe=0300 fup=second pgd cfe=0400 pge=second fup=wrmsr pgd",
		.flow = "first second" });
}

/* ---- Deferred TIPs, returns and modes ---- */

TEST(tips_may_follow_the_bits_of_later_branches)
{
	pt_expect((struct pt_case){
		.code = "call: ff d0  end: f4  jump: ff e1  dec: ff c9  jnz: 75 <dec  ret: c3",
		.packets = PT_START "pge=call tnt=TNT tip=jump tip=dec fup=end pgd",
		.flow = "call jump dec jnz dec jnz ret" });
}

TEST(a_return_that_is_not_compressed_pops_the_return_stack_too)
{
	pt_expect((struct pt_case){
		.code = "main: e8 <<outer  done: 90  end: f4  outer: e8 <<inner  skipped: 90  ret1: c3 "
			"inner: c3",
		.packets = PT_START "pge=main tip=ret1 tnt=T fup=end pgd",
		.flow = "main outer inner ret1 done",
		.libipt_flow = "main outer inner [library_defect]" });
}

TEST(far_branches_and_interrupts_change_the_mode)
{
	/* Each of these is read differently in the other modes. */
	pt_expect((struct pt_case){
		.code = "mov16: b8 01 00  ljmp: ea 00 00 08 00  inc32: 40  jz32: 74 00  hlt: f4 "
			"mov64: 48 89 c3  iret: 48 cf  mov32: b8 01 00 00 00  lret: cb  last16: b8 01 00  end: f4",
		.packets = "psb psbend mode=16 pge=mov16 mode=32 tip=inc32 tnt=T psb mode=32 fup=hlt psbend "
			   "fup=hlt mode=64 tip=mov64 mode=32 tip=mov32 mode=16 tip=last16 fup=end pgd",
		.flow = "mov16 ljmp inc32 jz32 mov64 iret mov32 lret last16" });
}

TEST(a_psb_that_contradicts_the_mode_is_a_gap)
{
	pt_expect((struct pt_case){
		.code = LOOP,
		.packets = PT_START "pge=load tnt=N psb mode=32 fup=jump psbend tip=last fup=end pgd",
		.flow = "load dec jnz [trace_and_code_disagree] jump last" });
}

TEST(fred_and_apx_branches_take_a_tip)
{
	pt_expect((struct pt_case){
		.code = "first: 90  eretu: f3 0f 01 ca  jmpabs: d5 00 a1 00 00 00 00 00 00 00 00 "
			"call: d5 10 ff d1  last: 90  end: f4",
		.packets = PT_START "pge=first tip=jmpabs tip=call tip=last fup=end pgd",
		.flow = "first eretu jmpabs call last",
		.libipt_flow = "first [library_defect] [library_defect] [library_defect] last" });
}

/* ---- Loss and damage ---- */

TEST(decoding_resumes_at_any_fup)
{
	static const char *const binders[] = { "if.clear", "exstop.ip", "bbp=04 bep.ip", "cfe=8200",
					       "trig=c0010000", "tsx=0", "ptw.ip=7" };
	char packets[128];

	for (size_t i = 0; i < HWT_COUNT(binders); i++) {
		snprintf(packets, sizeof(packets),
			 PT_START "pge=jump tip=9000 tnt=NT %s fup=ptwrite tnt=N fup=end pgd", binders[i]);
		pt_expect((struct pt_case){
			.code = "jump: ff e0  ptwrite: f3 0f ae e7  jnz: 75 <ptwrite  end: f4",
			.packets = packets,
			.flow = "jump [no_mapping] ptwrite jnz" });
	}
}

TEST(a_fup_that_the_flow_cannot_reach_is_a_gap)
{
	pt_expect((struct pt_case){
		.code = LOOP,
		.packets = PT_START "pge=load exstop.ip fup=last fup=end pgd",
		.flow = "[trace_and_code_disagree] last" });
}

TEST(a_fup_shows_what_ran_before_an_overflow)
{
	pt_expect((struct pt_case){
		.code = LOOP,
		.packets = PT_START "pge=load fup=jnz ovf fup=last fup=end pgd",
		.flow = "load dec [overflow] last" });
}

TEST(an_overflow_may_cut_a_psb_short_of_its_fup)
{
	pt_expect((struct pt_case){
		.code = LOOP,
		.packets = PT_START "pge=load tnt=T psb ovf fup=last fup=end pgd",
		.flow = "load dec jnz [overflow] last" });
}

TEST(the_mode_outlasts_a_psb_that_an_overflow_cuts_short)
{
	pt_expect((struct pt_case){
		.code = "first: 40  second: 40  third: 40  end: f4",
		.packets = "psb psbend mode=32 pge=first psb fup=second ovf fup=third fup=end pgd",
		.flow = "first [overflow] third",
		.traces_kernel = true });
}

TEST(an_interrupt_that_lacks_its_tip_is_damage)
{
	pt_expect((struct pt_case){
		.code = LOOP,
		.packets = PT_START "pge=load fup=dec tnt=T " PT_START "pge=last fup=end pgd",
		.flow = "[bad_packet] last" });
}

TEST(an_unknown_packet_is_shown_with_its_bytes)
{
	static const char *const cases[][2] = {
		{ PT_START "pge=load tnt=T raw=0511", "(05 11" },
		{ PT_START "pge=load tnt=T raw=02d322", "(02 d3 22" },
		{ PT_START "pge=load tnt=T raw=9940", "(99 40" },
		{ PT_START "pge=load tnt=T psb raw=02c399 psbend", "(02 c3 99" },
	};
	char packets[128];

	for (size_t i = 0; i < HWT_COUNT(cases); i++) {
		snprintf(packets, sizeof(packets), "%s " PT_START "pge=last fup=end pgd", cases[i][0]);
		pt_expect((struct pt_case){
			.code = LOOP, .packets = packets, .flow = "load dec jnz [unknown_packet] last" });
		assert_contains(fixture.err, cases[i][1]);
	}
}

TEST(dump_lists_every_packet)
{
	static const char *const lines[][2] = {
		{ "MODE.Exec", "64 IF" }, { "EVD", "0xf00baa PFA" }, { "CFE", "0xe01 INTR vector 14" },
		{ "CFE", "0x82 IRET IP" }, { "TRIG", "TRBV 0x5 ICNT 258 MULT" },
		{ "BBP", "type 0x4, items of 4 bytes" }, { "BIP", "ID 1 value 0x4030201" },
		{ "BEP", "IP" }, { "TNT", "TN" }, { "PIP", "0x201 NR" }, { "BAD", "unknown opcode" },
	};

	fixture_new(HWT_PROTOCOL_INTEL_PT, 0);
	fixture_begin("", 1);
	pt_add_trace("if.set evd=00aa0bf00000000000 cfe=010e cfe=8200 trig=60050201 bbp=84 "
		     "bip=0c01020304 bep.ip tnt=TN pip.nr raw=05",
		     (struct fixture_trace){ .per_thread = true });

	char *rest = strstr(fixture_run("dump"), lines[0][0]);
	for (size_t i = 0; i < HWT_COUNT(lines); i++) {
		const char *line = strsep(&rest, "\n");

		assert_non_null(line);
		assert_contains(line, lines[i][0]);
		assert_contains(line, lines[i][1]);
	}
}

// clang-format on
