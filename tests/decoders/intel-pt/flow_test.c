/* Packets from libipt's encoder, with the flow and the times that the SDM says they must give. */
#include <stdio.h>

#include "decoders/intel-pt/intel_pt.h"
#include "tests/support/pt_words.h"

#define FLOW "-F flags,ip,addr"

// clang-format off
static const uint8_t code[] = {
	0x90,                         /* 1000 nop */
	0x74, 0x01,                   /* 1001 je 1004 */
	0x90,                         /* 1003 nop */
	0xe8, 0x07, 0x00, 0x00, 0x00, /* 1004 call 1010 */
	0xff, 0xd0,                   /* 1009 call *%rax */
	0x90,                         /* 100b nop */
	0x0f, 0x05,                   /* 100c syscall */
	0xeb, 0xf0,                   /* 100e jmp 1000 */
	0x90, 0x90, 0xc3,             /* 1010 nop; nop; ret */
	0xeb, 0xfe,                   /* 1013 jmp 1013 */
	0xe8, 0x00, 0x00, 0x00, 0x00, /* 1015 call 101a */
	0xc3,                         /* 101a ret */
	0xff, 0x28,                   /* 101b ljmp *(%rax) */
	0x40, 0x40, 0xcb,             /* 101d in 32-bit mode: inc; inc; lret */
};
// clang-format on

static void record(const char *text)
{
	fixture_new(HWT_PROTOCOL_INTEL_PT, 0);
	fixture_begin(code, sizeof(code));
	pt_add_trace(text, (struct fixture_trace){ .per_thread = true });
}

TEST(branches_and_compressed_returns)
{
	record(PT_START "pge=1000 tnt=TT tip=1010 tnt=T pgd");
	fixture_expect(
		FLOW,
		"tr strt 0 => 1000\njcc 1001 => 1004\ncall 1004 => 1010\nreturn 1012 => 1009\n"
		"call 1009 => 1010\nreturn 1012 => 100b\ntr end syscall 100c => 0\n");
	fixture_expect_instructions(12, 6, 0);
}

TEST(a_tip_may_be_deferred_behind_a_long_tnt)
{
	record(PT_START "pge=1000 tnt=NTNTNTTT tip=1000 tip=1000 tip=1000 tip=100b pgd");
	fixture_expect_instructions(33, 14, 0);
}

TEST(a_call_to_the_next_instruction_is_not_on_the_return_stack)
{
	record(PT_START "pge=1009 tip=1015 tnt=T pgd");
	fixture_expect(FLOW, "tr strt 0 => 1009\ncall 1009 => 1015\ncall 1015 => 101a\nreturn 101a "
			     "=> 100b\ntr end syscall 100c => 0\n");
}

TEST(the_return_stack_outlasts_an_interrupt)
{
	record(PT_START "pge=1004 fup=1011 pgd pge=1011 tnt=T fup=1009 pgd");
	fixture_expect(FLOW, "tr strt 0 => 1004\ncall 1004 => 1010\ntr end async 1011 => 0\n"
			     "tr strt 0 => 1011\nreturn 1012 => 1009\ntr end async 1009 => 0\n");
	fixture_expect_instructions(4, 2, 0);
}

TEST(a_psb_may_fall_inside_a_block)
{
	record(PT_START "pge=1000 tnt=T psb mode=64 fup=1011 psbend tip=100b psb mode=64 fup=100c "
			"psbend pgd");
	fixture_expect(FLOW, "tr strt 0 => 1000\njcc 1001 => 1004\ncall 1004 => 1010\nreturn 1012 "
			     "=> 100b\ntr end syscall 100c => 0\n");
	fixture_expect_instructions(8, 4, 0);
}

TEST(traced_interrupts_filters_and_other_fups)
{
	record(PT_START "pge=1000 exstop.ip fup=1000 fup=1001 tip=1004 pgd=1010");
	fixture_expect(FLOW, "tr strt 0 => 1000\nhw int 1001 => 1004\ntr end call 1004 => 1010\n");
	fixture_expect_instructions(2, 1, 0);
}

TEST(transactions_are_marked)
{
	record(PT_START "pge=1000 tsx=1 fup=1001 tnt=T tsx=2 fup=1011 tip=100b pgd");
	fixture_expect(FLOW, "tr strt 0 => 1000\njcc (x) 1001 => 1004\ncall (x) 1004 => 1010\ntx "
			     "abrt 1011 => 100b\ntr end syscall 100c => 0\n");
}

TEST(decoding_goes_on_after_an_overflow)
{
	record(PT_START "pge=1000 tnt=T ovf fup=100b pgd pge=1000 ovf pge=100b pgd");
	fixture_expect(FLOW,
		       "tr strt 0 => 1000\njcc 1001 => 1004\ngap 7\ntr strt 0 => 100b\ntr end "
		       "syscall 100c => 0\n"
		       "tr strt 0 => 1000\ngap 7\ntr strt 0 => 100b\ntr end syscall 100c => 0\n");
	assert_contains(fixture.err, "2 gaps: overflow");
}

TEST(missing_code_is_one_gap_even_across_a_cut)
{
	record(PT_START
	       "pge=1009 tip=8000 tnt=TN pgd psb psbend mode=64 pge=8100 tnt=T psb mode=64 "
	       "fup=8200 psbend tip=100b pgd");
	fixture_expect(FLOW, "tr strt 0 => 1009\ncall 1009 => 8000\ngap 5\ntr strt 0 => 100b\ntr "
			     "end syscall 100c => 0\n");
	fixture_expect_instructions(3, 2, 1);
}

TEST(a_return_to_a_call_in_a_gap_is_not_guessed)
{
	record(PT_START "pge=1009 tip=8000 tip=1010 tnt=T tip=100b pgd");
	fixture_expect(FLOW, "tr strt 0 => 1009\ncall 1009 => 8000\ngap 5\ntr strt 0 => 1010\ngap "
			     "6\ntr strt 0 => 100b\ntr end syscall 100c => 0\n");
	assert_contains(fixture.err, "a return whose call was not decoded");
}

TEST(a_loop_that_needs_no_packets_ends)
{
	record(PT_START "pge=1013 tnt=T tip=100b pgd");
	fixture_run("report");
	assert_contains(fixture.err, "does not fit the code at 0x1013");
	fixture_run("report --engine reference");
	assert_contains(fixture.err, "does not fit the code at 0x1013");
}

TEST(each_kind_of_loss_is_named)
{
	record("tnt=T " PT_START "pge=1000 tnt=T junk tip=1000 " PT_START "pge=100b pgd");
	pt_add_trace("pge=1000 tnt=T", (struct fixture_trace){ .per_thread = true,
							       .flags = PERF_AUX_FLAG_TRUNCATED });
	pt_add_trace(PT_START "pge=100b pgd", (struct fixture_trace){ .per_thread = true });
	pt_add_trace("pge=100b pgd", (struct fixture_trace){ .per_thread = true, .unsaved = true });
	fixture_expect(FLOW, "gap 4\ntr strt 0 => 1000\njcc 1001 => 1004\ngap 3\ntr strt 0 => "
			     "100b\ntr end syscall 100c => 0\n"
			     "tr strt 0 => 1000\njcc 1001 => 1004\ntr end 1004 => 0\ngap 8\n"
			     "tr strt 0 => 100b\ntr end syscall 100c => 0\ngap 8\n");
	assert_contains(fixture.err, "truncated trace");
	assert_contains(fixture.err, "is not in the file");
}

TEST(a_partial_record_ends_in_a_gap)
{
	record(PT_START "pge=100b pgd");
	pt_add_trace("pge=1000 tnt=T",
		     (struct fixture_trace){ .per_thread = true, .flags = PERF_AUX_FLAG_PARTIAL });
	pt_add_trace(PT_START "pge=100b pgd", (struct fixture_trace){ .per_thread = true });
	fixture_expect(FLOW, "tr strt 0 => 100b\ntr end syscall 100c => 0\n"
			     "tr strt 0 => 1000\njcc 1001 => 1004\ntr end 1004 => 0\ngap 8\n"
			     "tr strt 0 => 100b\ntr end syscall 100c => 0\n");
	assert_contains(fixture.err, "KVM");
}

TEST(a_cut_may_fall_on_the_first_sync)
{
	record("tip=1000 tip=1000 tip=1000 psb mode=64 fup=100b psbend pgd");
	fixture_expect(FLOW, "gap 4\ntr strt 0 => 100b\ntr end syscall 100c => 0\n");
}

TEST(a_packet_may_span_two_padded_buffers)
{
	uint8_t bytes[128];
	size_t size = pt_assemble(PT_START "pge=100b pgd", bytes, sizeof(bytes));

	fixture_new(HWT_PROTOCOL_INTEL_PT, 0);
	fixture_begin(code, sizeof(code));
	fixture_trace((struct fixture_trace){ bytes, 22, .per_thread = true });
	fixture_trace((struct fixture_trace){ bytes + 22, size - 22, .per_thread = true });
	fixture_expect(FLOW, "tr strt 0 => 100b\ntr end syscall 100c => 0\n");
}

TEST(far_branches_lead_into_and_out_of_32_bit_code)
{
	record(PT_START "pge=1009 tip=101b mode=32 tip=101d mode=64 tip=1012 tnt=T pgd " PT_START
			"pge=100b pgd");
	fixture_expect(FLOW,
		       "tr strt 0 => 1009\ncall 1009 => 101b\njmp 101b => 101d\nreturn 101f => "
		       "1012\nreturn 1012 => 100b\n"
		       "tr end syscall 100c => 0\ntr strt 0 => 100b\ntr end syscall 100c => 0\n");
	fixture_expect_instructions(10, 6, 0);
	assert_contains(fixture.out, "{\"fast\": 88, \"reference\": 0}");
}

/* The crystal ticks every 10 ns, and the TSC runs at twice the core's speed. */
static void begin_timed(uint64_t mtc_period)
{
	fixture_new(HWT_PROTOCOL_INTEL_PT,
		    HWT_PT_CONFIG_TSC | HWT_PT_CONFIG_MTC | mtc_period << 14);
	fixture.metadata.pt.tsc_numerator = 10;
	fixture.metadata.pt.tsc_denominator = 1;
	fixture.metadata.pt.tsc_bus_ratio = 20;
	fixture_begin(code, sizeof(code));
}

#define TIMES "--ns -F time,ip"

TEST(a_branch_takes_the_time_at_its_packet)
{
	/* MTC 255 is crystal 2040, 4 after the TMA. The counter then wraps, and 1 is 16 later. */
	begin_timed(3);
	pt_add_trace("psb tsc=1000 tma=2036 cbr=10 psbend mode=64 cyc=5 pge=1000 mtc=255 tnt=T "
		     "cyc=500 tnt=T mtc=1 tip=100b cyc=1 pgd",
		     (struct fixture_trace){ .per_thread = true });
	fixture_expect(TIMES, "0.000001010: 0\n0.000001040: 1001\n0.000001040: 1004\n0.000001200: "
			      "1012\n0.000001200: 1009\n0.000001202: 100c\n");
}

TEST(a_long_mtc_period_has_bits_that_tma_lacks)
{
	/* The crystal is at 0x13ff0. MTC 0x50 is 0x14000, and MTC 0x91 is 0x24400. */
	begin_timed(10);
	pt_add_trace("psb tsc=1000 tma=16368 psbend mode=64 mtc=80 pge=100b mtc=145 pgd",
		     (struct fixture_trace){ .per_thread = true });
	fixture_expect(TIMES, "0.000001160: 0\n0.000666760: 100c\n");
}

TEST(cycles_count_at_the_frequency_at_which_they_passed)
{
	begin_timed(3);
	pt_add_trace("psb tsc=1000 cbr=10 psbend mode=64 pge=1009 cyc=400 tip=1009 cyc=100 cbr=40 "
		     "cyc=400 tip=100b cyc=400 pgd",
		     (struct fixture_trace){ .per_thread = true });
	fixture_expect(TIMES,
		       "0.000001000: 0\n0.000001800: 1009\n0.000002200: 1009\n0.000002400: 100c\n");
}

TEST(timing_packets_count_inside_a_block_but_its_items_do_not)
{
	/* Read as packets, the item would be a TNT and two MTCs. */
	begin_timed(3);
	pt_add_trace("psb tsc=1000 tma=0 psbend mode=64 pge=1009 bbp=84 bip=0459405950 mtc=1 "
		     "bip=0c59605970 bep tip=100b pgd",
		     (struct fixture_trace){ .per_thread = true });
	fixture_expect(TIMES, "0.000001000: 0\n0.000001080: 1009\n0.000001080: 100c\n");
}

TEST(erratum_skl168_may_drop_a_cyc_and_an_mtc_before_a_psb)
{
	/* "cyc=40 mtc=2" is missing. The next exact times are right all the same. */
	begin_timed(3);
	pt_add_trace("psb tsc=1000 tma=0 cbr=10 psbend mode=64 pge=1009 cyc=40 mtc=1 tip=1009 "
		     "psb tsc=1170 tma=17 cbr=10 mode=64 fup=1009 psbend tip=100b cyc=35 mtc=3 pgd",
		     (struct fixture_trace){ .per_thread = true });
	fixture_expect(TIMES,
		       "0.000001000: 0\n0.000001080: 1009\n0.000001170: 1009\n0.000001240: 100c\n");
}

static void switch_in(int cpu, int tid, uint64_t time)
{
	fixture.time = time;
	fixture_record((struct hwt_record){ .type = PERF_RECORD_SWITCH }, cpu, tid);
}

TEST(threads_follow_the_switch_records)
{
	begin_timed(3);
	switch_in(0, 100, 900);
	switch_in(1, 101, 950);
	switch_in(0, 101, 1900);
	pt_add_trace("psb tsc=1000 psbend mode=64 pge=100b pgd tsc=2000 pge=100c pgd",
		     (struct fixture_trace){ .cpu = 0 });
	pt_add_trace("psb tsc=1500 psbend mode=64 pge=1000 fup=1001 pgd",
		     (struct fixture_trace){ .cpu = 1 });
	fixture_expect("-F tid,cpu,addr",
		       "100 [000] => 100b\n100 [000] => 0\n101 [001] => 1000\n101 [001] => 0\n101 "
		       "[000] => 100c\n101 [000] => 0\n");
	fixture_expect("-F addr --tid 101 --cpu 0", "=> 100c\n=> 0\n");
	fixture_expect("-F addr --time 0.0000012,0.0000019", "=> 1000\n=> 0\n");
}

TEST(decoding_does_not_resume_at_a_tip_that_may_have_been_deferred)
{
	/* The last bit is that of the return at 1012, and the last TIP is not. */
	record(PT_START
	       "pge=1009 tip=8000 tnt=NNNNNNNT tip=1010 tip=1000 fup=1000 pgd pge=100b pgd");
	fixture_expect(FLOW, "tr strt 0 => 1009\ncall 1009 => 8000\ngap 5\ntr strt 0 => 100b\n"
			     "tr end syscall 100c => 0\n");
}

TEST(a_return_stack_and_a_last_ip_outlast_a_cut_between_aux_records)
{
	uint8_t bytes[128];
	size_t size =
		pt_assemble(PT_START "pge=1004 tnt=T tip=1010 tnt=T pgd", bytes, sizeof(bytes));

	for (size_t cut = 1; cut < size; cut += 3) {
		fixture_new(HWT_PROTOCOL_INTEL_PT, 0);
		fixture_begin(code, sizeof(code));
		fixture_trace((struct fixture_trace){ bytes, cut, .per_thread = true });
		fixture_trace(
			(struct fixture_trace){ bytes + cut, size - cut, .per_thread = true });
		fixture_expect_instructions(10, 5, 0);
	}
}

TEST(time_goes_on_when_the_56_bits_of_a_tsc_packet_wrap)
{
	begin_timed(3);
	pt_add_trace("psb tsc=72057594037927000 psbend mode=64 pge=100b tsc=64 pgd",
		     (struct fixture_trace){ .per_thread = true, .reference = HWT_BIT(56) + 100 });
	fixture_expect(TIMES, "72057594.037927000: 0\n72057594.037928000: 100c\n");
}

/* The kernel's trace does not stop for the switch, which falls between two of its branches. */
TEST(branches_before_a_switch_stay_with_the_old_thread)
{
	fixture_new(HWT_PROTOCOL_INTEL_PT, HWT_PT_CONFIG_TSC);
	fixture.events[FIXTURE_TRACE_EVENT].attr.exclude_kernel = 0;
	fixture_begin(code, sizeof(code));
	switch_in(0, 100, 900);
	switch_in(0, 101, 1500);
	pt_add_trace(
		"psb tsc=1000 psbend mode=64 pge=1000 tsc=1400 tnt=TT tsc=1600 tip=1010 tnt=T pgd",
		(struct fixture_trace){ .cpu = 0, .cpu_wide = true });
	fixture_expect("-F tid,ip",
		       "100 0\n100 1001\n100 1004\n100 1012\n101 1009\n101 1012\n101 100c\n");
}

TEST(snapshots_that_overlap_count_once)
{
	const char *const periods[] = { "psb tsc=1 psbend mode=64 pge=100b pgd ",
					"psb tsc=2 psbend mode=64 pge=1009 tip=100b pgd ",
					"psb tsc=3 psbend mode=64 pge=100c pgd" };
	char text[256];

	fixture_new(HWT_PROTOCOL_INTEL_PT, 0);
	fixture.metadata.pt.snapshot = true;
	fixture_begin(code, sizeof(code));
	snprintf(text, sizeof(text), "%s%spad", periods[0], periods[1]);
	pt_add_trace(text, (struct fixture_trace){ .per_thread = true, .skipped = 4096 });
	snprintf(text, sizeof(text), "pgd %spad %s", periods[1], periods[2]);
	pt_add_trace(text, (struct fixture_trace){ .per_thread = true, .skipped = 4096 });
	fixture_expect("--itrace=r -F addr", "=> 100b\n=> 1009\n=> 100c\n");
}

TEST(a_branch_in_32_bit_code_wraps_around)
{
	const uint8_t call[] = { 0xe8, 0xfb, 0xef, 0xff, 0xef, 0x90 }; /* to f0000000 */
	uint8_t bytes[128];

	fixture_file("bare", bytes,
		     pt_assemble("psb psbend mode=32 pge=1000 tnt=T fup=1006 pgd", bytes,
				 sizeof(bytes)));
	fixture_file("low", call, sizeof(call));
	fixture_file("high", "\xc3", 1);
	fixture_expect_of("fast",
			  "-i bare --raw intel_pt --image low@0x1000 --image high@0xf0000000 " FLOW,
			  "tr strt 0 => 1000\ncall 1000 => f0000000\nreturn f0000000 => 1005\n"
			  "tr end async 1006 => 0\n");
	if (hwt_intel_pt_has_library()) {
		fixture_run("report -i bare --raw intel_pt --image low@0x1000 --image "
			    "high@0xf0000000 --engine reference");
		assert_contains(fixture.err, "libipt does not wrap");
	}
}

TEST(a_bare_buffer_may_start_in_mid_packet)
{
	uint8_t bytes[128];
	size_t size = pt_assemble("tip=1000 tnt=T " PT_START "pge=100b pgd", bytes, sizeof(bytes));

	fixture_file("bare", bytes + 3, size - 3);
	fixture_file("code", code, sizeof(code));
	fixture_expect("-i bare --raw intel_pt --image code@0x1000 --strict " FLOW,
		       "tr strt 0 => 100b\ntr end syscall 100c => 0\n");
	fixture_expect("-i - --raw intel_pt --image code:0xb:3@0x100b <bare " FLOW,
		       "tr strt 0 => 100b\ntr end syscall 100c => 0\n");
}
